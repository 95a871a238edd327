#include "cmd/script/options.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static const char usage[] =
	"Usage: spile [OPTION...] FILE [ARGUMENT...]       run a script; - is standard input\n"
	"       spile [OPTION...] -e SCRIPT [ARGUMENT...]\n"
	"       spile [OPTION...] -l POINT                 list probe points; -L adds variables\n"
	"       spile [OPTION...] --example [NAME]         run a built-in script, or list them\n"
	"       spile --dump-functions|--dump-probe-aliases|--dump-probe-types\n"
	"       spile probe|profile|path|doctor ...        each has its own --help\n"
	"\n"
	"  -c COMMAND       start a command as the target, and end with it\n"
	"  -x PID           take a running process as the target; also --pid\n"
	"  -T TIME          end after this long, such as 10 (seconds), 500ms or 2m; also "
	"--duration\n"
	"  -o FILE          write the script's output to a file\n"
	"  -S MB[,COUNT]    split it into FILE.0, FILE.1 and so on; keep the last COUNT\n"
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
	"  --skip-badvars   a context variable that is not available is 0\n"
	"  --in-kernel      run begin, end and timer handlers as BPF too\n"
	"  -p PASS          stop after 1 parsing, 2 analysis, 3 lowering or 4 compiling\n"
	"  -t               report each probe's hits and time at the end\n"
	"  -v               say more; repeat for more still\n"
	"  -w, -W           hide warnings; make them and losses errors\n"
	"  -h, -V           show this help; show the version\n";

enum {
	INTERPRETER_LINE_LIMIT = 256 /* the kernel's BINPRM_BUF_SIZE */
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

/* stap's options for building a kernel module are accepted and ignored. */
static const char letters[] = ":" TARGET_LETTERS "e:o:I:D:G:s:S:m:p:l:L:r:vwWgthV"
			      "d:B:kuP";
static const struct option words[] = {
	TARGET_WORDS,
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

/* For a value with several parts: one of them, as a number. */
static u64 part_as_number(struct arg *arg, const char *name, char *part, u64 least, u64 most)
{
	struct arg own = { arg->code, name, part, arg->is_refused };
	u64 number = arg_number(&own, least, most);

	arg->is_refused = own.is_refused;
	return number;
}

static void take_file_limits(struct script_options *options, struct arg *arg)
{
	char *count = arena_strdup(options->arena, arg->value);

	options->file_size = part_as_number(arg, "-S", strsep(&count, ","), 1, INT_MAX) << 20;
	if (count)
		options->file_count = part_as_number(arg, "-S's count", count, 1, INT_MAX);
}

/* Any other macro tunes SystemTap's own runtime, and means nothing here. */
static void take_limit(struct limits *limits, struct arg *arg)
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
	size_t length = strcspn(arg->value, "=");
	char *value = arg->value + length + !!arg->value[length];

	for (size_t i = 0; i < ARRAY_SIZE(macros); i++)
		if (strlen(macros[i].name) == length && starts_with(arg->value, macros[i].name))
			*macros[i].value = part_as_number(arg, macros[i].name, value,
							  macros[i].least, macros[i].most);
}

static void take_script(struct script_options *options, struct arg *arg, enum listing_mode listing)
{
	arg->is_refused = options->text;
	if (arg->is_refused)
		report_error("only one of -e, -l, -L and the --dump options can be given, and only "
			     "once");
	options->text = arg->value ?: "never";
	options->listing = listing;
}

void options_take(void *data, struct arg *arg)
{
	struct script_options *options = data;

	switch (arg->code) {
	case 'e':
		take_script(options, arg, LIST_NOTHING);
		break;
	case 'l':
	case 'L':
		take_script(options, arg, arg->code == 'l' ? LIST_POINTS : LIST_VARIABLES);
		break;
	case OPTION_DUMP_FUNCTIONS:
		take_script(options, arg, LIST_FUNCTIONS);
		break;
	case OPTION_DUMP_ALIASES:
		take_script(options, arg, LIST_ALIASES);
		break;
	case OPTION_DUMP_FORMS:
		take_script(options, arg, LIST_FORMS);
		break;
	case 'D':
		take_limit(&options->limits, arg);
		break;
	case 'S':
		take_file_limits(options, arg);
		break;
	case 's':
		options->ring_size = arg_number(arg, 1, 2048) << 20;
		break;
	case 'p':
		options->last_pass = (int)arg_number(arg, 1, 5);
		break;
	case 'V':
		options->wants_version = true;
		break;
	case 'o':
		options->output = arg->value;
		break;
	case 'm':
		options->name = arg->value;
		break;
	case 'r':
		options->release = arg->value;
		break;
	case 'I':
		vec_push_in(options->arena, &options->folders, arg->value);
		break;
	case 'G':
		vec_push_in(options->arena, &options->assignments, arg->value);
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
		options->sysroot = arg->value;
		break;
	case OPTION_JSON:
		options->json = true;
		break;
	case OPTION_LISTEN:
		options->listen = arg->value;
		break;
	case OPTION_REMOTE:
		vec_push_in(options->arena, &options->remotes, arg->value);
		break;
	case OPTION_REMOTE_PREFIX:
		options->has_remote_prefix = true;
		break;
	case OPTION_REMOTE_COMMAND:
		options->remote_command = arg->value;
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
		target_take(&options->target, arg);
	}
}

bool options_are_consistent(const struct script_options *options)
{
	if (!options->path && !options->text && !options->is_example)
		report_error("there is no script: name a file, or give -e SCRIPT\n"
			     "spile --help says more.");
	else if (options->file_size && !options->output)
		report_error("-S limits the files of -o, which is not given");
	else if (options->name && (!*options->name || strpbrk(options->name, "/.")))
		report_error("-m takes a name with no slash or dot, not '%s'", options->name);
	else if (options->target.pid && !options->remotes.count && kill(options->target.pid, 0) &&
		 errno == ESRCH)
		report_error("-x %d: there is no such process", options->target.pid);
	else
		return true;
	return false;
}

struct script_options options_defaults(struct arena *arena)
{
	return (struct script_options){
		.arena = arena,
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

	/* pread() fails on a pipe, so it cannot consume the start of a piped script. */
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

enum args_outcome options_parse(struct arena *arena, int argc, char **argv,
				struct script_options *options)
{
	static const struct args_syntax syntax = { "spile", usage, letters, words, options_take };

	*options = options_defaults(arena);

	enum args_outcome outcome = args_parse(&syntax, options, argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	if (options->wants_version) {
		puts(options_are_for_stap(argv[0]) ?
			     "Systemtap translator/driver (version 4.8/spile " SPILE_VERSION ")" :
			     "spile " SPILE_VERSION);
		return ARGS_ANSWERED;
	}
	if (!options->text && optind < argc)
		options->path = argv[optind++];
	while (optind < argc)
		vec_push_in(arena, &options->arguments, argv[optind++]);
	return target_finish(&options->target, arena, argv + argc) &&
			       options_are_consistent(options) ?
		       ARGS_READY :
		       ARGS_REFUSED;
}
