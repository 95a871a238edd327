#include "event/table.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/registers.h"
#include "base/diag.h"
#include "sys/perf.h"
#include "sys/tracefs.h"

enum {
	KERNEL_ENOTSUPP = 524, /* never meant to reach user space, but it does */
	LINE_LIMIT = 4094,
	CONFIG_RETURN = 1,
};

static const char *table_of(enum object_kind kind)
{
	return kind == OBJECT_PROGRAM ? "uprobe_events" : "kprobe_events";
}

static bool parse_place(struct arena *arena, struct event_entry *entry)
{
	char *place = arena_strdup(arena, entry->place), *colon = strrchr(place, ':');

	if (colon) {
		*colon = '\0';
		entry->object = place;
		entry->kind = strchr(place, '/') ? OBJECT_PROGRAM : OBJECT_MODULE;
		place = colon + 1;
	}
	if (!isdigit((u8)place[0]))
		entry->symbol = strsep(&place, "+");
	entry->offset = place ? strtoull(place, NULL, 0) : 0;
	return entry->kind != OBJECT_PROGRAM || !entry->symbol;
}

bool event_entry_parse(struct arena *arena, const char *line, struct event_entry *entry)
{
	char *rest = arena_strdup(arena, line);
	const char *kind = strsep(&rest, ":");

	*entry = (struct event_entry){ .kind = OBJECT_KERNEL, .is_return = kind[0] == 'r' };
	entry->group = strsep(&rest, "/");
	entry->name = strsep(&rest, " ");
	entry->place = strsep(&rest, " ");
	for (char *field; (field = strsep(&rest, " "));) {
		if (strchr(field, '='))
			vec_push_in(arena, &entry->fields, strsep(&field, "="));
	}
	return entry->place && parse_place(arena, entry);
}

bool event_entry_matches(const struct event_entry *entry, const char *pattern)
{
	AUTO_FREE char *full = xasprintf("%s:%s", entry->group, entry->name);

	return glob_matches(pattern, strchr(pattern, ':') ? full : entry->name);
}

static bool explain_denial(struct error *error)
{
	if (error->code == EACCES || error->code == EPERM)
		error_append(error, geteuid() ? "\nprobe events need root" :
						"\n`spile doctor` may show why");
	return false;
}

static bool read_table(struct arena *arena, enum object_kind kind, struct event_entries *entries,
		       struct error *error)
{
	AUTO_TEXT struct text text = {};
	struct event_entry entry;

	if (!tracefs_read(table_of(kind), &text, error))
		return error->code == ENOENT || explain_denial(error);
	for (char *rest = text.bytes, *line; (line = strsep(&rest, "\n"));) {
		if (event_entry_parse(arena, line, &entry))
			vec_push_in(arena, entries, entry);
	}
	return true;
}

bool event_table_read(struct arena *arena, struct event_entries *entries, struct error *error)
{
	if (tracefs_root(error) < 0)
		return explain_denial(error);
	return read_table(arena, OBJECT_KERNEL, entries, error) &&
	       read_table(arena, OBJECT_PROGRAM, entries, error);
}

bool event_table_admits(const struct event_target *target, struct error *error)
{
	bool is_program = target->kind == OBJECT_PROGRAM;

	if (target->object && object_machine(target->object) != machine_host()->elf &&
	    object_is_64_bit(target->object))
		return fail(error, "%s is for another kind of machine; only -D works with it",
			    object_path(target->object));
	if (!is_program && !objects_are_live(target->objects))
		return fail(error, "the kernel that was named is not the one that is running\n"
				   "only -D, -L, -V and -F work with another");

	AUTO_CLOSE int table = tracefs_open(table_of(target->kind), O_WRONLY | O_APPEND, error);

	if (table >= 0)
		return true;
	if (error->code == ENOENT)
		return fail(error, "this kernel cannot probe %s: it was built without %s",
			    is_program ? "programs" : "its own code",
			    is_program ? "CONFIG_UPROBE_EVENTS" : "CONFIG_KPROBE_EVENTS");
	return explain_denial(error);
}

/* Puts what the kernel says of a site in plain words, with no code. */
static bool explain_refusal(const struct event_definition *definition, struct error *error)
{
	bool is_program = definition->target->kind == OBJECT_PROGRAM;

	if (error->code == EILSEQ)
		return fail(error, "no instruction begins there");
	if (error->code == EBUSY && !is_program)
		return fail(error, "something else has patched the instruction there");
	if (error->code == KERNEL_ENOTSUPP || error->code == EOPNOTSUPP || error->code == ENOEXEC)
		return fail(error, "the kernel cannot step over the instruction there");
	if (error->code == ENOENT && !is_program)
		return fail(error, "the kernel does not know that symbol");
	if (error->code == EINVAL && !is_program)
		return fail(error,
			    "the kernel refuses it, as it does notrace and forbidden "
			    "functions, jump labels and instructions that it cannot step over");
	return explain_denial(error);
}

