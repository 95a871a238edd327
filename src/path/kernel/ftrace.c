#include "path/kernel/ftrace.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "sys/perf.h"

#define INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode number, which is fixed */

enum {
	BUFFER_SIZE = 16 << 20, /* holds about 30 ms of a CPU that does nothing but call */
	ALL_BUFFERS_SIZE = 512 << 20,
};

static const struct {
	const char *name, *option;
} tracers[] = {
	[FTRACE_FUNCTION] = { "function", "CONFIG_FUNCTION_TRACER" },
	[FTRACE_GRAPH] = { "function_graph", "CONFIG_FUNCTION_GRAPH_TRACER" },
};

/* What a file holds while nobody is using it, but for comments. */
struct idle_value {
	const char *path, *value;
};

/* These reach into every instance's function graph. */
static const struct idle_value shared_settings[] = {
	{ "set_graph_function", "" }, { "set_graph_notrace", "" },	 { "max_graph_depth", "0" },
	{ "tracing_thresh", "0" },    { "options/funcgraph-irqs", "1" },
};

static const struct idle_value top_level_settings[] = {
	{ "current_tracer", "nop" },
	{ "set_event", "" },
	{ "set_ftrace_filter", "" },
	{ "set_ftrace_notrace", "" },
	{ "set_ftrace_pid", "no pid" },
	{ "set_ftrace_notrace_pid", "no pid" },
	{ "set_event_pid", "" },
	{ "set_event_notrace_pid", "" },
	{ "events/raw_syscalls/sys_enter/filter", "none" },
	{ "events/raw_syscalls/sys_exit/filter", "none" },
	{ "events/exceptions/page_fault_user/filter", "none" },
};

/* Gives its first line that is not a comment, to be freed; or NULL. */
static char *read_value(const char *folder, const char *name, struct error *error)
{
	AUTO_FREE char *path = xasprintf("%s%s", folder, name);
	AUTO_TEXT struct text text = {};
	const char *line;

	if (!tracefs_read(path, &text, error))
		return NULL;
	for (line = text_string(&text); line[0] == '#';)
		line = strchr(line, '\n') ? strchr(line, '\n') + 1 : "";
	return xasprintf("%.*s", (int)strcspn(line, "\n"), line);
}

static bool are_idle(const struct idle_value *settings, size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *value = read_value("", settings[i].path, error);

		if (!value && error->code != ENOENT)
			return false;
		if (value && !streq(value, settings[i].value))
			return fail(error, "ftrace is in use: its %s is '%s'", settings[i].path,
				    value);
	}
	return true;
}

/* Setting the clock or the tracer would wipe out what somebody has yet to read. */
static bool buffer_is_empty(struct error *error)
{
	AUTO_VEC struct cpus cpus = {};
	bool is_empty = perf_possible_cpus(&cpus, error);

	for (size_t i = 0; is_empty && i < cpus.count; i++) {
		AUTO_FREE char *path = xasprintf("per_cpu/cpu%d/stats", cpus.items[i]);
		AUTO_FREE char *entries = read_value("", path, error);

		is_empty =
			entries && (streq(entries, "entries: 0") ||
				    fail(error, "ftrace is in use: its buffer holds a trace, which "
						"`echo > trace` in tracefs would discard"));
	}
	return is_empty;
}

static bool has_tracer(const struct ftrace *ftrace, struct error *error)
{
	AUTO_FREE char *available = read_value(ftrace->folder, "available_tracers", error);

	for (char *rest = available; rest;)
		if (streq(strsep(&rest, " "), tracers[ftrace->tracer].name))
			return true;
	return available &&
	       fail(error, "this kernel cannot record its calls: it was built without %s",
		    tracers[ftrace->tracer].option);
}

static bool is_usable(const struct ftrace *ftrace, struct error *error)
{
	AUTO_TEXT struct text enabled = {};
	struct stat status;

	if (!has_tracer(ftrace, error)) {
		if (error->code == EACCES || error->code == EPERM)
			error_append(error, "\nRecording the kernel needs root.");
		return false;
	}
	if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != INITIAL_PID_NAMESPACE)
		return fail(error, "ftrace does not know the process IDs of this PID namespace\n"
				   "Record the kernel from outside the container.");
	if (file_read("/proc/sys/kernel/ftrace_enabled", &enabled, error) &&
	    text_string(&enabled)[0] == '0')
		return fail(error, "ftrace is switched off: kernel.ftrace_enabled is 0");
	return ftrace->tracer != FTRACE_GRAPH ||
	       are_idle(shared_settings, ARRAY_SIZE(shared_settings), error);
}

