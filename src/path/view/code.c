#include "path/view/code.h"

#include <unistd.h>

#include "base/diag.h"
#include "base/search.h"
#include "path/selection.h"

struct known_object {
	struct code_object public;
	bool is_opened;
	struct object *file; /* for the kernel and its modules, only the debug info */
	struct map functions, nameless;
};

struct code {
	const struct recording *recording;
	struct objects *files;
	const char *sysroot;
	const struct code_filter *filter;
	struct arena arena;
	struct known_object *objects; /* by number */
	bool is_flawed;
};

struct code *code_create(const struct recording *recording, struct objects *objects,
			 const char *sysroot, const struct code_filter *filter)
{
	struct code *code = xcalloc(1, sizeof(*code));

	code->recording = recording;
	code->files = objects;
	code->sysroot = sysroot ?: "";
	code->filter = filter;
	code->objects = xcalloc(recording->objects.count, sizeof(*code->objects));
	return code;
}

void code_destroy(struct code *code)
{
	free(code->objects);
	arena_free(&code->arena);
	free(code);
}

bool code_is_flawed(const struct code *code)
{
	return code->is_flawed;
}

bool code_filter_allows_function(const struct code_filter *filter, const char *name)
{
	return !filter->functions.count || selection_has_function(&filter->functions, name);
}

static const char *printable_word(struct arena *arena, const char *name)
{
	AUTO_TEXT struct text escaped = {}, word = {};

	symbol_add_escaped(&escaped, name[0] ? name : "?");
	for (const char *at = text_string(&escaped); *at; at++)
		if (*at == ' ')
			text_add_string(&word, "\\x20");
		else
			text_add_char(&word, *at);
	return arena_strdup(arena, text_string(&word));
}

static struct known_object *object_of(struct code *code, u32 region)
{
	u32 number = code->recording->regions.items[region].object;
	struct known_object *object = &code->objects[number];
	const struct recording_object *recorded = &code->recording->objects.items[number];
	const char *path = recorded->object.path;

	if (!number)
		return NULL;
	if (object->public.recorded)
		return object;
	object->public.recorded = recorded;
	object->public.name = printable_word(&code->arena, basename(path));
	object->public.is_selected = !code->filter->objects.count;
	vec_for_each(pattern, &code->filter->objects)
		object->public.is_selected |= streq(*pattern, object->public.name) ||
					      objects_library_matches(*pattern, path);
	object->functions.arena = object->nameless.arena = &code->arena;
	return object;
}

const struct code_object *code_object(struct code *code, u32 region)
{
	struct known_object *object = object_of(code, region);

	return object ? &object->public : NULL;
}

static bool is_unchanged(const struct recording_object *recorded, const struct object *file,
			 struct error *error)
{
	const struct build_id *id = &recorded->object.build_id;
	int fd = object_descriptor(file);
	u8 bytes[FORMAT_CHUNK_LIMIT];

	if (!build_id_equal(object_build_id(file), id))
		return fail(error, "its build ID was %s",
			    id->size ? build_id_format(id).digits : "absent");
	if (!id->size && (u64)lseek(fd, 0, SEEK_END) != recorded->object.size)
		return fail(error, "its size was %" PRIu64, recorded->object.size);
	vec_for_each(check, &recorded->checks)
		if (pread(fd, bytes, check->size, check->offset) != check->size ||
		    format_checksum(bytes, check->size) != check->checksum)
			return fail(error, "its code differs near offset %#" PRIx64, check->offset);
	return true;
}

static struct object *open_program(struct code *code, const struct recording_object *recorded)
{
	AUTO_FREE char *path = xasprintf("%s%s", code->sysroot, recorded->object.path);
	AUTO_TEXT struct text message = {};
	struct error error;
	struct object *file = objects_open(code->files, path, &error);

	if (file && is_unchanged(recorded, file, &error))
		return file;
	if (file)
		error_set(&error, 0, "%s has changed since it was recorded: %s", path, error.text);
	symbol_add_escaped(&message, error.text);
	report_warning(
		"%s\nIts code is left undecoded. --sysroot names a folder with the old files.",
		text_string(&message));
	code->is_flawed = true;
	return NULL;
}

static struct object *open_kernel(struct code *code, struct known_object *object)
{
	const struct path_object *recorded = &object->public.recorded->object;
	struct error error;
	struct object *file = recorded->kind == PATH_OBJECT_KERNEL ?
				      objects_kernel(code->files, &error) :
				      objects_module(code->files, recorded->path, &error);

	if (file && build_id_equal(object_build_id(file), &recorded->build_id))
		return file;
	if (file)
		error_set(&error, 0, "the installed one is another build");

	struct object *found = symbol_open_object(&recorded->build_id, "", IGNORE_ERROR);

	file = found ? objects_open(code->files, object_path(found), &error) : NULL;
	object_close(found);
	if (!file)
		report_warning("%s has no source lines: %s", object->public.name, error.text);
	return file;
}

static enum path_object_kind kind_of(const struct known_object *object)
{
	return object->public.recorded->object.kind;
}

static struct object *file_of(struct code *code, struct known_object *object)
{
	if (object->is_opened)
		return object->file;
	object->is_opened = true;
	if (kind_of(object) == PATH_OBJECT_FILE)
		object->file = open_program(code, object->public.recorded);
	else if (kind_of(object) == PATH_OBJECT_KERNEL || kind_of(object) == PATH_OBJECT_MODULE)
		object->file = open_kernel(code, object);
	return object->file;
}

static u64 offset_of(const struct code *code, struct path_place place)
{
	const struct path_region *region = &code->recording->regions.items[place.region];

	return region->offset + (place.address - region->start);
}

