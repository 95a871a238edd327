#include "debuginfo/elf/object_private.h"

#include <elfutils/libdwelf.h>
#include <libgen.h>

#include "arch/registers.h"
#include "debuginfo/elf/debug_file.h"
#include "debuginfo/elf/objects.h"
#include "debuginfo/elf/package.h"
#include "sys/packages.h"
#include "sys/root.h"

static void read_sections(struct object *object)
{
	const struct elf_file *file = object->file;
	size_t size = 0;
	u8 *bytes = (u8 *)elf_rawfile(file->elf, &size);
	GElf_Shdr header;

	for (size_t i = 1; i < file->section_count; i++) {
		const char *name = elf_file_describe(file, elf_getscn(file->elf, i), &header);
		bool is_present = header.sh_type != SHT_NOBITS && header.sh_offset <= size &&
				  header.sh_size <= size - header.sh_offset;
		/* .tbss takes no room: it overlaps whatever follows it. */
		bool is_template = header.sh_type == SHT_NOBITS && header.sh_flags & SHF_TLS;

		if (is_present && file->addresses[i])
			elf_file_relocate(file, i, bytes + header.sh_offset, header.sh_size);
		vec_push_in(&object->arena, &object->sections,
			    (struct object_section){
				    .name = name,
				    .address = is_template ? 0 : file->addresses[i],
				    .size = header.sh_size,
				    .bytes = is_present ? bytes + header.sh_offset : NULL,
				    .is_code = header.sh_flags & SHF_EXECINSTR,
			    });
	}
}

/* The value of a field of a module's .modinfo, or NULL. */
static const char *module_field(struct object *object, const char *key)
{
	const struct object_section *section = object_section(object, ".modinfo");
	size_t key_length = strlen(key);

	for (size_t at = 0; section && section->bytes && at < section->size;) {
		const char *field = (const char *)section->bytes + at;
		size_t length = strnlen(field, section->size - at);

		if (length > key_length && starts_with(field, key) && field[key_length] == '=')
			return arena_strndup(&object->arena, field + key_length + 1,
					     length - key_length - 1);
		at += length + 1;
	}
	return NULL;
}

struct object *object_from_file(struct elf_file *file, const char *sysroot)
{
	if (!file)
		return NULL;
	struct object *object = xcalloc(1, sizeof(*object));

	object->file = file;
	object->sysroot = arena_strdup(&object->arena, sysroot ? sysroot : "");
	object->name = file->path;
	read_sections(object);
	if (file->header.e_type == ET_REL) {
		const char *name = module_field(object, "name");

		object->kind = OBJECT_MODULE;
		object->name = objects_module_name(&object->arena, name ? name : file->path);
	} else if (object_section(object, ".init.text") && object_section(object, "__param")) {
		object->kind = OBJECT_KERNEL;
		object->name = "kernel";
	}
	return object;
}

struct object *object_open(const char *path, const char *sysroot, struct error *error)
{
	return object_from_file(elf_file_open(path, error), sysroot);
}

struct object *object_open_descriptor(int fd, const char *path, const char *sysroot,
				      struct error *error)
{
	return object_from_file(elf_file_from_descriptor(fd, path, error), sysroot);
}

struct object *object_open_memory(const void *bytes, size_t size, const char *name,
				  struct error *error)
{
	void *copy = memcpy(xmalloc(size + 1), bytes, size);

	return object_from_file(elf_file_from_memory(copy, size, name, error), NULL);
}

void object_close(struct object *object)
{
	if (!object)
		return;
	vec_for_each(state, &object->states) {
		if ((*state)->value && (*state)->destroy)
			(*state)->destroy((*state)->value);
	}
	object_free_symbols(object);
	dwarf_cfi_end(object->frames);
	dwarf_end(object->dwarf);
	dwarf_end(object->shared_dwarf);
	elf_file_close(object->shared_file);
	if (object->debug_file != object->file)
		elf_file_close(object->debug_file);
	elf_file_close(object->file);
	arena_free(&object->arena);
	free(object);
}

enum object_kind object_kind(const struct object *object)
{
	return object->kind;
}

