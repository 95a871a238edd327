/* spile path record */
#include "path/record/record.h"
#include "base/diag.h"
#include "cmd/args/target.h"
#include "cmd/path/path.h"

static const char usage[] =
	"Usage: spile path record [OPTION...] (-x PID | -c COMMAND | [--] COMMAND...)\n"
	"Records every branch that a program takes.\n"
	"\n"
	"  -o, --output FILE       where the recording goes (spile.path)\n"
	"  -x, -p, --pid PID       attach to a running process, and leave it running\n"
	"  -c COMMAND              start a command that is given as one string\n"
	"  -T, --duration TIME     end after this long, as in 10 (seconds), 500ms or 2m\n"
	"      --source SOURCE     auto, translate, step, pt or bts\n"
	"      --last SIZE         keep only the newest SIZE bytes, such as 512K or 10M\n"
	"      --within GLOB,...   record only the calls of these functions; all else is native\n"
	"      --slower-than TIME  keep only those of them that take longer\n"
	"      --time calls        read the clock at each call and return\n"
	"      --cache-size SIZE   room for the translated code of each process (256M)\n"
	"      --kernel[=GLOB,...] record the threads' calls in the kernel too, or only these\n"
	"      --kernel-branches GLOB,...\n"
	"                          record every branch in these kernel functions\n"
	"      --kernel-buffer SIZE\n"
	"                          room for the kernel's events on each CPU (16M)\n";

static const char *const sources[] = {
	[RECORD_AUTO] = "auto", [RECORD_TRANSLATE] = "translate",
	[RECORD_STEP] = "step", [RECORD_PT] = "pt",
	[RECORD_BTS] = "bts",	NULL,
};

static void take_kernel(void *data, struct arg *arg)
{
	struct kernel_options *kernel = data;

	kernel->calls = true;
	if (arg->value)
		arg_take_list(&kernel->call_patterns, arg);
}

static void take_time(void *time_calls, struct arg *arg)
{
	*(bool *)time_calls = true;
	if (!streq(arg->value, "calls"))
		arg_refuse(arg, "calls");
}

static bool are_consistent(const struct record_options *options)
{
	if (options->slower_than && !options->within.count)
		report_error("--slower-than needs --within");
	else if (options->within.count &&
		 (record_wants_kernel(options) || options->source >= RECORD_PT))
		report_error("--within does not go with the kernel's side or a hardware source");
	else
		return true;
	return false;
}

int command_path_record(int argc, char **argv)
{
	static struct record_options options = { .output = "spile.path" };
	struct target_args target = {};
	const struct arg_row rows[] = {
		TARGET_ROWS(&target, "-x -p --pid"),
		{ "-o --output", ARG_TEXT(&options.output) },
		{ "--source", ARG_CHOICE(&options.source, sources) },
		{ "--last", ARG_SIZE(&options.last, 4 << 10, 1ULL << 40) },
		{ "--within", ARG_LIST(&options.within) },
		{ "--slower-than", ARG_DURATION(&options.slower_than) },
		{ "--time", ARG_CALL(required_argument, take_time, &options.time_calls) },
		{ "--cache-size", ARG_SIZE(&options.cache_size, 64 << 10, 1 << 30) },
		{ "--kernel", ARG_CALL(optional_argument, take_kernel, &options.kernel) },
		{ "--kernel-branches", ARG_LIST(&options.kernel.branch_patterns) },
		{ "--kernel-buffer", ARG_SIZE(&options.kernel.buffer_size, 16 << 10, 1 << 30) },
		{},
	};
	enum args_outcome outcome =
		args_parse((struct args_syntax){ "spile path record", usage, rows, true },
			   &options.arena, argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	if (!target_finish(&target, &options.arena, argv + optind))
		return 1;
	if (!target.command && !target.pid) {
		report_error("give either a command or -x PID\n"
			     "`spile path record --help` lists the options.");
		return 1;
	}
	if (!are_consistent(&options))
		return 1;
	if (target.command)
		options.command =
			optind < argc ? argv + optind : target_words(&target, &options.arena);
	options.pid = target.pid;
	options.duration = target.duration_ns;
	return record_run(&options);
}
