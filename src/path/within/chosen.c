#include "path/within/chosen.h"

#include "debuginfo/name/demangle.h"
#include "debuginfo/name/function_name.h"
#include "patch/plan/machine.h"
#include "path/selection.h"

static const struct {
	const char *name;
	enum gate_purpose purpose;
} watched[] = {
	{ "_dl_debug_state", GATE_LOADER },
	{ "mprotect", GATE_PROTECT },
	{ "pkey_mprotect", GATE_PROTECT },
};

static bool is_chosen(const struct chosen_files *chosen, const struct object_symbol *symbol)
{
	AUTO_TEXT struct text name = {};

	if (symbol->kind != OBJECT_SYMBOL_FUNCTION || !symbol->size ||
	    strstr(symbol->name, ".cold"))
		return false;
	if (!function_name_is_mangled(symbol->name))
		return selection_has_function(chosen->patterns, symbol->name);
	symbol_add_demangled(&name, symbol->name);
	return selection_has_function(chosen->patterns, text_string(&name));
}

static void find_functions(struct chosen_files *chosen, struct chosen_file *file)
{
	size_t count;
	const struct object_symbol *symbols = object_symbols(file->object, &count);
	u64 end = 0;

	for (const struct object_symbol *each = symbols; each < symbols + count; each++)
		if (is_chosen(chosen, each))
			vec_push(&file->functions,
				 (struct range){ each->address, each->address + each->size });
	vec_sort_by(&file->functions, start);
	/* An alias is left out. */
	vec_retain(each, &file->functions, each->start >= end && (end = each->end));
	chosen->has_match |= file->functions.count;
}

static bool begins_region(const struct patch_plan *plan, u64 address)
{
	vec_for_each(region, &plan->regions)
		if (region->start == address)
			return true;
	return false;
}

static void plan_gates(struct chosen_files *chosen, struct chosen_file *file)
{
	struct patch_plan *plan = &file->plan;

	vec_for_each(function, &file->functions)
		vec_push(&plan->spots,
			 (struct patch_spot){ function->start, .cookie = GATE_CHOSEN });
	for (size_t i = 0; i < ARRAY_SIZE(watched); i++) {
		const struct object_symbol *symbol = object_symbol(file->object, watched[i].name);

		if (symbol && (symbol->is_global || symbol->is_weak || i == 0))
			vec_push(&plan->spots, (struct patch_spot){ symbol->address, 1,
								    .cookie = watched[i].purpose });
	}
	if (!plan->spots.count)
		return;
	plan->code = patch_code_of(file->object);
	patch_plan_make(plan);
	vec_for_each(spot, &plan->spots)
		if (!spot->before || !begins_region(plan, spot->before))
			file->obstacle = arena_printf(
				&chosen->arena, "no jump can be put at the start of %s: %s",
				object_symbol_at(file->object, spot->address)->name,
				spot->refusal ?: "it is too short");
}

const struct chosen_file *chosen_file(struct chosen_files *chosen, int tid,
				      const struct maps_entry *mapping)
{
	u64 key = hash_number(mapping->device, mapping->inode);
	struct chosen_file *file = map_get_number(&chosen->files, key);
	struct stat status;

	if (!mapping->inode || file)
		return file && file->object ? file : NULL;

	AUTO_CLOSE int handle = maps_open(tid, mapping, &status);
	int fd = handle < 0 ? -1 : file_reopen(handle);

	/* The object keeps the file open, so no other gets its number. */
	*map_put_number(&chosen->files, key) = file = arena_new(&chosen->arena, struct chosen_file);
	file->object =
		fd < 0 ? NULL : object_open_descriptor(fd, mapping->path, NULL, IGNORE_ERROR);
	if (!file->object)
		return NULL;
	object_stay_offline(file->object);
	if (object_machine(file->object) == DECODE_HOST && object_is_64_bit(file->object)) {
		find_functions(chosen, file);
		plan_gates(chosen, file);
	}
	return file;
}

const struct object_symbol *chosen_symbol(struct chosen_files *chosen, struct traced_space *space,
					  int tid, u64 address, u64 *offset)
{
	const struct space_mapping *mapping = space_mapping(space, 0, address);
	const struct chosen_file *file = mapping ? chosen_file(chosen, tid, &mapping->entry) : NULL;
	const struct object_symbol *symbol;

	if (!file ||
	    !object_address_of_offset(file->object,
				      address - mapping->entry.start + mapping->entry.offset,
				      &address) ||
	    !(symbol = object_symbol_at(file->object, address)))
		return NULL;
	*offset = address - symbol->address;
	return symbol;
}

void chosen_free(struct chosen_files *chosen)
{
	map_for_each(entry, &chosen->files) {
		struct chosen_file *file = entry->value;

		vec_free(&file->functions);
		patch_plan_free(&file->plan);
		object_close(file->object);
	}
	map_free(&chosen->files);
	arena_free(&chosen->arena);
}
