#include "cmd/options.h"

#include <fcntl.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/near.h"

static const char usage[] =
	"Usage: spile [OPTION...] FILE [ARGUMENT...]       run a script; - is standard input\n"
	"       spile [OPTION...] -e SCRIPT [ARGUMENT...]\n"
	"       spile [OPTION...] -l POINT                 list probe points; -L adds variables\n"
	"       spile [OPTION...] --example [NAME]         run a built-in script, or list them\n"
	"       spile --dump-functions|--dump-probe-aliases|--dump-probe-types\n"
	"       spile probe|profile|path|doctor ...        each has its own --help\n"
	"\n"
	"  -c COMMAND       start a command as the target, and end with it\n"
	"  -x PID           take a running process as the target\n"
	"  -T SECONDS       end after this long\n"
	"  -o FILE          write the script's output to a file\n"
	"  -S MB[,COUNT]    to FILE.0, FILE.1 and so on, each this large; keep the last COUNT\n"
	"  -s MEGABYTES     the size of the kernel's output buffer\n"
	"  -m NAME          name the session\n"
	"  -G NAME=VALUE    set a global\n"
	"  -D LIMIT=VALUE   MAXACTION, MAXNESTING, MAXSTRINGLEN, MAXMAPENTRIES, MAXBACKTRACE,\n"
	"                   MAXERRORS, MAXSKIPPED\n"
	"  -I FOLDER        look here for tapsets first\n"
	"  --json           print one JSON object a line, messages included\n"
	"  --listen [ADDRESS:]PORT  serve prometheus probes as /metrics; by default on loopback\n"
	"  --remote HOST    run on another host's spile, over ssh; repeat for more\n"
	"  --remote-prefix  begin each line with the number of its host\n"
	"  --remote-command COMMAND  how to start spile there, such as 'sudo -n spile'\n"
	"  -r RELEASE       resolve probes against another kernel\n"
	"  --sysroot FOLDER find kernels and programs under a folder\n"
	"  --skip-badvars   a context variable that cannot be had is 0\n"
	"  --in-kernel      run begin, end and timer handlers as BPF too\n"
	"  -p PASS          stop after 1 parsing, 2 analysis, 3 lowering or 4 compiling\n"
	"  -t               report each probe's hits and time at the end\n"
	"  -v               say more; repeat for more still\n"
	"  -w, -W           hide warnings; make them errors\n"
	"  -h, -V           show this help; show the version\n";

enum {
	INTERPRETER_LINE_LIMIT = 256 /* the kernel's */
};

enum {
	OPTION_IGNORED = 256,
	OPTION_SYSROOT,
	OPTION_EXAMPLE,
	OPTION_DUMP_FUNCTIONS,
	OPTION_DUMP_ALIASES,
	OPTION_DUMP_FORMS,
	OPTION_JSON,
	OPTION_LISTEN,
	OPTION_REMOTE,
	OPTION_REMOTE_PREFIX,
	OPTION_REMOTE_COMMAND,
	OPTION_IN_KERNEL,
	OPTION_SKIP_BAD_VARIABLES,
	OPTION_SUPPRESS_ERRORS,
	OPTION_NO_TIME_LIMITS,
};

/* Those that are ignored only matter to building a kernel module. */
static const char letters[] = ":e:c:x:T:o:I:D:G:s:S:m:p:l:L:r:vwWgthV"
			      "d:B:kuP";
static const struct option words[] = {
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{ "example", no_argument, NULL, OPTION_EXAMPLE },
	{ "dump-functions", no_argument, NULL, OPTION_DUMP_FUNCTIONS },
	{ "dump-probe-aliases", no_argument, NULL, OPTION_DUMP_ALIASES },
	{ "dump-probe-types", no_argument, NULL, OPTION_DUMP_FORMS },
	{ "sysroot", required_argument, NULL, OPTION_SYSROOT },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "listen", required_argument, NULL, OPTION_LISTEN },
	{ "remote", required_argument, NULL, OPTION_REMOTE },
	{ "remote-prefix", no_argument, NULL, OPTION_REMOTE_PREFIX },
	{ "remote-command", required_argument, NULL, OPTION_REMOTE_COMMAND },
	{ "in-kernel", no_argument, NULL, OPTION_IN_KERNEL },
	{ "skip-badvars", no_argument, NULL, OPTION_SKIP_BAD_VARIABLES },
	{ "suppress-handler-errors", no_argument, NULL, OPTION_SUPPRESS_ERRORS },
	{ "suppress-time-limits", no_argument, NULL, OPTION_NO_TIME_LIMITS },
	{ "ldd", no_argument, NULL, OPTION_IGNORED },
	{ "all-modules", no_argument, NULL, OPTION_IGNORED },
	{ "bpf", no_argument, NULL, OPTION_IGNORED },
	{ "runtime", required_argument, NULL, OPTION_IGNORED },
	{ "compatible", required_argument, NULL, OPTION_IGNORED },
	{ "tmpdir", required_argument, NULL, OPTION_IGNORED },
	{ "vp", required_argument, NULL, OPTION_IGNORED },
	{ "disable-cache", no_argument, NULL, OPTION_IGNORED },
	{ "poison-cache", no_argument, NULL, OPTION_IGNORED },
	{ "prologue-searching", optional_argument, NULL, OPTION_IGNORED },
	{ "color", optional_argument, NULL, OPTION_IGNORED },
	{},
};