const char *object_path(const struct object *object)
{
	return object->file->path;
}

const char *object_name(const struct object *object)
{
	return object->name;
}

const struct build_id *object_build_id(const struct object *object)
{
	return &object->file->build_id;
}

unsigned object_machine(const struct object *object)
{
	return object->file->header.e_machine;
}

bool object_is_64_bit(const struct object *object)
{
	return object->file->header.e_ident[EI_CLASS] == ELFCLASS64;
}

const struct machine *object_registers(const struct object *object)
{
	return object_is_64_bit(object) ? machine_find(object_machine(object)) : NULL;
}

bool object_is_fixed(const struct object *object)
{
	return object->kind == OBJECT_PROGRAM && object->file->header.e_type == ET_EXEC;
}

Elf *object_elf(const struct object *object)
{
	return object->file->elf;
}

int object_descriptor(const struct object *object)
{
	return object->file->fd;
}

void object_stay_offline(struct object *object)
{
	object->offline = true;
}

static void explain_missing_dwarf(struct object *object, const struct debug_search *search)
{
	struct error *error = &object->dwarf_error;
	const char *magic = module_field(object, "vermagic");

	error_set(error, 0, "%s has no debug info", object_path(object));
	if (search->refusal.text[0])
		error_append(error, "\n%s", search->refusal.text);
	if (magic)
		package_advise_kernel(object->sysroot,
				      arena_strndup(&object->arena, magic, strcspn(magic, " ")),
				      error);
	else if (object->kind == OBJECT_PROGRAM)
		error_append(error,
			     "\nbuild it with -g, install its package's %s package, or set "
			     "DEBUGINFOD_URLS",
			     package_name(object->sysroot, PACKAGE_DEBUG_SUFFIX));
}

struct elf_file *object_debug_file(struct object *object)
{
	if (object->searched)
		return object->debug_file;
	object->searched = true;
	if (elf_file_has_dwarf(object->file))
		return object->debug_file = object->file;

	struct debug_search search = { object->sysroot, object->file->build_id, false,
				       .found = NULL };

	debug_search_build_id(&search);
	debug_search_beside(&search, object->file);
	if (!object->offline)
		debug_search_servers(&search);
	if (!search.found)
		explain_missing_dwarf(object, &search);
	else if (object->kind == OBJECT_MODULE)
		elf_file_lay_out_like(search.found, object->file);
	return object->debug_file = search.found;
}

const char *object_debug_path(struct object *object)
{
	return object_debug_file(object) ? object->debug_file->path : NULL;
}

/* libdw would find this file itself, but heeds neither a sysroot nor the build ID. */
static bool open_shared_dwarf(struct object *object)
{
	struct debug_search search = { .sysroot = object->sysroot, .accepts_symbols_only = true };
	const char *link;
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(object->dwarf, &link, &id);

	if (size <= 0 || size > BUILD_ID_LIMIT)
		return size == 0 || fail(&object->dwarf_error, "%s has a damaged .gnu_debugaltlink",
					 object->debug_file->path);
	search.build_id.size = size;
	memcpy(search.build_id.bytes, id, size);

	char *real =
		(char *)root_resolve(&object->arena, object->sysroot, object->debug_file->path);

	if (link[0] == '/')
		debug_search_path(&search, "%s%s", object->sysroot, link);
	else if (real)
		debug_search_path(&search, "%s/%s", dirname(real), link);
	debug_search_build_id(&search);
	if (!object->offline)
		debug_search_servers(&search);
	object->shared_file = search.found;
	if (!search.found)
		return fail(&object->dwarf_error, "the debug info in %s needs %s, which %s%s",
			    object->debug_file->path, link,
			    search.refusal.text[0] ? "will not do\n" : "is missing",
			    search.refusal.text);
	/* libdw rejects a file that has only strings, and then follows the link by itself. */
	object->shared_dwarf = elf_file_open_dwarf(search.found, &object->dwarf_error);
	if (object->shared_dwarf)
		dwarf_setalt(object->dwarf, object->shared_dwarf);
	return object->shared_dwarf != NULL;
}