static const struct path_symbol *recorded_symbol(const struct known_object *object, u64 offset)
{
	const struct path_symbol *symbols = object->public.recorded->symbols.items;
	size_t above = vec_partition_point(symbol, &object->public.recorded->symbols,
					   symbol->offset <= offset);

	if (!above || offset - symbols[above - 1].offset >= (symbols[above - 1].size ?: 1))
		return NULL;
	return &symbols[above - 1];
}

static struct code_function *new_function(struct code *code, const struct code_object *object,
					  const char *name)
{
	struct code_function *function = arena_new(&code->arena, struct code_function);

	function->object = object;
	function->name = arena_strdup(&code->arena, name);
	function->is_selected = code_filter_allows_function(code->filter, name);
	function->is_stub = ends_with(name, "@plt") || starts_with(name, "_dl_runtime_resolve") ||
			    starts_with(name, "__x86_indirect_");
	function->is_fragment = strstr(name, ".cold");
	return function;
}

static const struct code_function *function_at(struct code *code, struct known_object *object,
					       u64 start, const char *name)
{
	void **known = map_put_number(&object->functions, start);
	AUTO_TEXT struct text shown = {};

	if (!*known) {
		symbol_add_demangled(&shown, name);
		*known = new_function(code, &object->public, text_string(&shown));
	}
	return *known;
}

struct code_name code_name(struct code *code, struct path_place place)
{
	struct known_object *object = object_of(code, place.region);

	if (!object)
		return (struct code_name){};

	struct code_name name = { &object->public, NULL, offset_of(code, place) };
	const struct path_symbol *recorded = recorded_symbol(object, name.offset);
	const struct symbol *symbol;

	if (recorded) {
		name.function = function_at(code, object, recorded->offset, recorded->name);
		name.offset -= recorded->offset;
	} else if (kind_of(object) == PATH_OBJECT_FILE && code_file(code, place, &name.offset) &&
		   (symbol = symbol_at(object->file, name.offset))) {
		name.function = function_at(code, object, symbol->start, symbol->name);
		name.offset -= symbol->start;
	}
	return name;
}

const struct code_function *code_nameless_function(struct code *code, struct code_name name)
{
	size_t number = name.object ? name.object->recorded - code->recording->objects.items : 0;
	struct known_object *object = &code->objects[number];
	void **known;

	object->nameless.arena = &code->arena;
	known = map_put_number(&object->nameless, name.offset);
	if (!*known) {
		AUTO_FREE char *text =
			name.object ? xasprintf("%s+%#" PRIx64, name.object->name, name.offset) :
				      xstrdup("?");

		*known = new_function(code, name.object, text);
	}
	return *known;
}

bool code_selects(struct code *code, struct path_place place)
{
	struct code_name name = code_name(code, place);

	return (name.object ? name.object->is_selected : !code->filter->objects.count) &&
	       (name.function ? name.function->is_selected : !code->filter->functions.count);
}

/*
 * The kernel's offsets count from _stext, and a module's from its .text. A module's other sections
 * are placed apart from that, so a function there is found by its name.
 */
static bool find_in_kernel(struct known_object *object, u64 offset, u64 *address)
{
	const struct path_symbol *recorded = recorded_symbol(object, offset);
	const struct object_section *text = object_section(object->file, ".text");
	const struct object_symbol *symbol;

	if (kind_of(object) == PATH_OBJECT_KERNEL) {
		symbol = object_symbol(object->file, "_stext");
		*address = symbol ? symbol->address + offset : 0;
		return symbol;
	}
	if (text && offset < text->size) {
		*address = text->address + offset;
		return true;
	}
	symbol = recorded ? object_symbol(object->file, recorded->name) : NULL;
	*address = symbol ? symbol->address + (offset - recorded->offset) : 0;
	return symbol;
}

struct object *code_file(struct code *code, struct path_place place, u64 *address)
{
	struct known_object *object = object_of(code, place.region);
	struct object *file = object ? file_of(code, object) : NULL;
	u64 offset = offset_of(code, place);

	if (!file)
		return NULL;
	if (kind_of(object) == PATH_OBJECT_FILE)
		return object_address_of_offset(file, offset, address) ? file : NULL;
	return find_in_kernel(object, offset, address) ? file : NULL;
}

const u8 *code_bytes(struct code *code, struct path_place place, size_t *size)
{
	const struct path_region *region = &code->recording->regions.items[place.region];
	struct known_object *object = object_of(code, place.region);
	u64 within = place.address - region->start, offset = offset_of(code, place);
	size_t file_size = 0;
	const char *image;

	if (!place.region || within >= region->size)
		return NULL;
	*size = region->size - within;
	if (region->code)
		return region->code + within;
	if (!object || kind_of(object) != PATH_OBJECT_FILE || !file_of(code, object))
		return NULL;
	image = elf_rawfile(object_elf(object->file), &file_size);
	if (!image || offset >= file_size)
		return NULL;
	*size = MIN(*size, file_size - offset);
	return (const u8 *)image + offset;
}

bool code_decode(struct code *code, struct path_place place, struct instruction *instruction)
{
	size_t size;
	const u8 *bytes = code_bytes(code, place, &size);

	return bytes && decode_instruction(code->recording->machine, bytes, size, place.address,
					   instruction);
}

struct symbol_line code_line(struct code *code, struct path_place place)
{
	struct symbol_line lines[SYMBOL_INLINE_LIMIT];
	u64 address;
	struct object *file = code_file(code, place, &address);

	return file && symbol_lines(file, address, lines) ? lines[0] : (struct symbol_line){};
}
