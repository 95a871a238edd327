/* spile path import */
#include <ctype.h>
#include <limits.h>

#include "base/diag.h"
#include "cmd/args/args.h"
#include "cmd/path/path.h"
#include "path/hardware/import.h"

enum {
	OPTION_PT = 256,
	OPTION_BTS,
	OPTION_ELF,
	OPTION_PID,
	OPTION_TSC_FREQUENCY,
};

static const struct option long_options[] = {
	{ "pt", required_argument, NULL, OPTION_PT },
	{ "bts", required_argument, NULL, OPTION_BTS },
	{ "elf", required_argument, NULL, OPTION_ELF },
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "tsc-frequency", required_argument, NULL, OPTION_TSC_FREQUENCY },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static const char usage[] =
	"Usage: spile path import (--pt RAW | --bts RAW) --elf FILE[:BASE]... [OPTION...]\n"
	"Turns one thread's raw hardware trace into a recording.\n"
	"\n"
	"      --pt RAW            packets of Intel Processor Trace\n"
	"      --bts RAW           24-byte records of the Branch Trace Store\n"
	"      --elf FILE[:BASE]   code that ran, and the address of its lowest mapping\n"
	"  -o, --output FILE       where the recording goes (spile.path)\n"
	"      --pid PID           the number to give the thread (0)\n"
	"      --tsc-frequency HZ  the rate of the trace's time stamps (1e9)\n";

/* What follows the last colon is a base only if it begins with a digit. */
static void add_file(struct import_options *options, struct arg *arg)
{
	struct import_file file = { .path = arg->value };
	char *colon = strrchr(arg->value, ':'), *end;

	if (colon && isdigit((u8)colon[1])) {
		*colon = '\0';
		arg->value = colon + 1;
		errno = 0;
		file.base = strtoull(arg->value, &end, 16);
		file.has_base = true;
		if (*end || errno)
			arg_refuse(arg, "a base in hexadecimal");
	}
	vec_push(&options->files, file);
}

static void take_option(void *data, struct arg *arg)
{
	struct import_options *options = data;
	char *end;

	switch (arg->code) {
	case OPTION_PT:
	case OPTION_BTS:
		arg->is_refused = options->trace;
		if (arg->is_refused)
			report_error("spile path import takes only one trace");
		options->trace = arg->value;
		options->kind = arg->code == OPTION_PT ? HARDWARE_PT : HARDWARE_BTS;
		break;
	case OPTION_ELF:
		add_file(options, arg);
		break;
	case OPTION_PID:
		options->pid = streq(arg->value, "0") ? 0 : arg_pid(arg);
		break;
	case OPTION_TSC_FREQUENCY:
		options->ticks_per_second = strtod(arg->value, &end);
		if (*end ||
		    !(options->ticks_per_second >= 1e6 && options->ticks_per_second <= 1e12))
			arg_refuse(arg, "a rate in hertz such as 2.4e9");
		break;
	default:
		options->output = arg->value;
	}
}

static bool run(struct import_options *options, char **operands)
{
	struct error error;

	/* A list of files may follow one --elf. */
	for (; options->files.count && *operands; operands++) {
		struct arg arg = { .name = "--elf", .value = *operands };

		add_file(options, &arg);
		if (arg.is_refused)
			return false;
	}
	if (!options->trace || !options->files.count)
		report_error("give --pt RAW or --bts RAW, and --elf for each file of code\n"
			     "`spile path import --help` lists the options.");
	else if (!import_run(options, &error))
		report_error("%s", error.text);
	else
		return true;
	return false;
}

int command_path_import(int argc, char **argv)
{
	static const struct args_syntax syntax = { "spile path import", usage, ":o:h", long_options,
						   take_option };
	struct import_options options = { .output = "spile.path", .ticks_per_second = 1e9 };
	enum args_outcome outcome = args_parse(&syntax, &options, argc, argv);
	int status = outcome == ARGS_READY ? !run(&options, argv + optind) : (int)outcome;

	vec_free(&options.files);
	return status;
}
