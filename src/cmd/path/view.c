/* The options of the views of `spile path`. */
#include <limits.h>

#include "base/diag.h"
#include "cmd/args/args.h"
#include "cmd/path/path.h"
#include "path/diff/diff.h"

static const char shared_usage[] =
	"\n"
	"      --pid PID,...          only these processes\n"
	"      --tid TID,...          only these threads\n"
	"      --function GLOB,...    only these functions\n"
	"      --object GLOB,...      only these programs, libraries or modules\n"
	"      --from TIME, --to TIME only this range: seconds as `show` prints them,\n"
	"                             or +TIME after the start, such as +0.5 or +20ms\n"
	"      --sysroot FOLDER       look for the recorded files under FOLDER\n"
	"      --release RELEASE      the recorded kernel's release, or its vmlinux\n";

#define OUTPUT_USAGE "  -o, --output FILE          write to FILE\n"

static const struct view_command {
	const char *name;
	int (*run)(const struct view_options *options);
	const char *usage;
} views[] = {
	{ "show", view_show,
	  "FILE\nPrints each taken branch and system call, in the order of time.\n\n" OUTPUT_USAGE
	  "      --tail N               only the last N of the thread that crashed, or of each\n"
	  "      --instructions         print every instruction that ran\n"
	  "      --not-taken            print the conditional branches that were not taken too\n"
	  "      --lines                add source lines\n"
	  "      --json                 print a JSON object for each line\n" },
	{ "calls", view_calls,
	  "FILE\nPrints the call tree, with counts and times.\n\n" OUTPUT_USAGE
	  "      --depth N              print only N levels\n"
	  "      --slowest N            list the N slowest calls of the --function instead\n"
	  "      --format html          write a page with a timeline and the calls' source\n" },
	{ "diff", view_diff,
	  "FILE [FILE]\nSays where two runs part, and what each did that the other did not. With "
	  "one\n"
	  "file, it compares the slowest call of the --function with a usual "
	  "one.\n\n" OUTPUT_USAGE },
	{ "coverage", view_coverage,
	  "FILE...\nReports which functions, lines and branches ran.\n\n" OUTPUT_USAGE
	  "      --lcov                 write a tracefile for genhtml\n"
	  "      --by ROW               a row for each object, file (the default) or function\n" },
	{ "export", view_export,
	  "FILE\nWrites the calls as a timeline that Perfetto opens.\n\n" OUTPUT_USAGE
	  "      --min-duration TIME    leave out shorter calls\n" },
	{ "split", view_split,
	  "FILE -d FOLDER\nWrites a recording of each process, as FOLDER/PID.path.\n\n"
	  "  -d, --directory FOLDER     where they go\n" },
};

static const char *const row_kinds[] = {
	[COVERAGE_BY_FILE] = "file",
	[COVERAGE_BY_OBJECT] = "object",
	[COVERAGE_BY_FUNCTION] = "function",
	NULL,
};

static const char *const formats[] = { [CALLS_TEXT] = "text", [CALLS_HTML] = "html", NULL };

static void take_ids(void *data, struct arg *arg)
{
	struct view_options *options = data;
	struct names words = {};
	int id;

	arg_take_list(&words, arg);
	vec_for_each(word, &words) {
		arg->value = (char *)*word;
		arg_take_pid(&id, arg);
		if (streq(arg->name, "--pid"))
			vec_push_in(arg->arena, &options->pids, id);
		else
			vec_push_in(arg->arena, &options->tids, id);
	}
}

static void take_time(void *data, struct arg *arg)
{
	struct view_time *time = data;

	time->is_given = true;
	time->is_relative = arg->value[0] == '+';
	arg_take_duration(&time->nanoseconds, arg);
}

static bool check_options(const struct view_command *view, const struct view_options *options)
{
	if (!options->files.count)
		report_error("spile path %s needs a recording\n`spile path record` makes one.",
			     view->name);
	else if (view->run == view_diff &&
		 (options->files.count > 2 ||
		  (options->files.count == 1 && !options->filter.functions.count)))
		report_error("spile path diff takes two recordings, or one and --function");
	else if (options->files.count > 1 && view->run != view_coverage && view->run != view_diff)
		report_error("spile path %s takes only one recording", view->name);
	else if (options->slowest && !options->filter.functions.count)
		report_error("--slowest needs --function");
	else if (options->format == CALLS_HTML && (options->slowest || options->depth))
		report_error("--format html does not go with --slowest or --depth");
	else if (view->run == view_split && !options->output)
		report_error("spile path split needs -d FOLDER");
	else if (options->to.is_given && options->from.is_relative == options->to.is_relative &&
		 options->to.nanoseconds < options->from.nanoseconds)
		report_error("--to is before --from");
	else
		return true;
	return false;
}

/* A row whose names are empty is no option. */
#define ONLY_IN(function, names) (view->run == (function) ? (names) : "")

int command_path_view(int argc, char **argv)
{
	const struct view_command *view = views;

	while (!streq(view->name, argv[0]))
		view++;

	CLEANUP(arena_free) struct arena arena = {};
	struct view_options options = {};
	const struct arg_row rows[] = {
		{ view->run == view_split ? "-d --directory" : "-o --output",
		  ARG_TEXT(&options.output) },
		{ "--pid --tid", ARG_CALL(required_argument, take_ids, &options) },
		{ "--function", ARG_LIST(&options.filter.functions) },
		{ "--object", ARG_LIST(&options.filter.objects) },
		{ "--from", ARG_CALL(required_argument, take_time, &options.from) },
		{ "--to", ARG_CALL(required_argument, take_time, &options.to) },
		{ "--sysroot", ARG_TEXT(&options.sysroot) },
		{ "--release", ARG_TEXT(&options.release) },
		{ ONLY_IN(view_show, "--instructions"), ARG_FLAG(&options.instructions) },
		{ ONLY_IN(view_show, "--not-taken"), ARG_FLAG(&options.not_taken) },
		{ ONLY_IN(view_show, "--lines"), ARG_FLAG(&options.lines) },
		{ ONLY_IN(view_show, "--json"), ARG_FLAG(&options.json) },
		{ ONLY_IN(view_calls, "--depth"), ARG_NUMBER(&options.depth, 1, INT_MAX) },
		{ ONLY_IN(view_show, "--tail"), ARG_NUMBER(&options.tail, 1, INT_MAX) },
		{ ONLY_IN(view_calls, "--slowest"), ARG_NUMBER(&options.slowest, 1, INT_MAX) },
		{ ONLY_IN(view_calls, "--format"), ARG_CHOICE(&options.format, formats) },
		{ ONLY_IN(view_coverage, "--lcov"), ARG_FLAG(&options.lcov) },
		{ ONLY_IN(view_coverage, "--by"), ARG_CHOICE(&options.rows, row_kinds) },
		{ ONLY_IN(view_export, "--min-duration"), ARG_DURATION(&options.least_duration) },
		{},
	};
	const char *command = arena_printf(&arena, "spile path %s", view->name);
	const char *usage = arena_printf(&arena, "Usage: %s [OPTION...] %s%s", command, view->usage,
					 shared_usage);
	enum args_outcome outcome =
		args_parse((struct args_syntax){ command, usage, rows, false }, &arena, argc, argv);
	int mistake = view->run == view_diff ? DIFF_TROUBLE : 1;

	if (outcome != ARGS_READY)
		return outcome == ARGS_REFUSED ? mistake : 0;
	for (int i = optind; i < argc; i++)
		vec_push_in(&arena, &options.files, argv[i]);
	return check_options(view, &options) ? view->run(&options) : mistake;
}