/* A package lies beside the program, or beside its debug file. */
static void attach_package(struct object *object)
{
	struct arena *arena = object_arena(object);
	const char *program = root_resolve(arena, "", object->file->path) ?: object->file->path;

	if (!package_attach(object->dwarf, object->debug_file,
			    arena_printf(arena, "%s.dwp", program)) &&
	    object->debug_file != object->file)
		package_attach(object->dwarf, object->debug_file,
			       arena_printf(arena, "%s.dwp", object->debug_file->path));
}

Dwarf *object_dwarf(struct object *object, struct error *error)
{
	if (!object->opened_dwarf && object_debug_file(object)) {
		object->dwarf = elf_file_open_dwarf(object->debug_file, &object->dwarf_error);
		if (object->dwarf && !open_shared_dwarf(object)) {
			dwarf_end(object->dwarf);
			object->dwarf = NULL;
		}
		if (object->dwarf && object->kind == OBJECT_PROGRAM)
			attach_package(object);
	}
	object->opened_dwarf = true;
	if (!object->dwarf)
		*error = object->dwarf_error;
	return object->dwarf;
}

Dwarf_Frame *object_frame(struct object *object, u64 address)
{
	Dwarf_Frame *frame = NULL;

	if (!object->opened_frames && object->kind == OBJECT_PROGRAM)
		object->frames = dwarf_getcfi_elf(object->file->elf);
	object->opened_frames = true;
	if (object->frames && dwarf_cfi_addrframe(object->frames, address, &frame) == 0)
		return frame;

	Dwarf *dwarf = object_dwarf(object, IGNORE_ERROR);
	Dwarf_CFI *frames = dwarf ? dwarf_getcfi(dwarf) : NULL;

	return frames && dwarf_cfi_addrframe(frames, address, &frame) == 0 ? frame : NULL;
}

const struct object_section *object_section(struct object *object, const char *name)
{
	vec_for_each(section, &object->sections) {
		if (streq(section->name, name))
			return section;
	}
	return NULL;
}

const struct object_section *object_section_at(struct object *object, u64 address)
{
	vec_for_each(section, &object->sections) {
		if (section->address && address - section->address < section->size)
			return section;
	}
	return NULL;
}

const u8 *object_bytes(struct object *object, u64 address, size_t *available)
{
	const struct object_section *section = object_section_at(object, address);

	*available = 0;
	if (!section || !section->bytes)
		return NULL;
	*available = section->size - (address - section->address);
	return section->bytes + (address - section->address);
}

bool object_file_offset(const struct object *object, u64 address, u64 *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(object->file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

bool object_address_of_offset(const struct object *object, u64 offset, u64 *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(object->file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz) {
			*address = offset - segment.p_offset + segment.p_vaddr;
			return true;
		}
	}
	return false;
}

struct arena *object_arena(struct object *object)
{
	return &object->arena;
}

void **object_state(struct object *object, const char *name, void (*destroy)(void *state))
{
	vec_for_each(state, &object->states) {
		if (streq((*state)->name, name))
			return &(*state)->value;
	}
	struct object_state *state = arena_new(&object->arena, struct object_state);

	*state = (struct object_state){ name, destroy, NULL };
	vec_push_in(&object->arena, &object->states, state);
	return &state->value;
}

void *object_data(struct object *object, const char *name, size_t size, void (*destroy)(void *data))
{
	void **state = object_state(object, name, destroy);

	return *state ?: (*state = arena_alloc(&object->arena, size));
}

struct map *object_map(struct object *object, const char *name)
{
	struct map *map = object_data(object, name, sizeof(*map), NULL);

	map->arena = &object->arena;
	return map;
}

struct zeroed_data object_zeroed_data(const struct object *object)
{
	struct zeroed_data data = {};
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(object->file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			data = (struct zeroed_data){ segment.p_vaddr + segment.p_filesz,
						     segment.p_offset + segment.p_filesz,
						     segment.p_memsz - MIN(segment.p_memsz,
									   segment.p_filesz) };
	return data;
}