bool options_parse_number(const char *what, const char *text, u64 least, u64 most, u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	if (!errno && *text >= '0' && *text <= '9' && !*end && *number >= least && *number <= most)
		return true;
	report_error("%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", what, least,
		     most, text);
	return false;
}

static bool parse_duration(const char *text, u64 *duration_ns)
{
	char *end;
	double seconds = strtod(text, &end);

	if (end == text || *end || !(seconds >= 1e-6 && seconds <= 1e9)) {
		report_error("-T takes a positive number of seconds, not '%s'", text);
		return false;
	}
	*duration_ns = (u64)(seconds * 1e9);
	return true;
}

static bool parse_file_limits(struct options *options, const char *text)
{
	const char *comma = strchrnul(text, ',');
	AUTO_FREE char *size = xasprintf("%.*s", (int)(comma - text), text);

	if (!options_parse_number("-S", size, 1, INT_MAX, &options->file_size))
		return false;
	options->file_size <<= 20;
	return !*comma ||
	       options_parse_number("-S's count", comma + 1, 1, INT_MAX, &options->file_count);
}

/* Any other macro tunes SystemTap's own runtime, and means nothing here. */
static bool define(struct limits *limits, const char *definition)
{
	const struct {
		const char *name;
		u64 *value, least, most;
	} macros[] = {
		{ "MAXACTION", &limits->actions, 1, INT64_MAX / 10 },
		{ "MAXACTION_INTERRUPTIBLE", &limits->slow_actions, 1, INT64_MAX },
		{ "MAXNESTING", &limits->nesting, 1, 100000 },
		{ "MAXSTRINGLEN", &limits->string_size, 32, STRING_SIZE_LIMIT },
		{ "MAXMAPENTRIES", &limits->map_entries, 1, ARRAY_SIZE_LIMIT },
		{ "MAXBACKTRACE", &limits->backtrace, 1, TRACE_FRAME_LIMIT },
		{ "MAXERRORS", &limits->errors, 0, INT64_MAX },
		{ "MAXSKIPPED", &limits->skipped, 0, INT64_MAX },
	};
	size_t length = strcspn(definition, "=");

	for (size_t i = 0; i < ARRAY_SIZE(macros); i++)
		if (strlen(macros[i].name) == length && starts_with(definition, macros[i].name))
			return options_parse_number(
				macros[i].name, definition + length + !!definition[length],
				macros[i].least, macros[i].most, macros[i].value);
	return true;
}

static bool take_script(struct options *options, const char *text, enum listing_mode listing)
{
	if (options->text) {
		report_error("only one of -e, -l, -L and the --dump options can be given, and only "
			     "once");
		return false;
	}
	options->text = text;
	options->listing = listing;
	return true;
}

bool options_take(struct arena *arena, struct options *options, int option)
{
	u64 number = 0;
	bool is_good = true;

	switch (option) {
	case 'e':
		return take_script(options, optarg, LIST_NOTHING);
	case 'l':
		return take_script(options, optarg, LIST_POINTS);
	case 'L':
		return take_script(options, optarg, LIST_VARIABLES);
	case OPTION_DUMP_FUNCTIONS:
		return take_script(options, "never", LIST_FUNCTIONS);
	case OPTION_DUMP_ALIASES:
		return take_script(options, "never", LIST_ALIASES);
	case OPTION_DUMP_FORMS:
		return take_script(options, "never", LIST_FORMS);
	case 'T':
		return parse_duration(optarg, &options->duration_ns);
	case 'D':
		return define(&options->limits, optarg);
	case 'S':
		return parse_file_limits(options, optarg);
	case 'x':
		is_good = options_parse_number("-x", optarg, 1, INT_MAX, &number);
		options->target = (int)number;
		break;
	case 's':
		is_good = options_parse_number("-s", optarg, 1, 2048, &number);
		options->ring_size = number << 20;
		break;
	case 'p':
		is_good = options_parse_number("-p", optarg, 1, 5, &number);
		options->last_pass = (int)number;
		break;
	case 'c':
		options->command = optarg;
		break;
	case 'o':
		options->output = optarg;
		break;
	case 'm':
		options->name = optarg;
		break;
	case 'r':
		options->release = optarg;
		break;
	case 'I':
		vec_push_in(arena, &options->folders, optarg);
		break;
	case 'G':
		vec_push_in(arena, &options->assignments, optarg);
		break;
	case 'v':
		diag_settings.verbosity++;
		break;
	case 'w':
		diag_settings.hide_warnings = true;
		break;
	case 'W':
		diag_settings.warnings_are_errors = true;
		break;
	case 't':
		options->times_handlers = true;
		break;
	case 'g':
		options->guru_mode = true;
		break;
	case OPTION_EXAMPLE:
		options->is_example = true;
		break;
	case OPTION_SYSROOT:
		options->sysroot = optarg;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_LISTEN:
		options->listen = optarg;
		break;
	case OPTION_REMOTE:
		vec_push_in(arena, &options->remotes, optarg);
		break;
	case OPTION_REMOTE_PREFIX:
		options->has_remote_prefix = true;
		break;
	case OPTION_REMOTE_COMMAND:
		options->remote_command = optarg;
		break;
	case OPTION_IN_KERNEL:
		options->all_in_kernel = true;
		break;
	case OPTION_SKIP_BAD_VARIABLES:
		options->skip_bad_variables = true;
		break;
	case OPTION_SUPPRESS_ERRORS:
		options->limits.errors = INT64_MAX;
		break;
	case OPTION_NO_TIME_LIMITS:
		options->limits.actions = INT64_MAX / 10;
		break;
	default:
		break;
	}
	return is_good;
}

