/* `spile probe`: its options, and the order in which they take effect. */
#include "cmd/probe/probe.h"

#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/file.h"
#include "cmd/args/args.h"
#include "event/table.h"

enum {
	DEFAULT_SITE_LIMIT = 1024
};

static const char usage[] =
	"Usage: spile probe [OPTION]... [-a] PROBE...\n"
	"       spile probe [OPTION]... -D PROBE | -d EVENT | -l | -L LINES | -V POINT | -F\n"
	"Defines kprobe and uprobe events, for perf record and tracefs.\n"
	"\n"
	"  -a, --add PROBE           add an event\n"
	"  -D, --definition PROBE    print its definition instead; needs no running kernel\n"
	"  -d, --del [GROUP:]EVENT   remove the events that match\n"
	"  -l, --list [[GROUP:]EVENT]  list events, with their source lines\n"
	"  -L, --line LINES          show which lines can be probed\n"
	"  -V, --vars POINT          show which variables can be recorded\n"
	"  -F, --funcs [FILTER]      list functions\n"
	"\n"
	"  -x, --exec PATH           probe a program or a library\n"
	"  -m, --module NAME|PATH    probe a module\n"
	"  -k, --vmlinux PATH        the kernel's debug info\n"
	"  -r, --release RELEASE     another installed kernel\n"
	"      --sysroot FOLDER      another system's files\n"
	"  -s, --source FOLDER       where the source is\n"
	"  -n, --dry-run             check everything and change nothing\n"
	"  -f, --force               if the name is taken, add a number to it\n"
	"      --no-inlines          leave out a function's inlined copies\n"
	"      --max-probes COUNT    the most sites that a probe may have (1024)\n"
	"      --externs             with -V, show globals too\n"
	"      --filter FILTER       with -V or -F: globs joined by !, & and |\n"
	"      --no-demangle         with -F, show C++ and Rust symbols as they are\n"
	"  -v, --verbose             show the files, sites and definitions\n"
	"  -q, --quiet               show only errors\n"
	"\n"
	"PROBE is [[GROUP:]EVENT=]POINT [[NAME=]VALUE[:TYPE]]...\n"
	"POINT is FUNC[@FILE][:LINE|+OFFSET|%return|;PATTERN], FILE:LINE, FILE;PATTERN\n"
	"      or %sdt_PROVIDER:NAME. A function's lines count from its declaration.\n"
	"VALUE is a variable with any ->MEMBER and [INDEX], $retval, $params, $vars,\n"
	"      or in the kernel's own syntax, such as +8(%sp).\n"
	"LINES is FUNC[@FILE] or FILE, with any :FIRST, :FIRST-LAST or :FIRST+COUNT.\n";

/* What -x or -m named. It applies to the requests after it; the first also to those before it. */
struct subject {
	enum object_kind kind;
	const char *name;
	struct event_target *target; /* once it is open */
};

struct request {
	int action; /* its option's letter */
	const char *text;
	size_t subject;
};

struct probing {
	struct arena *arena;
	struct probe_settings settings;
	struct event_target model;
	const char *kernel, *sysroot;
	VEC(struct subject) subjects;
	VEC(struct request) requests;
};

void probe_print(const char *format, ...)
{
	AUTO_TEXT struct text raw = FORMAT_ARGUMENTS(format);
	AUTO_TEXT struct text line = {};

	text_add_printable(&line, raw.bytes, raw.length);
	puts(text_string(&line));
}

static void add_request(struct probing *self, int action, const char *text)
{
	vec_push_in(self->arena, &self->requests,
		    (struct request){ action, text, MAX(self->subjects.count, 1) - 1 });
}

static void add_subject(struct probing *self, enum object_kind kind, const char *name)
{
	vec_push_in(self->arena, &self->subjects, (struct subject){ kind, name, NULL });
}

static void take_request(void *self, struct arg *arg)
{
	add_request(self, arg->row->names[1], arg->value);
}

