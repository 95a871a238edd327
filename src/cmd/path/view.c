/* The options of the views of `spile path`. */
#include <limits.h>

#include "base/diag.h"
#include "cmd/args/args.h"
#include "cmd/path/path.h"
#include "path/view/view.h"

enum {
	OPTION_PID = 256,
	OPTION_TID,
	OPTION_FUNCTION,
	OPTION_OBJECT,
	OPTION_FROM,
	OPTION_TO,
	OPTION_SYSROOT,
	OPTION_RELEASE,
	OPTION_INSTRUCTIONS,
	OPTION_LINES,
	OPTION_JSON,
	OPTION_DEPTH,
	OPTION_LCOV,
	OPTION_BY,
	OPTION_MIN_DURATION,
};

static const struct option shared_options[] = {
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "tid", required_argument, NULL, OPTION_TID },
	{ "function", required_argument, NULL, OPTION_FUNCTION },
	{ "object", required_argument, NULL, OPTION_OBJECT },
	{ "from", required_argument, NULL, OPTION_FROM },
	{ "to", required_argument, NULL, OPTION_TO },
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT },
	{ "release", required_argument, NULL, OPTION_RELEASE },
	{ "help", no_argument, NULL, 'h' },
};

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

#define OUTPUT_OPTION                                                                              \
	{                                                                                          \
		"output", required_argument, NULL, 'o'                                             \
	}
#define OUTPUT_USAGE "  -o, --output FILE          write to FILE\n"

enum {
	OWN_OPTION_LIMIT = 4
};

static const struct view_command {
	const char *name;
	int (*run)(const struct view_options *options);
	const char *letters;
	struct option options[OWN_OPTION_LIMIT];
	const char *usage;
} views[] = {
	{ "show",
	  view_show,
	  ":ho:",
	  { OUTPUT_OPTION,
	    { "instructions", no_argument, NULL, OPTION_INSTRUCTIONS },
	    { "lines", no_argument, NULL, OPTION_LINES },
	    { "json", no_argument, NULL, OPTION_JSON } },
	  "FILE\nPrints each taken branch and system call, in the order of time.\n\n" OUTPUT_USAGE
	  "      --instructions         print every instruction that ran\n"
	  "      --lines                add source lines\n"
	  "      --json                 print a JSON object for each line\n" },
	{ "calls",
	  view_calls,
	  ":ho:",
	  { OUTPUT_OPTION, { "depth", required_argument, NULL, OPTION_DEPTH } },
	  "FILE\nPrints the call tree, with counts and times.\n\n" OUTPUT_USAGE
	  "      --depth N              print only N levels\n" },
	{ "coverage",
	  view_coverage,
	  ":ho:",
	  { OUTPUT_OPTION,
	    { "lcov", no_argument, NULL, OPTION_LCOV },
	    { "by", required_argument, NULL, OPTION_BY } },
	  "FILE...\nReports which functions, lines and branches ran.\n\n" OUTPUT_USAGE
	  "      --lcov                 write a tracefile for genhtml\n"
	  "      --by ROW               a row for each object, file (the default) or function\n" },
	{ "export",
	  view_export,
	  ":ho:",
	  { OUTPUT_OPTION, { "min-duration", required_argument, NULL, OPTION_MIN_DURATION } },
	  "FILE\nWrites the calls as a timeline that Perfetto opens.\n\n" OUTPUT_USAGE
	  "      --min-duration TIME    leave out shorter calls\n" },
	{ "split",
	  view_split,
	  ":hd:",
	  { { "directory", required_argument, NULL, 'd' } },
	  "FILE -d FOLDER\nWrites a recording of each process, as FOLDER/PID.path.\n\n"
	  "  -d, --directory FOLDER     where they go\n" },
};

struct view_args {
	struct view_options options;
	struct arena *arena;
};

static void take_ids(struct view_args *args, struct arg *arg)
{
	struct names words = {};

	args_split_list(args->arena, arg->value, &words);
	vec_for_each(word, &words) {
		arg->value = (char *)*word;
		if (arg->code == OPTION_PID)
			vec_push_in(args->arena, &args->options.pids, arg_pid(arg));
		else
			vec_push_in(args->arena, &args->options.tids, arg_number(arg, 1, INT_MAX));
	}
}

static struct view_time time_of(struct arg *arg)
{
	return (struct view_time){ .is_given = true,
				   .is_relative = arg->value[0] == '+',
				   .nanoseconds = arg_duration(arg) };
}

static void take_option(void *data, struct arg *arg)
{
	static const char *const rows[] = {
		[COVERAGE_BY_FILE] = "file",
		[COVERAGE_BY_OBJECT] = "object",
		[COVERAGE_BY_FUNCTION] = "function",
		NULL,
	};
	struct view_args *args = data;
	struct view_options *options = &args->options;

	switch (arg->code) {
	case OPTION_PID:
	case OPTION_TID:
		take_ids(args, arg);
		break;
	case OPTION_FUNCTION:
		args_split_list(args->arena, arg->value, &options->filter.functions);
		break;
	case OPTION_OBJECT:
		args_split_list(args->arena, arg->value, &options->filter.objects);
		break;
	case OPTION_FROM:
		options->from = time_of(arg);
		break;
	case OPTION_TO:
		options->to = time_of(arg);
		break;
	case OPTION_SYSROOT:
		options->sysroot = arg->value;
		break;
	case OPTION_RELEASE:
		options->release = arg->value;
		break;
	case OPTION_INSTRUCTIONS:
		options->instructions = true;
		break;
	case OPTION_LINES:
		options->lines = true;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_LCOV:
		options->lcov = true;
		break;
	case OPTION_DEPTH:
		options->depth = arg_number(arg, 1, INT_MAX);
		break;
	case OPTION_BY:
		options->rows = arg_choice(arg, rows);
		break;
	case OPTION_MIN_DURATION:
		options->least_duration = arg_duration(arg);
		break;
	default: /* -o, or split's -d */
		options->output = arg->value;
	}
}

static bool check_options(const struct view_command *view, const struct view_options *options)
{
	if (!options->files.count)
		report_error("spile path %s needs a recording\n`spile path record` makes one.",
			     view->name);
	else if (options->files.count > 1 && view->run != view_coverage)
		report_error("spile path %s takes only one recording", view->name);
	else if (view->run == view_split && !options->output)
		report_error("spile path split needs -d FOLDER");
	else if (options->to.is_given && options->from.is_relative == options->to.is_relative &&
		 options->to.nanoseconds < options->from.nanoseconds)
		report_error("--to is before --from");
	else
		return true;
	return false;
}

int command_path_view(int argc, char **argv)
{
	const struct view_command *view = views;

	while (!streq(view->name, argv[0]))
		view++;

	CLEANUP(arena_free) struct arena arena = {};
	struct view_args args = { .arena = &arena };
	struct option words[ARRAY_SIZE(shared_options) + OWN_OPTION_LIMIT + 1] = {};
	const char *command = arena_printf(&arena, "spile path %s", view->name);
	const char *usage = arena_printf(&arena, "Usage: %s [OPTION...] %s%s", command, view->usage,
					 shared_usage);

	memcpy(mempcpy(words, shared_options, sizeof(shared_options)), view->options,
	       sizeof(view->options));

	enum args_outcome outcome = args_parse(
		&(struct args_syntax){ command, usage, view->letters, words, take_option }, &args,
		argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	for (int i = optind; i < argc; i++)
		vec_push_in(&arena, &args.options.files, argv[i]);
	return check_options(view, &args.options) ? view->run(&args.options) : 1;
}
