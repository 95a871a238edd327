/* spile path import */
#include <ctype.h>
#include <limits.h>

#include "base/diag.h"
#include "cmd/args/args.h"
#include "cmd/path/path.h"
#include "path/hardware/import.h"

static const char usage[] =
	"Usage: spile path import [-o FILE] PERF_DATA\n"
	"       spile path import (--pt RAW | --bts RAW) --elf FILE[:BASE]... [OPTION...]\n"
	"Turns the file of `perf record -e intel_pt//u`, or one thread's raw hardware trace, into\n"
	"a recording.\n"
	"\n"
	"      --pt RAW            packets of Intel Processor Trace\n"
	"      --bts RAW           24-byte records of the Branch Trace Store\n"
	"      --elf FILE[:BASE]   code that ran, and the address of its lowest mapping\n"
	"  -o, --output FILE       where the recording goes (spile.path)\n"
	"      --pid PID           the number to give the thread (0)\n"
	"      --tsc-frequency HZ  the rate of the trace's time stamps (1e9)\n";

/* What follows the last colon is a base only if it begins with a digit. */
static void take_file(void *data, struct arg *arg)
{
	struct import_options *options = data;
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
	vec_push_in(arg->arena, &options->files, file);
}

static void take_trace(void *data, struct arg *arg)
{
	struct import_options *options = data;

	arg->is_refused = options->trace;
	if (arg->is_refused)
		report_error("spile path import takes only one trace");
	options->trace = arg->value;
	options->kind = streq(arg->name, "--pt") ? HARDWARE_PT : HARDWARE_BTS;
}

static void take_frequency(void *data, struct arg *arg)
{
	double *hertz = data;
	char *end;

	*hertz = strtod(arg->value, &end);
	if (*end || !(*hertz >= 1e6 && *hertz <= 1e12))
		arg_refuse(arg, "a rate in hertz such as 2.4e9");
}

int command_path_import(int argc, char **argv)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct import_options options = { .output = "spile.path", .ticks_per_second = 1e9 };
	const struct arg_row rows[] = {
		{ "--pt --bts", ARG_CALL(required_argument, take_trace, &options) },
		{ "--elf", ARG_CALL(required_argument, take_file, &options) },
		{ "-o --output", ARG_TEXT(&options.output) },
		{ "--pid", ARG_NUMBER(&options.pid, 0, INT_MAX) },
		{ "--tsc-frequency",
		  ARG_CALL(required_argument, take_frequency, &options.ticks_per_second) },
		{},
	};
	enum args_outcome outcome =
		args_parse((struct args_syntax){ "spile path import", usage, rows, false }, &arena,
			   argc, argv);
	struct error error;

	if (outcome != ARGS_READY)
		return outcome;

	/* A list of files may follow one --elf. */
	for (int i = optind; options.files.count && i < argc; i++) {
		struct arg arg = { .name = "--elf", .value = argv[i], .arena = &arena };

		take_file(&options, &arg);
		if (arg.is_refused)
			return 1;
	}
	if (!options.files.count && !options.trace && optind + 1 == argc) {
		options.trace = argv[optind];
		options.is_perf_data = true;
	}
	if (!options.is_perf_data && (!options.trace || !options.files.count))
		report_error("give a perf.data; or give --pt RAW or --bts RAW, and --elf for each "
			     "file of code\n"
			     "`spile path import --help` lists the options.");
	else if (!import_run(&options, &error))
		report_error("%s", error.text);
	else
		return 0;
	return 1;
}