static void take_subject(void *self, struct arg *arg)
{
	add_subject(self, arg->row->names[1] == 'x' ? OBJECT_PROGRAM : OBJECT_MODULE, arg->value);
}

/* The slash tells a file from a release. */
static void take_vmlinux(void *kernel, struct arg *arg)
{
	*(char **)kernel =
		arena_printf(arg->arena, strchr(arg->value, '/') ? "%s" : "./%s", arg->value);
}

static enum args_outcome parse_options(struct probing *self, int argc, char **argv)
{
	struct probe_settings *settings = &self->settings;
	const struct arg_row rows[] = {
		{ "-a --add", ARG_CALL(required_argument, take_request, self) },
		{ "-D --definition", ARG_CALL(required_argument, take_request, self) },
		{ "-d --del", ARG_CALL(required_argument, take_request, self) },
		{ "-l --list", ARG_CALL(optional_argument, take_request, self) },
		{ "-L --line", ARG_CALL(required_argument, take_request, self) },
		{ "-V --vars", ARG_CALL(required_argument, take_request, self) },
		{ "-F --funcs", ARG_CALL(optional_argument, take_request, self) },
		{ "-x --exec", ARG_CALL(required_argument, take_subject, self) },
		{ "-m --module", ARG_CALL(required_argument, take_subject, self) },
		{ "-k --vmlinux", ARG_CALL(required_argument, take_vmlinux, &self->kernel) },
		{ "-r --release", ARG_TEXT(&self->kernel) },
		{ "--sysroot", ARG_TEXT(&self->sysroot) },
		{ "-s --source", ARG_TEXT(&self->model.source_folder) },
		{ "-n --dry-run", ARG_FLAG(&settings->is_dry) },
		{ "-f --force", ARG_FLAG(&settings->is_forced) },
		{ "--no-inlines", ARG_FLAG(&self->model.skips_inlines) },
		{ "--max-probes", ARG_NUMBER(&settings->site_limit, 1, INT_MAX) },
		{ "--externs", ARG_FLAG(&settings->shows_globals) },
		{ "--filter", ARG_TEXT(&settings->filter) },
		{ "--demangle", ARG_SET(&settings->keeps_mangled, false) },
		{ "--no-demangle", ARG_FLAG(&settings->keeps_mangled) },
		{ "-v --verbose", ARG_COUNT(&process_diagnostics.verbosity) },
		{ "-q --quiet", ARG_FLAG(&settings->is_quiet) },
		{},
	};

	return args_parse((struct args_syntax){ "spile probe", usage, rows, false }, self->arena,
			  argc, argv);
}

/* Words that follow no option are a probe, the rest of one, or the pattern of -l or -F. */
static bool take_words(struct probing *self, char **words, struct error *error)
{
	struct request *last = self->requests.count ? vec_last(&self->requests) : NULL;
	AUTO_TEXT struct text joined = {};

	if (*words && words[0][0] == '/' && !self->subjects.count && (last || words[1]) &&
	    !strpbrk(*words, ":;")) {
		add_subject(self, strstr(*words, ".ko") ? OBJECT_MODULE : OBJECT_PROGRAM, *words);
		words++;
	}
	for (; *words; words++)
		text_printf(&joined, "%s%s", joined.length ? " " : "", *words);
	if (!joined.length)
		return last || fail(error, "there is nothing to do; see spile probe --help");

	const char *text = arena_strdup(self->arena, joined.bytes);

	if (!last || last->action == 'd')
		add_request(self, 'a', text);
	else if (last->action == 'a' || last->action == 'D')
		last->text = arena_printf(self->arena, "%s %s", last->text, text);
	else if (!last->text)
		last->text = text;
	else
		return fail(error, "-%c takes one argument, so '%s' is left over", last->action,
			    text);
	return true;
}