static void refuse_option(int outcome, const char *argument)
{
	struct near near = { .wanted = argument + strspn(argument, "-") };
	char letter[] = { '-', (char)optopt, '\0' };
	bool is_word = !optopt || optopt >= OPTION_IGNORED;

	for (const struct option *word = words; is_word && word->name; word++)
		near_offer(&near, word->name);
	if (outcome == ':')
		report_error("%s needs a value", is_word ? argument : letter);
	else
		report_error("there is no option %s%s\nspile --help lists them.",
			     is_word ? argument : letter, near_advice(&near));
}

bool options_are_consistent(const struct options *options)
{
	if (!options->path && !options->text && !options->is_example)
		report_error("there is no script: name a file, or give -e SCRIPT\n"
			     "spile --help says more.");
	else if (options->command && options->target)
		report_error("-c and -x each name the target, so only one can be given");
	else if (options->file_size && !options->output)
		report_error("-S limits the files of -o, which is not given");
	else if (options->name && (!*options->name || strpbrk(options->name, "/.")))
		report_error("-m takes a name with no slash or dot, not '%s'", options->name);
	else if (options->target && !options->remotes.count && kill(options->target, 0) &&
		 errno == ESRCH)
		report_error("-x %d: there is no such process", options->target);
	else
		return true;
	return false;
}

struct options options_defaults(void)
{
	return (struct options){
		.limits = { .actions = 1000,
			    .nesting = 16,
			    .string_size = 512,
			    .map_entries = 2048,
			    .backtrace = 127,
			    .skipped = INT64_MAX },
		.last_pass = 5,
		.remote_command = "spile",
	};
}

static bool is_from_interpreter_line(const char *options, const char *script)
{
	AUTO_CLOSE int fd = open(script, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char line[INTERPRETER_LINE_LIMIT + 1] = "";

	/* This fails on a pipe, and so takes nothing from one. */
	if (pread(fd, line, INTERPRETER_LINE_LIMIT, 0) < 0)
		return false;
	*strchrnul(line, '\n') = '\0';
	return starts_with(line, "#!") && strstr(line, options);
}

void options_split_interpreter_line(struct arena *arena, int *argc, char ***argv)
{
	char **given = *argv;
	VEC(char *) split = {};

	if (*argc < 3 || given[1][0] != '-' || !strpbrk(given[1], " \t") ||
	    !is_from_interpreter_line(given[1], given[2]))
		return;
	vec_push_in(arena, &split, given[0]);
	for (char *rest = arena_strdup(arena, given[1]), *word; (word = strsep(&rest, " \t"));) {
		if (word[0])
			vec_push_in(arena, &split, word);
	}
	for (int i = 2; i <= *argc; i++)
		vec_push_in(arena, &split, given[i]);
	*argc = (int)split.count - 1;
	*argv = split.items;
}

bool options_are_for_stap(const char *program)
{
	return streq(basename(program), "stap");
}

enum options_outcome options_parse(struct arena *arena, int argc, char **argv,
				   struct options *options)
{
	*options = options_defaults();
	for (int option; (option = getopt_long(argc, argv, letters, words, NULL)) != -1;) {
		if (option == 'h' || option == 'V') {
			fputs(option == 'h'		    ? usage :
			      options_are_for_stap(argv[0]) ? "Systemtap translator/driver "
							      "(version 4.8/spile " SPILE_VERSION
							      ")\n" :
							      "spile " SPILE_VERSION "\n",
			      stdout);
			return OPTIONS_ANSWERED;
		}
		if (option == '?' || option == ':')
			refuse_option(option, argv[optind - 1]);
		if (option == '?' || option == ':' || !options_take(arena, options, option))
			return OPTIONS_REFUSED;
	}
	if (!options->text && optind < argc)
		options->path = argv[optind++];
	while (optind < argc)
		vec_push_in(arena, &options->arguments, argv[optind++]);
	return options_are_consistent(options) ? OPTIONS_READY : OPTIONS_REFUSED;
}
