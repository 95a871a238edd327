/* spile path import */
#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "cmd/path.h"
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
static bool add_file(struct import_options *options, char *text, struct error *error)
{
	struct import_file file = { .path = text };
	char *colon = strrchr(text, ':'), *end;

	if (colon && isdigit((u8)colon[1])) {
		errno = 0;
		file.base = strtoull(colon + 1, &end, 16);
		if (*end || errno)
			return fail(error, "--elf takes a base in hexadecimal, not '%s'",
				    colon + 1);
		file.has_base = true;
		*colon = '\0';
	}
	vec_push(&options->files, file);
	return true;
}

static bool take_option(struct import_options *options, int option, const char *word,
			struct error *error)
{
	char *end;

	switch (option) {
	case OPTION_PT:
	case OPTION_BTS:
		if (options->trace)
			return fail(error, "spile path import takes only one trace");
		options->trace = optarg;
		options->kind = option == OPTION_PT ? HARDWARE_PT : HARDWARE_BTS;
		return true;
	case OPTION_ELF:
		return add_file(options, optarg, error);
	case 'o':
		options->output = optarg;
		return true;
	case OPTION_PID:
		options->pid = MIN(strtoul(optarg, &end, 10), UINT32_MAX);
		return (end != optarg && !*end && options->pid <= INT_MAX) ||
		       fail(error, "--pid takes a process ID, not '%s'", optarg);
	case OPTION_TSC_FREQUENCY:
		options->ticks_per_second = strtod(optarg, &end);
		return (!*end && options->ticks_per_second >= 1e6 &&
			options->ticks_per_second <= 1e12) ||
		       fail(error, "--tsc-frequency takes a rate in hertz such as 2.4e9, not '%s'",
			    optarg);
	case ':':
		return fail(error, "%s needs a value", word);
	default:
		return fail(error, "spile path import has no option %s", word);
	}
}

int command_path_import(int argc, char **argv)
{
	struct import_options options = { .output = "spile.path", .ticks_per_second = 1e9 };
	bool is_well = true;
	struct error error;

	for (int option;
	     is_well && (option = getopt_long(argc, argv, ":o:h", long_options, NULL)) != -1;) {
		if (option == 'h') {
			fputs(usage, stdout);
			vec_free(&options.files);
			return 0;
		}
		is_well = take_option(&options, option, argv[optind - 1], &error);
	}

	/* So that a list of files may follow one --elf. */
	for (int i = optind; is_well && options.files.count && i < argc; i++)
		is_well = add_file(&options, argv[i], &error);
	if (is_well && (!options.trace || !options.files.count))
		is_well =
			fail(&error, "give --pt RAW or --bts RAW, and --elf for each file of code\n"
				     "`spile path import --help` lists the options.");
	is_well = is_well && import_run(&options, &error);
	if (!is_well)
		report_error("%s", error.text);
	vec_free(&options.files);
	return !is_well;
}
