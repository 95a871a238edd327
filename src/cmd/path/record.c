/* spile path record */
#include "path/record/record.h"
#include "base/diag.h"
#include "cmd/args/target.h"
#include "cmd/path/path.h"

enum {
	OPTION_SOURCE = 256,
	OPTION_LAST,
	OPTION_TIME,
	OPTION_CACHE_SIZE,
	OPTION_KERNEL,
	OPTION_KERNEL_BRANCHES,
	OPTION_KERNEL_BUFFER,
};

static const struct option long_options[] = {
	TARGET_WORDS,
	{ "output", required_argument, NULL, 'o' },
	{ "source", required_argument, NULL, OPTION_SOURCE },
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
	"Usage: spile path record [OPTION...] (-x PID | -c COMMAND | [--] COMMAND...)\n"
	"Records every branch that a program takes.\n"
	"\n"
	"  -o, --output FILE       where the recording goes (spile.path)\n"
	"  -x, -p, --pid PID       attach to a running process, and leave it running\n"
	"  -c COMMAND              start a command that is given as one string\n"
	"  -T, --duration TIME     end after this long, such as 10 (seconds), 500ms or 2m\n"
	"      --source SOURCE     auto, translate, step, pt or bts\n"
	"      --last SIZE         keep only the newest SIZE bytes, such as 512K or 10M\n"
	"      --time calls        read the clock at each call and return\n"
	"      --cache-size SIZE   room for the translated code of each process (256M)\n"
	"      --kernel[=GLOB,...] record the threads' calls in the kernel too, or only these\n"
	"      --kernel-branches GLOB,...\n"
	"                          record every branch in these kernel functions\n"
	"      --kernel-buffer SIZE\n"
	"                          room for the kernel's events on each CPU (16M)\n";

struct record_args {
	struct record_options options;
	struct target_args target;
};

static void take_option(void *data, struct arg *arg)
{
	static const char *const sources[] = {
		[RECORD_AUTO] = "auto", [RECORD_TRANSLATE] = "translate",
		[RECORD_STEP] = "step", [RECORD_PT] = "pt",
		[RECORD_BTS] = "bts",	NULL,
	};
	struct record_args *args = data;
	struct record_options *options = &args->options;

	switch (arg->code) {
	case 'o':
		options->output = arg->value;
		break;
	case OPTION_SOURCE:
		options->source = arg_choice(arg, sources);
		break;
	case OPTION_LAST:
		options->last = arg_size(arg, 4 << 10, 1ULL << 40);
		break;
	case OPTION_CACHE_SIZE:
		options->cache_size = arg_size(arg, 64 << 10, 1 << 30);
		break;
	case OPTION_KERNEL:
		options->kernel.calls = true;
		if (arg->value)
			args_split_list(&options->arena, arg->value,
					&options->kernel.call_patterns);
		break;
	case OPTION_KERNEL_BRANCHES:
		args_split_list(&options->arena, arg->value, &options->kernel.branch_patterns);
		break;
	case OPTION_KERNEL_BUFFER:
		options->kernel.buffer_size = arg_size(arg, 16 << 10, 1 << 30);
		break;
	case OPTION_TIME:
		options->time_calls = streq(arg->value, "calls");
		if (!options->time_calls)
			arg_refuse(arg, "calls");
		break;
	default:
		target_take(&args->target, arg);
	}
}

int command_path_record(int argc, char **argv)
{
	static const struct args_syntax syntax = { "spile path record", usage,
						   "+:" TARGET_LETTERS "p:o:h", long_options,
						   take_option };
	static struct record_args args = { .options.output = "spile.path" };
	struct record_options *options = &args.options;
	enum args_outcome outcome = args_parse(&syntax, &args, argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	if (!target_finish(&args.target, &options->arena, argv + optind))
		return 1;
	if (!args.target.command && !args.target.pid) {
		report_error("give either a command or -x PID\n"
			     "`spile path record --help` lists the options.");
		return 1;
	}
	if (args.target.command)
		options->command =
			optind < argc ? argv + optind : target_words(&args.target, &options->arena);
	options->pid = args.target.pid;
	options->duration = args.target.duration_ns;
	return record_run(options);
}