static bool check_requests(struct probing *self, char **words, struct error *error)
{
	if (!take_words(self, words, error))
		return false;
	vec_for_each(request, &self->requests) {
		int first = self->requests.items[0].action;

		if (request->action != first &&
		    !(strchr("ad", first) && strchr("ad", request->action)))
			return fail(error, "-%c and -%c do not go together", first,
				    request->action);
	}
	if (!self->subjects.count)
		add_subject(self, OBJECT_KERNEL, NULL);
	return true;
}

static struct event_target *open_target(struct probing *self, const struct request *request,
					struct error *error)
{
	struct subject *subject = &self->subjects.items[request->subject];

	if (subject->target)
		return subject->target;
	struct event_target *target = arena_copy(self->arena, &self->model, sizeof(self->model));

	if (!event_target_open(target, subject->kind, subject->name, error))
		return NULL;
	if (process_diagnostics.verbosity && event_target_has_dwarf(target, error))
		diag_verbose(1, "debug info: %s", object_debug_path(target->object));
	return subject->target = target;
}

static bool define(struct probing *self, const struct request *request,
		   struct event_definitions *definitions, struct error *error)
{
	struct event_spec *spec = arena_new(self->arena, struct event_spec);
	size_t before = definitions->count;
	struct event_target *target;

	if (!event_spec_parse(self->arena, request->text, spec, error) ||
	    !(target = open_target(self, request, error)) ||
	    (request->action == 'a' && !event_table_admits(target, error)) ||
	    !event_define(target, spec, definitions, error))
		return false;
	if (definitions->count - before > self->settings.site_limit)
		return fail(error, "%s has %zu sites; allow more than %zu with --max-probes",
			    spec->point.text, definitions->count - before,
			    self->settings.site_limit);
	return true;
}

/* Nothing changes until every probe has been resolved. Removals come before additions. */
static bool change(struct probing *self, struct error *error)
{
	struct event_definitions definitions = {};
	struct map removed = { .arena = self->arena };

	vec_for_each(request, &self->requests) {
		if (request->action != 'd' && !define(self, request, &definitions, error))
			return false;
	}
	if (self->requests.items[0].action == 'D')
		return probe_print_definitions(&definitions, error);
	vec_for_each(request, &self->requests) {
		if (request->action == 'd' &&
		    !probe_delete(request->text, &removed, &self->settings, error))
			return false;
	}
	return !definitions.count || probe_add(&definitions, &removed, &self->settings, error);
}

static bool show(struct probing *self, const struct request *request, struct error *error)
{
	if (request->action == 'l')
		return probe_list(self->model.objects, request->text ?: "*", error);

	struct event_target *target = open_target(self, request, error);

	if (!target)
		return false;
	if (request->action == 'L')
		return probe_show_lines(target, request->text, error);
	if (request->action == 'V')
		return probe_show_variables(target, request->text, &self->settings, error);

	const char *filter = request->text ?: self->settings.filter;

	return probe_show_functions(target, filter ?: "!_*", &self->settings, error);
}

static bool run(struct probing *self, struct error *error)
{
	self->model.arena = self->arena;
	self->model.objects = objects_create(self->sysroot, self->kernel);
	if (strchr("aDd", self->requests.items[0].action))
		return change(self, error);
	vec_for_each(request, &self->requests) {
		if (!show(self, request, error))
			return false;
	}
	return true;
}

int command_probe(int argc, char **argv)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct probing self = { .arena = &arena, .settings.site_limit = DEFAULT_SITE_LIMIT };
	struct error error = {};

	file_make_stdout_printable();

	enum args_outcome outcome = parse_options(&self, argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	process_diagnostics.hide_warnings = self.settings.is_quiet;

	bool is_done = check_requests(&self, argv + optind, &error) && run(&self, &error);

	if (fflush(stdout) && is_done)
		is_done = fail_errno(&error, "cannot write the output");
	if (!is_done)
		report_error("%s", error.text);
	vec_for_each(subject, &self.subjects) {
		if (subject->target)
			event_target_close(subject->target);
	}
	objects_destroy(self.model.objects);
	return !is_done;
}