static bool make_instance(struct ftrace *ftrace, struct error *error)
{
	int root = tracefs_root(error);

	snprintf(ftrace->folder, sizeof(ftrace->folder), "instances/spile-%d%s/", getpid(),
		 ftrace->tracer == FTRACE_GRAPH ? "" : "-calls");
	tracefs_undo_add(ftrace->undo, UNDO_REMOVE_FOLDER, ftrace->folder, "");
	if (mkdirat(root, ftrace->folder, 0700) < 0)
		return fail_errno(error, "cannot make %s in tracefs", ftrace->folder);
	if (!has_tracer(ftrace, error)) {
		unlinkat(root, ftrace->folder, AT_REMOVEDIR);
		ftrace->folder[0] = '\0';
	}
	return true;
}

static bool take_top_level(struct ftrace *ftrace, struct error *error)
{
	if (flock(ftrace->lock_fd, LOCK_EX | LOCK_NB) < 0)
		error_set(error, 0, "ftrace is in use by another spile");
	else if (are_idle(top_level_settings, ARRAY_SIZE(top_level_settings), error) &&
		 buffer_is_empty(error))
		return true;
	error_append(error, "\nThis kernel has the function graph tracer only at the top level of "
			    "tracefs, so that must be idle.");
	return false;
}

int ftrace_open(const struct ftrace *ftrace, const char *path, int flags, struct error *error)
{
	AUTO_FREE char *whole = xasprintf("%s%s", ftrace->folder, path);

	return tracefs_open(whole, flags, error);
}

bool ftrace_set(struct ftrace *ftrace, const char *path, const char *value, const char *afterwards,
		struct error *error)
{
	AUTO_FREE char *whole = xasprintf("%s%s", ftrace->folder, path);

	if (afterwards)
		tracefs_undo_add(ftrace->undo, UNDO_WRITE, whole, afterwards);
	if (tracefs_write(whole, value, error))
		return true;
	if (error->code == EBUSY)
		error_set(error, 0, "ftrace is in use: %s", error->text);
	return false;
}

/* Sets a file, and has its present value put back. An instance is simply removed. */
static bool replace(struct ftrace *ftrace, const char *path, const char *value, struct error *error)
{
	AUTO_FREE char *old = NULL;
	char *chosen;

	if (ftrace->folder[0])
		return ftrace_set(ftrace, path, value, NULL, error);
	if (!(old = read_value("", path, error)))
		return false;

	/* The clock reads "local [global] mono", and an unused buffer "7 (expanded: 1408)". */
	chosen = strpbrk(old, "[:") ? strpbrk(old, "[:") + 1 : old;
	chosen += strspn(chosen, " ");
	chosen[strcspn(chosen, "])")] = '\0';
	if (streq(chosen, "X"))
		return fail(error, "ftrace is in use: its CPUs have buffers of different sizes");
	return ftrace_set(ftrace, path, value, chosen, error);
}

static bool trace_all_cpus(struct ftrace *ftrace, struct error *error)
{
	AUTO_TEXT struct text mask = {};
	int count = sysconf(_SC_NPROCESSORS_CONF);

	text_printf(&mask, "%x", ~0U >> (31 - (count - 1) % 32));
	for (int word = 0; word < (count - 1) / 32; word++)
		text_add_string(&mask, ",ffffffff");
	return ftrace->folder[0] || replace(ftrace, "tracing_cpumask", text_string(&mask), error);
}

