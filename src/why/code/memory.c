#include "why/code/memory.h"

#include "arch/decode.h"
#include "sys/kallsyms.h"

enum {
	PAGE = 4096
};

static u64 address_of(const char *name)
{
	const struct kernel_symbol *symbol = kallsyms_find(kallsyms_running(IGNORE_ERROR), name);

	return symbol ? symbol->address : 0;
}

/* kallsyms may list only code. On aarch64, the constants lie between two runs of that. */
static void find_constants(struct kernel_memory *memory)
{
	bool is_arm = DECODE_HOST == EM_AARCH64;

	memory->constants_start = address_of(is_arm ? "_etext" : "__start_rodata");
	if (memory->constants_start)
		memory->constants_end = address_of(is_arm ? "_sinittext" : "__end_rodata");
}

bool kernel_memory_open(struct kernel_memory *memory, struct error *error)
{
	*memory = (struct kernel_memory){};
	memory->pages.arena = memory->symbols.arena = memory->procedures.arena = &memory->arena;
	memory->fixups.arena = memory->fixup_tables.arena = &memory->arena;
	if (!decode_supported(DECODE_HOST))
		return fail(error, "this build cannot read the kernel's code: it has no Zydis");
	if (!kcore_open(&memory->core, error) || !(memory->names = kernel_names_create(error)))
		return false;
	find_constants(memory);
	return true;
}

void kernel_memory_close(struct kernel_memory *memory)
{
	kernel_names_destroy(memory->names);
	kcore_close(&memory->core);
	arena_free(&memory->arena);
}

static const struct code_symbol *keep_symbol(struct kernel_memory *memory,
					     const struct kernel_name *name)
{
	void **known = map_put_number(&memory->symbols, name->symbol.start);

	if (!*known) {
		struct code_symbol symbol = {
			.name = arena_strdup(&memory->arena, name->symbol.name),
			.module = streq(name->module, "kernel") ?
					  NULL :
					  arena_strdup(&memory->arena, name->module),
			.start = name->symbol.start,
			.size = name->symbol.size,
			.is_cold = strstr(name->symbol.name, ".cold") != NULL,
		};

		*known = arena_copy(&memory->arena, &symbol, sizeof(symbol));
	}
	return *known;
}

const struct code_symbol *kernel_memory_symbol(struct kernel_memory *memory, u64 address)
{
	const void *known = map_get_number(&memory->symbols, address);

	if (!known) {
		const struct kernel_name *name = kernel_name_at(memory->names, address);

		/* The memory itself stands for "there is none". */
		known = name ? (const void *)keep_symbol(memory, name) : memory;
		*map_put_number(&memory->symbols, address) = (void *)known;
	}
	return known == memory ? NULL : known;
}

bool code_symbols_are_one(const struct code_symbol *a, const struct code_symbol *b)
{
	if (a == b || !a || !b || a->is_cold == b->is_cold)
		return a && a == b;

	const struct code_symbol *hot = a->is_cold ? b : a, *cold = a->is_cold ? a : b;

	return starts_with(cold->name, hot->name) &&
	       starts_with(cold->name + strlen(hot->name), ".cold");
}

static const u8 *page_at(struct kernel_memory *memory, u64 start)
{
	u8 *page = map_get_number(&memory->pages, start), bytes[PAGE];

	if (!page && kcore_read(&memory->core, start, bytes, PAGE, IGNORE_ERROR)) {
		page = arena_copy(&memory->arena, bytes, PAGE);
		*map_put_number(&memory->pages, start) = page;
	}
	return page;
}

size_t kernel_memory_read(struct kernel_memory *memory, u64 address, void *bytes, size_t size)
{
	size_t done = 0;

	while (done < size) {
		size_t within = (address + done) % PAGE, part = MIN(size - done, PAGE - within);
		const u8 *page = page_at(memory, address + done - within);

		if (!page)
			break;
		memcpy((u8 *)bytes + done, page + within, part);
		done += part;
	}
	return done;
}

bool kernel_memory_constant(struct kernel_memory *memory, u64 address, unsigned size, u64 *number)
{
	*number = 0;
	return address >= memory->constants_start && address < memory->constants_end &&
	       kernel_memory_read(memory, address, number, size) == size;
}
