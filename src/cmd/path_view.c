/* The options of the views of `spile path`. */
#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "cmd/path.h"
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
	"                             or +SECONDS after the start\n"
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
	  "      --min-duration SECONDS leave out shorter calls\n" },
	{ "split",
	  view_split,
	  ":hd:",
	  { { "directory", required_argument, NULL, 'd' } },
	  "FILE -d FOLDER\nWrites a recording of each process, as FOLDER/PID.path.\n\n"
	  "  -d, --directory FOLDER     where they go\n" },
};

struct parser {
	const struct view_command *view;
	struct view_options options;
	struct arena arena;
	struct error error;
};

static bool parse_number(struct parser *parser, const char *option, const char *text, u32 *number)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	*number = value;
	if (!isdigit((u8)text[0]) || *end || !value || value > INT_MAX)
		return fail(&parser->error, "%s takes a positive number, not '%s'", option, text);
	return true;
}

static bool parse_ids(struct parser *parser, bool are_pids)
{
	struct names words = {};
	u32 id;

	command_path_split_list(&parser->arena, optarg, &words);
	vec_for_each(word, &words) {
		if (!parse_number(parser, are_pids ? "--pid" : "--tid", *word, &id))
			return false;
		if (are_pids)
			vec_push_in(&parser->arena, &parser->options.pids, id);
		else
			vec_push_in(&parser->arena, &parser->options.tids, id);
	}
	return true;
}

/* A double would lose the last digits of the times that `show` prints. */
static bool parse_seconds(struct parser *parser, const char *option, const char *text, u64 *time)
{
	char *end;
	long double seconds = strtold(text, &end);

	if (end == text || *end || !(seconds >= 0 && seconds <= 4e9))
		return fail(&parser->error, "%s takes a number of seconds, not '%s'", option, text);
	*time = seconds * 1000000000 + 0.5L;
	return true;
}

static bool parse_time(struct parser *parser, const char *option, struct view_time *time)
{
	time->is_given = true;
	time->is_relative = optarg[0] == '+';
	return parse_seconds(parser, option, optarg, &time->nanoseconds);
}

static bool parse_rows(struct parser *parser)
{
	static const char *const names[] = {
		[COVERAGE_BY_FILE] = "file",
		[COVERAGE_BY_OBJECT] = "object",
		[COVERAGE_BY_FUNCTION] = "function",
	};
	enum coverage_rows *rows = &parser->options.rows;

	for (*rows = 0; *rows < ARRAY_SIZE(names); ++*rows)
		if (streq(optarg, names[*rows]))
			return true;
	return fail(&parser->error, "--by takes object, file or function, not '%s'", optarg);
}

static bool take_option(struct parser *parser, int option, const char *word)
{
	struct view_options *options = &parser->options;

	switch (option) {
	case 'o':
	case 'd':
		options->output = optarg;
		return true;
	case OPTION_PID:
	case OPTION_TID:
		return parse_ids(parser, option == OPTION_PID);
	case OPTION_FUNCTION:
		command_path_split_list(&parser->arena, optarg, &options->filter.functions);
		return true;
	case OPTION_OBJECT:
		command_path_split_list(&parser->arena, optarg, &options->filter.objects);
		return true;
	case OPTION_FROM:
		return parse_time(parser, "--from", &options->from);
	case OPTION_TO:
		return parse_time(parser, "--to", &options->to);
	case OPTION_SYSROOT:
		options->sysroot = optarg;
		return true;
	case OPTION_RELEASE:
		options->release = optarg;
		return true;
	case OPTION_INSTRUCTIONS:
		return options->instructions = true;
	case OPTION_LINES:
		return options->lines = true;
	case OPTION_JSON:
		return options->json = true;
	case OPTION_LCOV:
		return options->lcov = true;
	case OPTION_DEPTH:
		return parse_number(parser, "--depth", optarg, &options->depth);
	case OPTION_BY:
		return parse_rows(parser);
	case OPTION_MIN_DURATION:
		return parse_seconds(parser, "--min-duration", optarg, &options->least_duration);
	case ':':
		return fail(&parser->error, "%s needs a value", word);
	default:
		return fail(&parser->error, "spile path %s has no option %s", parser->view->name,
			    word);
	}
}

static bool check_options(struct parser *parser)
{
	const struct view_options *options = &parser->options;
	const char *name = parser->view->name;

	if (!options->files.count)
		return fail(&parser->error,
			    "spile path %s needs a recording\n`spile path record` makes one.",
			    name);
	if (options->files.count > 1 && parser->view->run != view_coverage)
		return fail(&parser->error, "spile path %s takes only one recording", name);
	if (parser->view->run == view_split && !options->output)
		return fail(&parser->error, "spile path split needs -d FOLDER");
	if (options->to.is_given && options->from.is_relative == options->to.is_relative &&
	    options->to.nanoseconds < options->from.nanoseconds)
		return fail(&parser->error, "--to is before --from");
	return true;
}

static int run(struct parser *parser, int argc, char **argv)
{
	const struct view_command *view = parser->view;
	struct option all[ARRAY_SIZE(shared_options) + OWN_OPTION_LIMIT + 1] = {};
	bool is_valid = true;

	memcpy(mempcpy(all, shared_options, sizeof(shared_options)), view->options,
	       sizeof(view->options));
	for (int option;
	     is_valid && (option = getopt_long(argc, argv, view->letters, all, NULL)) != -1;) {
		if (option == 'h') {
			printf("Usage: spile path %s [OPTION...] %s%s", view->name, view->usage,
			       shared_usage);
			return 0;
		}
		is_valid = take_option(parser, option, argv[optind - 1]);
	}
	for (int i = optind; i < argc; i++)
		vec_push_in(&parser->arena, &parser->options.files, argv[i]);
	if (is_valid && check_options(parser))
		return view->run(&parser->options);
	report_error("%s", parser->error.text);
	return 1;
}

int command_path_view(int argc, char **argv)
{
	struct parser parser = { .view = views };
	int status;

	while (!streq(parser.view->name, argv[0]))
		parser.view++;
	status = run(&parser, argc, argv);
	arena_free(&parser.arena);
	return status;
}