static bool configure(struct ftrace *ftrace, u64 buffer_size, struct error *error)
{
	/* Only a buffer that overwrites tells where it has lost events. */
	static const struct idle_value options[] = {
		{ "options/overwrite", "1" },	   { "options/function-fork", "1" },
		{ "options/event-fork", "1" },	   { "options/stacktrace", "0" },
		{ "options/userstacktrace", "0" }, { "trace_clock", "mono" },
	};
	AUTO_FREE char *kilobytes = xasprintf("%" PRIu64, buffer_size >> 10);
	AUTO_FREE char *idler = xasprintf("%d", tracefs_undo_pid(ftrace->undo));

	if (!replace(ftrace, "tracing_on", "0", error))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!replace(ftrace, options[i].path, options[i].value, error))
			return false;
	return trace_all_cpus(ftrace, error) &&
	       replace(ftrace, "buffer_size_kb", kilobytes, error) &&
	       ftrace_set(ftrace, "set_ftrace_pid", idler, "", error) &&
	       ftrace_set(ftrace, "set_event_pid", idler, "", error);
}

bool ftrace_claim(struct ftrace *ftrace, enum ftrace_tracer tracer, u64 buffer_size,
		  struct error *error)
{
	*ftrace = (struct ftrace){ .tracer = tracer, .lock_fd = -1 };
	if (!is_usable(ftrace, error))
		return false;
	ftrace->lock_fd = tracefs_open(".", O_RDONLY | O_DIRECTORY, error);
	if (ftrace->lock_fd < 0 || !(ftrace->undo = tracefs_undo_start(ftrace->lock_fd, error)))
		return false;
	return make_instance(ftrace, error) &&
	       (ftrace->folder[0] || take_top_level(ftrace, error)) &&
	       configure(ftrace, buffer_size, error);
}

u64 ftrace_default_buffer_size(void)
{
	return MIN(BUFFER_SIZE, ALL_BUFFERS_SIZE / sysconf(_SC_NPROCESSORS_CONF));
}

bool ftrace_start(struct ftrace *ftrace, struct error *error)
{
	/* Older kernels share the function tracer's options among all instances. */
	AUTO_FREE char *path = xasprintf("%soptions/func-no-repeats", ftrace->folder);
	const struct idle_value keeps_repeats = { path, "0" };

	return ftrace_set(ftrace, "current_tracer", tracers[ftrace->tracer].name, "nop", error) &&
	       (ftrace->tracer != FTRACE_FUNCTION || are_idle(&keeps_repeats, 1, error)) &&
	       ftrace_set(ftrace, "tracing_on", "1", "0", error);
}

void ftrace_release(struct ftrace *ftrace)
{
	if (ftrace->undo)
		tracefs_undo_finish(ftrace->undo);
	close_descriptor(&ftrace->lock_fd);
	*ftrace = (struct ftrace){ .lock_fd = -1 };
}

bool ftrace_follow(struct ftrace *ftrace, const char *tids, struct error *error)
{
	AUTO_FREE char *calls = xasprintf("%sset_ftrace_pid", ftrace->folder);
	AUTO_FREE char *events = xasprintf("%sset_event_pid", ftrace->folder);

	return tracefs_append(calls, tids, error) && tracefs_append(events, tids, error);
}

bool ftrace_read_layout(const char *event, const char *const *fields, struct ftrace_layout *layout,
			struct error *error)
{
	AUTO_FREE char *path = xasprintf("events/%s/format", event);
	AUTO_TEXT struct text format = {};
	const char *at;

	*layout = (struct ftrace_layout){};
	if (!tracefs_read(path, &format, error))
		return false;
	for (struct ftrace_field *field = layout->fields; *fields; field++, fields++) {
		AUTO_FREE char *label = xasprintf(" %s;\toffset:", *fields);
		char *end;

		if (!(at = strstr(text_string(&format), label)))
			return fail(error, "the kernel's event %s has no field %s", event, *fields);
		field->offset = strtoul(at + strlen(label), &end, 10);
		field->size = starts_with(end, ";\tsize:") ? strtoul(end + 7, NULL, 10) : 0;
		if (!field->size || (field->size > sizeof(u64) && !strchr(*fields, '[')))
			return fail(error, "%s of the kernel's event %s is no number", *fields,
				    event);
		layout->size = MAX(layout->size, field->offset + field->size);
	}
	at = strstr(text_string(&format), "\nID: ");
	layout->id = at ? strtoul(at + strlen("\nID: "), NULL, 10) : 0;
	return layout->id || fail(error, "the kernel's event %s has no ID", event);
}

bool ftrace_enable(struct ftrace *ftrace, const char *event, struct error *error)
{
	AUTO_FREE char *path = xasprintf("events/%s/enable", event);

	return ftrace_set(ftrace, path, "1", "0", error);
}
