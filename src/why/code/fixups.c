#include "why/code/fixups.h"

#include "base/file.h"
#include "sys/kallsyms.h"
#include "why/code/lift.h"

/* Each address counts from its own field. */
struct fixup_entry {
	s32 instruction, fixup;
	u32 data;
};

static struct fixup decode_x86_entry(u32 data)
{
	static const u8 numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };
	u8 number = numbers[data >> 8 & 0xf];
	s16 error = data >> 16;

	/* An entry that names no register reads as one that names rax. */
	if (error >= 0)
		return (struct fixup){ 0, NO_REGISTER, 0, data >> 8 ? number : NO_REGISTER };
	return (struct fixup){ 0, number, error, NO_REGISTER };
}

static struct fixup decode_aarch64_entry(u32 data)
{
	const unsigned user_access = 2, kernel_access = 3, zero_register = 31;
	unsigned type = data & 0xffff, first = data >> 16 & 31, second = data >> 21 & 31;

	if (first == zero_register)
		first = NO_REGISTER;
	if (type != user_access && type != kernel_access)
		return (struct fixup){ 0, NO_REGISTER, 0, first };
	return (struct fixup){ 0, first, -EFAULT, second == zero_register ? NO_REGISTER : second };
}

/* A kernel that lists only its code in kallsyms has the rest in its debug info. */
static u64 find_data(struct kernel_memory *memory, const struct code_symbol *near, const char *name)
{
	const struct kernel_symbol *listed = kallsyms_find(kallsyms_running(IGNORE_ERROR), name);
	u64 own_address;

	if (listed)
		return listed->address;

	struct object *object = kernel_names_object(memory->names, near->start, &own_address);
	const struct object_symbol *linked = object ? object_symbol(object, name) : NULL;

	return linked ? linked->address + near->start - own_address : 0;
}

static u64 find_module_table(const char *module)
{
	AUTO_FREE char *path = xasprintf("/sys/module/%s/sections/__ex_table", module);
	AUTO_TEXT struct text text = {};

	file_read(path, &text, IGNORE_ERROR);
	return strtoull(text_string(&text), NULL, 16);
}

/* Nothing tells the size of a module's table, but it is sorted, and all within the module. */
static void read_table(struct kernel_memory *memory, const char *module, u64 at, u64 end)
{
	struct fixup_entry entry;

	for (u64 last = 0;
	     at < end && kernel_memory_read(memory, at, &entry, sizeof(entry)) == sizeof(entry);
	     at += sizeof(entry)) {
		u64 address = at + entry.instruction;
		const struct code_symbol *owner =
			module ? kernel_memory_symbol(memory, address) : NULL;
		struct fixup fixup = DECODE_HOST == EM_AARCH64 ? decode_aarch64_entry(entry.data) :
								 decode_x86_entry(entry.data);

		if (module && (address < last || !entry.instruction || !owner || !owner->module ||
			       !streq(owner->module, module)))
			break;
		fixup.address = at + offsetof(struct fixup_entry, fixup) + entry.fixup;
		*map_put_number(&memory->fixups, address) =
			arena_copy(&memory->arena, &fixup, sizeof(fixup));
		last = address;
	}
}

bool fixups_load(struct kernel_memory *memory, const struct code_symbol *function)
{
	const char *module = function->module;

	if (map_get(&memory->fixup_tables, module ?: ""))
		return true;

	u64 start = module ? find_module_table(module) :
			     find_data(memory, function, "__start___ex_table");
	u64 end = module ? UINT64_MAX : find_data(memory, function, "__stop___ex_table");

	if (!start && !module)
		return false;
	if (start)
		read_table(memory, module, start, end);
	*map_put(&memory->fixup_tables, module ?: "") = memory;
	return true;
}

const struct fixup *fixups_find(const struct kernel_memory *memory, u64 address)
{
	return map_get_number(&memory->fixups, address);
}