static bool try_kprobe(const struct event_definition *definition, struct error *error)
{
	const struct event_target *target = definition->target;
	struct event_entry entry = { .place = definition->site.place };
	struct perf_event_attr attr = {
		.type = perf_source_type("kprobe"),
		.config = definition->site.moment == MOMENT_RETURNED ? CONFIG_RETURN : 0,
		.disabled = true,
	};

	parse_place(target->arena, &entry);
	if (entry.symbol)
		attr.kprobe_func = (uintptr_t)arena_strndup(target->arena, entry.place,
							    strcspn(entry.place, "+"));
	attr.probe_offset = entry.offset;

	AUTO_CLOSE int event = perf_open(&attr, 0, -1, "a kprobe", error);

	/* An event can wait for its module to be loaded. */
	return event >= 0 || (error->code == ENOENT && !event_target_is_running(target)) ||
	       explain_refusal(definition, error);
}

/* The kernel looks at the instruction only once a process maps it, and then fails in silence. */
static bool try_uprobe(const struct event_definition *definition, struct error *error)
{
	struct object *object = definition->target->object;
	struct perf_event_attr attr = { .type = perf_source_type("uprobe"),
					.uprobe_path = (uintptr_t)definition->target->name,
					.disabled = true };
	u64 page = getpagesize(), offset = 0;

	object_file_offset(object, definition->site.code->address, &offset);
	attr.probe_offset = offset;

	void *mapping = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE,
			     object_descriptor(object), (off_t)(offset / page * page));
	int event = perf_open(&attr, 0, -1, "a uprobe", error);

	if (event >= 0)
		close(event);
	if (mapping != MAP_FAILED)
		munmap(mapping, page);
	return event >= 0 || explain_refusal(definition, error);
}

/* A trial takes a tenth of a second, which these instructions are spared. */
static bool is_surely_probeable(const struct code_site *code)
{
	struct instruction instruction;

	return flow_instruction(code->object, code->address, &instruction) &&
	       (instruction.kind == INSTRUCTION_NOP || instruction.kind == INSTRUCTION_PUSH ||
		instruction.kind == INSTRUCTION_RETURN);
}

/* The kernel's last complaint, if that was about @line; or NULL. */
static const char *find_complaint(struct arena *arena, const char *line)
{
	static const char mark[] = ": error: ";
	AUTO_TEXT struct text log = {};
	struct error ignored;
	const char *last = NULL;

	tracefs_read("error_log", &log, &ignored);
	for (const char *at = text_string(&log); (at = strstr(at, mark)); at++)
		last = at + strlen(mark);
	return last && strstr(last, line) ? arena_strndup(arena, last, strcspn(last, "\n")) : NULL;
}

bool event_table_add(const struct event_definition *definition, bool is_dry, struct error *error)
{
	const struct event_target *target = definition->target;
	const char *line = event_definition_text(definition);

	if (strlen(line) > LINE_LIMIT) {
		error_set(error, E2BIG, "the kernel cannot take so many fields");
		return false;
	}
	if (target->kind == OBJECT_PROGRAM && !is_surely_probeable(definition->site.code) &&
	    !try_uprobe(definition, error) && !error->code)
		return false;
	if (is_dry)
		return target->kind == OBJECT_PROGRAM || try_kprobe(definition, error);
	diag_verbose(1, "writing: %s", line);
	if (tracefs_append(table_of(target->kind), line, error))
		return true;

	const char *complaint = find_complaint(target->arena, line);

	if (!complaint || strstr(complaint, "register probe") ||
	    strstr(complaint, "probed address") || error->code == EILSEQ)
		return explain_refusal(definition, error);
	error_set(error, error->code, "the kernel refuses the definition");
	error_append(error, "\n%s\nit says: %s", line, complaint);
	return false;
}

bool event_table_remove(enum object_kind kind, const char *group, const char *name,
			struct error *error)
{
	AUTO_FREE char *line = xasprintf("-:%s/%s", group, name);

	diag_verbose(1, "writing: %s", line);
	if (tracefs_append(table_of(kind), line, error))
		return true;
	if (error->code == EBUSY)
		return fail(error,
			    "%s:%s is in use\nend the tools that record it, or write 0 to "
			    "events/%s/%s/enable in tracefs",
			    group, name, group, name);
	return explain_denial(error);
}
