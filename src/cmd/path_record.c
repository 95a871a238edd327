/* spile path record */
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "cmd/path.h"
#include "path/record/record.h"

enum {
	OPTION_SOURCE = 256,
	OPTION_DURATION,
	OPTION_LAST,
	OPTION_TIME,
	OPTION_CACHE_SIZE,
	OPTION_KERNEL,
	OPTION_KERNEL_BRANCHES,
	OPTION_KERNEL_BUFFER,
};

static const struct option long_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "pid", required_argument, NULL, 'p' },
	{ "source", required_argument, NULL, OPTION_SOURCE },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "last", required_argument, NULL, OPTION_LAST },
	{ "time", required_argument, NULL, OPTION_TIME },
	{ "cache-size", required_argument, NULL, OPTION_CACHE_SIZE },
	{ "kernel", optional_argument, NULL, OPTION_KERNEL },
	{ "kernel-branches", required_argument, NULL, OPTION_KERNEL_BRANCHES },
	{ "kernel-buffer", required_argument, NULL, OPTION_KERNEL_BUFFER },
	{ "help", no_argument, NULL, 'h' },
	{},
};

static const char usage[] =
	"Usage: spile path record [OPTION...] (-p PID | [--] COMMAND...)\n"
	"Records every branch that a program takes.\n"
	"\n"
	"  -o, --output FILE       where the recording goes (spile.path)\n"
	"  -p, --pid PID           attach to a running process, and leave it running\n"
	"      --source SOURCE     auto, translate, step, pt or bts\n"
	"      --duration SECONDS  end the recording after this long\n"
	"      --last SIZE         keep only the newest SIZE bytes, such as 512K or 10M\n"
	"      --time calls        read the clock at each call and return\n"
	"      --cache-size SIZE   room for the translated code of each process (256M)\n"
	"      --kernel[=GLOB,...] record the threads' calls in the kernel too, or only these\n"
	"      --kernel-branches GLOB,...\n"
	"                          record every branch in these kernel functions\n"
	"      --kernel-buffer SIZE\n"
	"                          room for the kernel's events on each CPU (16M)\n";

static bool parse_size(const char *option, const char *text, u64 least, u64 most, u64 *size,
		       struct error *error)
{
	static const char units[] = "kKmMgG";
	char *end;
	double number = strtod(text, &end);
	const char *unit = *end ? strchr(units, *end) : NULL;

	if (end == text || end[unit != NULL])
		return fail(error, "%s takes a size such as 512K or 10M, not '%s'", option, text);
	if (unit)
		number *= 1 << 10 * ((unit - units) / 2 + 1);
	if (!(number >= least && number <= most))
		return fail(error, "%s must be from %" PRIu64 "K to %" PRIu64 "G", option,
			    least >> 10, most >> 30);
	*size = number;
	return true;
}

static bool parse_duration(const char *text, u64 *duration, struct error *error)
{
	char *end;
	double seconds = strtod(text, &end);

	if (*end || !(seconds >= 1e-9 && seconds <= 1e9))
		return fail(error, "--duration takes a positive number of seconds, not '%s'", text);
	*duration = seconds * 1e9;
	return true;
}

static bool parse_pid(const char *text, int *pid, struct error *error)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number <= 0 || number > INT_MAX)
		return fail(error, "-p takes a process ID, not '%s'", text);
	*pid = number;
	return true;
}

static bool parse_source(const char *text, enum record_source *source, struct error *error)
{
	static const char *const names[] = {
		[RECORD_AUTO] = "auto", [RECORD_TRANSLATE] = "translate",
		[RECORD_STEP] = "step", [RECORD_PT] = "pt",
		[RECORD_BTS] = "bts",
	};

	for (*source = 0; *source < ARRAY_SIZE(names); ++*source)
		if (streq(text, names[*source]))
			return true;
	return fail(error, "--source takes auto, translate, step, pt or bts, not '%s'", text);
}

static bool take_option(struct record_options *options, int option, const char *word,
			struct error *error)
{
	switch (option) {
	case 'o':
		options->output = optarg;
		return true;
	case 'p':
		return parse_pid(optarg, &options->pid, error);
	case OPTION_SOURCE:
		return parse_source(optarg, &options->source, error);
	case OPTION_DURATION:
		return parse_duration(optarg, &options->duration, error);
	case OPTION_LAST:
		return parse_size("--last", optarg, 4 << 10, 1ULL << 40, &options->last, error);
	case OPTION_CACHE_SIZE:
		return parse_size("--cache-size", optarg, 64 << 10, 1 << 30, &options->cache_size,
				  error);
	case OPTION_KERNEL:
		options->kernel.calls = true;
		if (optarg)
			command_path_split_list(&options->arena, optarg,
						&options->kernel.call_patterns);
		return true;
	case OPTION_KERNEL_BRANCHES:
		command_path_split_list(&options->arena, optarg, &options->kernel.branch_patterns);
		return true;
	case OPTION_KERNEL_BUFFER:
		return parse_size("--kernel-buffer", optarg, 16 << 10, 1 << 30,
				  &options->kernel.buffer_size, error);
	case OPTION_TIME:
		options->time_calls = streq(optarg, "calls");
		return options->time_calls || fail(error, "--time takes calls, not '%s'", optarg);
	case ':':
		return fail(error, "%s needs a value", word);
	default:
		return fail(error, "spile path record has no option %s", word);
	}
}

int command_path_record(int argc, char **argv)
{
	static struct record_options options = { .output = "spile.path" };
	struct error error;

	for (int option; (option = getopt_long(argc, argv, "+:o:p:h", long_options, NULL)) != -1;) {
		if (option == 'h') {
			fputs(usage, stdout);
			return 0;
		}
		if (!take_option(&options, option, argv[optind - 1], &error)) {
			report_error("%s", error.text);
			return 1;
		}
	}
	if (optind < argc)
		options.command = argv + optind;
	if (!options.command == !options.pid) {
		report_error("give either a command or -p PID\n"
			     "`spile path record --help` lists the options.");
		return 1;
	}
	return record_run(&options);
}
