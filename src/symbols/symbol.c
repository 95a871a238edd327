#include "symbols/symbol.h"

#include <sys/auxv.h>

#include "base/search.h"
#include "debuginfo/elf/cfi.h"
#include "debuginfo/elf/debug_file.h"
#include "debuginfo/elf/plt.h"

/* What is kept with an object. */
struct names_state {
	struct map by_start; /* of struct symbol */
	bool has_stubs;
	struct plt_stubs stubs;
	VEC(u64) boundaries;
};

static void destroy_state(void *data)
{
	struct names_state *state = data;

	map_free(&state->by_start);
	vec_free(&state->boundaries);
}

static struct names_state *state_of(struct object *object)
{
	return object_data(object, "symbol names", sizeof(struct names_state), destroy_state);
}

static const struct symbol *intern(struct object *object, const char *name, const char *suffix,
				   u64 start, u64 size)
{
	void **known = map_put_number(&state_of(object)->by_start, start);

	if (!*known) {
		AUTO_TEXT struct text text = {};

		symbol_add_demangled(&text, name);
		text_add_string(&text, suffix);

		struct symbol symbol = { arena_strdup(object_arena(object), text_string(&text)),
					 start, size };

		*known = arena_copy(object_arena(object), &symbol, sizeof(symbol));
	}
	return *known;
}

static const struct plt_stubs *stubs_of(struct object *object)
{
	struct names_state *state = state_of(object);

	if (!state->has_stubs)
		plt_read_stubs(object, object_arena(object), &state->stubs);
	state->has_stubs = true;
	return &state->stubs;
}

const struct symbol *symbol_at(struct object *object, u64 address)
{
	const struct object_symbol *symbol = object_symbol_at(object, address);

	if (symbol)
		return intern(object, symbol->name, "", symbol->address, symbol->size);

	const struct object_section *section = object_section_at(object, address);

	if (!section || !strstr(section->name, "plt"))
		return NULL;

	const struct plt_stubs *stubs = stubs_of(object);

	vec_for_each(stub, stubs) {
		if (address - stub->start < stub->size)
			return intern(object, stub->target, "@plt", stub->start, stub->size);
	}
	return NULL;
}

static void list_boundaries(struct object *object, struct names_state *state)
{
	const struct plt_stubs *stubs = stubs_of(object);
	size_t count;
	const struct object_symbol *symbols = object_symbols(object, &count);

	for (size_t i = 0; i < count; i++) {
		const struct object_section *section =
			symbols[i].size ? NULL : object_section_at(object, symbols[i].address);

		vec_push(&state->boundaries, symbols[i].address);
		vec_push(&state->boundaries, section ? section->address + section->size :
						       symbols[i].address + symbols[i].size);
	}
	vec_for_each(stub, stubs) {
		vec_push(&state->boundaries, stub->start);
		vec_push(&state->boundaries, stub->start + stub->size);
	}
	vec_push(&state->boundaries, UINT64_MAX);
	vec_sort(&state->boundaries, compare_u64_items);
}

u64 symbol_next_boundary(struct object *object, u64 address)
{
	struct names_state *state = state_of(object);

	if (!state->boundaries.count)
		list_boundaries(object, state);

	const u64 *all = state->boundaries.items;

	return all[partition_point(each, all, state->boundaries.count - 1, *each <= address)];
}

struct object *symbol_open_object(const struct build_id *id, const char *path, struct error *error)
{
	struct object *object = object_open(path, NULL, error);

	if (object && build_id_equal(object_build_id(object), id))
		return object;
	if (object)
		error_set(error, 0, "%s has changed: its build ID was %s", path,
			  build_id_format(id).digits);
	object_close(object);

	struct debug_search search = { "", *id, .accepts_symbols_only = true };

	debug_search_build_id(&search);
	debug_search_servers(&search);
	object = search.found ? object_open(search.found->path, NULL, error) : NULL;
	elf_file_close(search.found);
	return object;
}

struct object *symbol_open_vdso(struct error *error)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

	if (!header) {
		error_set(error, 0, "this kernel has no vDSO");
		return NULL;
	}

	/* The section headers come last. */
	return object_open_memory(header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr),
				  "[vdso]", error);
}

bool symbol_offset_of(struct object *object, u64 address, u64 *offset)
{
	if (object_file_offset(object, address, offset))
		return true;

	struct zeroed_data data = object_zeroed_data(object);

	*offset = address - data.address + data.offset;
	return address - data.address < data.size;
}

bool symbol_address_of(struct object *object, u64 offset, u64 *address)
{
	if (object_address_of_offset(object, offset, address))
		return true;

	struct zeroed_data data = object_zeroed_data(object);

	*address = offset - data.offset + data.address;
	return offset - data.offset < data.size;
}

struct frame_entries {
	bool are_read;
	struct cfi_entries all; /* by address */
};

static void free_frame_entries(void *data)
{
	vec_free(&((struct frame_entries *)data)->all);
}

u64 symbol_function_start(struct object *object, u64 address)
{
	struct frame_entries *entries =
		object_data(object, "frame entries", sizeof(*entries), free_frame_entries);

	if (!entries->are_read) {
		cfi_read_eh_frame(object, object_arena(object), &entries->all);
		vec_sort_by(&entries->all, start);
		entries->are_read = true;
	}

	size_t after = vec_partition_point(entry, &entries->all, entry->start <= address);

	return after && address < entries->all.items[after - 1].end ?
		       entries->all.items[after - 1].start :
		       address;
}
