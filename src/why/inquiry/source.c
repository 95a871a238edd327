#include "why/inquiry/source.h"

#include <dwarf.h>

#include "base/diag.h"
#include "debuginfo/dwarf/die.h"
#include "event/source.h"

void kernel_source_open(struct kernel_source *source, struct kernel_memory *memory,
			const char *folder)
{
	*source = (struct kernel_source){ .memory = memory };
	source->lines.arena = source->explained.arena = source->files.arena = &source->arena;
	source->files.objects = objects_create(NULL, NULL);
	source->files.source_folder = folder;
}

void kernel_source_close(struct kernel_source *source)
{
	objects_destroy(source->files.objects);
	arena_free(&source->arena);
}

static void explain_absence(struct kernel_source *source, const char *module)
{
	const char *name = module ?: "kernel";
	struct error error;

	/* A kernel's modules have their debug info in the same package. */
	if (map_get(&source->explained, name) || map_get(&source->explained, "kernel"))
		return;

	struct object *object = objects_any(source->files.objects, name, &error);

	if (object && object_dwarf(object, &error))
		return;
	*map_put(&source->explained, name) = source;
	report_warning("there are no source lines, only offsets: %s", error.text);
}

static const char *text_of(struct kernel_source *source, struct body *body, const char *file,
			   int line)
{
	const struct code_site site = { .body = body, .file = file };
	const struct names *lines = event_source_lines(&source->files, &site);

	if (!lines || line < 1 || (size_t)line > lines->count)
		return NULL;
	return lines->items[line - 1] + strspn(lines->items[line - 1], " \t");
}

static struct source_line call_of(struct body *body, const struct code_scope *inlined)
{
	Dwarf_Die die = inlined->die;

	return (struct source_line){ .file = die_file(body->object, &die, DW_AT_call_file),
				     .line = die_number(&die, DW_AT_call_line, 0) };
}

/* Adds the lines of the functions around @function, and then @line, which is in that one. */
static void add_lines(struct kernel_source *source, struct body *body,
		      const struct code_scope *function, struct source_line line,
		      struct source_lines *lines)
{
	const struct code_scope *outer = function->parent ? function->parent->function : NULL;

	/* GCC shows the two halves of a function that it has split as one inlined in the other. */
	if (outer && outer->name && function->name && streq(outer->name, function->name)) {
		add_lines(source, body, outer, line, lines);
		return;
	}
	if (outer)
		add_lines(source, body, outer, call_of(body, function), lines);
	line.function = function->name ?: "?";
	if (!line.file || (outer && starts_with(line.function, "__se_")))
		return; /* SYSCALL_DEFINE's wrapper, which only casts the arguments */
	line.text = text_of(source, body, line.file, line.line);
	vec_push_in(&source->arena, lines, line);
}

static struct source_lines find_lines(struct kernel_source *source, struct waypoint place)
{
	struct source_lines lines = {};
	u64 address;
	struct object *object = kernel_names_object(source->memory->names, place.address, &address);
	struct body *body = object ? body_at(object, address) : NULL;
	const struct row *row = body ? body_row_at(body, address) : NULL;

	if (row)
		add_lines(source, body, body_scope_at(body, address, NULL)->function,
			  (struct source_line){ .file = row->file, .line = row->line }, &lines);
	else if (!object || !object_dwarf(object, IGNORE_ERROR))
		explain_absence(source, place.function->module);
	return lines;
}

struct source_lines kernel_source_lines(struct kernel_source *source, struct waypoint place)
{
	if (place.precision == PRECISION_FUNCTION)
		return (struct source_lines){};

	void **known = map_put_number(&source->lines, place.address);

	if (!*known) {
		struct source_lines lines = find_lines(source, place);

		*known = arena_copy(&source->arena, &lines, sizeof(lines));
	}
	return *(struct source_lines *)*known;
}
