/* Adds symbol tables and unwind tables to the block. */
#include <sys/mman.h>

#include "stack/block/block.h"
#include "stack/routines/routines.h"
#include "sys/kallsyms.h"

struct symbol_rows {
	struct symbol_row *items;
	size_t count, capacity;
};

static const struct {
	const char *prefix;
	enum symbol_row_flag flag;
} special_functions[] = {
	{ "bpf_trace_run", ROW_TRACER },
	{ "__bpf_trace_", ROW_TRACER },
	{ "__traceiter_", ROW_TRACER },
	{ "arch_rethook_trampoline", ROW_TRAMPOLINE },
	{ "__kretprobe_trampoline", ROW_TRAMPOLINE },
	{ "return_to_handler", ROW_GRAPH },
	{ "entry_", ROW_OUTERMOST },
	{ "asm_", ROW_OUTERMOST },
	{ "el0t_", ROW_OUTERMOST },
	{ "ret_from_fork", ROW_OUTERMOST },
	{ "secondary_startup_64", ROW_OUTERMOST },
	{ "common_startup_64", ROW_OUTERMOST },
	{ "rewind_stack_", ROW_OUTERMOST },
	{ "__primary_switched", ROW_OUTERMOST },
	{ "__secondary_switched", ROW_OUTERMOST },
};

static u32 flags_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(special_functions); i++)
		if (*name == *special_functions[i].prefix &&
		    starts_with(name, special_functions[i].prefix))
			return special_functions[i].flag;
	return 0;
}

/* Frees @rows, and returns their SYMBOL_ROWS(); or 0 if they or their names did not fit. */
static u64 add_rows(struct stack_block *block, struct symbol_rows *rows)
{
	u64 offset = stack_block_add(block, rows->items, rows->count * sizeof(*rows->items));
	u64 added = offset ? SYMBOL_ROWS(offset, rows->count) : 0;

	vec_for_each(row, rows)
		added = row->name ? added : 0;
	vec_free(rows);
	return added;
}

static u64 address_of(struct kernel_names *names, const char *module, const char *name)
{
	size_t count;
	const struct kernel_name *all = kernel_names_all(names, &count);

	for (const struct kernel_name *at = all; at < all + count; at++)
		if (streq(at->symbol.name, name) && streq(at->module, module))
			return at->symbol.start;
	return 0;
}

/* Symbols mark the ends of the kernel's ORC table. A module's is found from its struct module. */
static void find_orc(struct kernel_names *names, const char *name, struct stack_module *module)
{
	if (streq(name, "kernel")) {
		struct kallsyms *kallsyms = kallsyms_running(&(struct error){});
		const struct kernel_symbol *start =
			kallsyms_find(kallsyms, "__start_orc_unwind_ip");
		const struct kernel_symbol *stop = kallsyms_find(kallsyms, "__stop_orc_unwind_ip");
		const struct kernel_symbol *entries = kallsyms_find(kallsyms, "__start_orc_unwind");

		if (start && stop && entries)
			*module = (struct stack_module){ start->address, entries->address,
							 (stop->address - start->address) /
								 sizeof(s32),
							 module->name };
		return;
	}

	/* Without the table, a walk ends in the module and is counted as cut. */
	if (!HAS_MEMBER(module_orc_count) || !HAS_MEMBER(module_orc_addresses) ||
	    !HAS_MEMBER(module_orc_entries))
		return;

	u64 address = address_of(names, name, "__this_module");

	module->orc_count = (u32)kernel_word(address + LAYOUT(module_orc_count));
	module->orc_addresses = kernel_word(address + LAYOUT(module_orc_addresses));
	module->orc_entries = kernel_word(address + LAYOUT(module_orc_entries));
}

static u32 add_module(struct stack_block *block, struct kernel_names *names, const char *name,
		      bool with_orc)
{
	struct stack_module module = { .name = stack_block_add_string(block, name) };

	if (with_orc)
		find_orc(names, name, &module);
	return stack_block_add(block, &module, sizeof(module));
}

/* BPF programs are left out: that is how handlers know their own frames. */
static u64 add_kernel_rows(struct stack_block *block, struct kernel_names *names, bool of_modules,
			   bool with_orc)
{
	size_t count;
	const struct kernel_name *all = kernel_names_all(names, &count);
	struct map modules = {};
	struct symbol_rows rows = {};

	for (const struct kernel_name *name = all; name < all + count; name++) {
		if (streq(name->module, "kernel") == of_modules || streq(name->module, "bpf"))
			continue;

		void **module = map_put(&modules, name->module);

		if (!*module)
			*module =
				(void *)(uintptr_t)add_module(block, names, name->module, with_orc);
		vec_push(&rows, (struct symbol_row){
					.from = name->symbol.start,
					.start = name->symbol.start,
					.size = MIN(name->symbol.size, UINT32_MAX),
					.flags = flags_of(name->symbol.name),
					.name = stack_block_add_string(block, name->symbol.name),
					.module = (uintptr_t)*module,
				});
	}
	map_free(&modules);
	return add_rows(block, &rows);
}

/* Kernels number ORC's codes differently, so learn them from a function's entry. */
static void learn_orc_codes(struct stack_orc *orc, struct kernel_names *names)
{
	u64 entry = rt_stack_find_orc(address_of(names, "kernel", "schedule"));

	orc->base_sp = ORC_SP_BASE(entry);
	orc->type_call = ORC_TYPE(entry) & orc->type_mask;
}

void stack_block_add_kernel(struct stack_block *block, struct kernel_names *names,
			    const struct stack_needs *needs)
{
	struct stack_memory *memory = block->memory;
	bool with_orc = needs->orc && memory->orc.type_mask,
	     with_lines = needs->lines[SPACE_KERNEL];

	if (with_lines && !memory->kernel_symbols)
		memory->kernel_lines = stack_block_add_kernel_lines(block, names, false);
	if (with_lines)
		WRITE_ONCE(memory->module_lines, stack_block_add_kernel_lines(block, names, true));
	if (!memory->kernel_symbols)
		memory->kernel_symbols = add_kernel_rows(block, names, false, with_orc);
	__atomic_store_n(&memory->module_symbols, add_kernel_rows(block, names, true, with_orc),
			 __ATOMIC_RELEASE);
	if (with_orc)
		learn_orc_codes(&memory->orc, names);
}

static u64 add_object_rows(struct stack_block *block, struct object *object)
{
	struct symbol_rows rows = {};

	for (u64 at = 0, offset; at != UINT64_MAX; at = symbol_next_boundary(object, at)) {
		const struct symbol *symbol = symbol_at(object, at);

		if (symbol && symbol_offset_of(object, at, &offset) &&
		    (!rows.count || vec_last(&rows)->from < offset))
			vec_push(&rows, (struct symbol_row){
						.from = offset,
						.start = offset - (at - symbol->start),
						.size = MIN(symbol->size, UINT32_MAX),
						.name = stack_block_add_string(block, symbol->name),
					});
	}
	return add_rows(block, &rows);
}

static bool add_object(struct stack_block *block, const struct mapped_file *file,
		       const struct unwind_table *table, const struct stack_needs *needs)
{
	bool with_symbols = needs->symbols[SPACE_USER];
	struct stack_object *object = &block->memory->objects[file->number];
	const char *slash = strrchr(file->path, '/');

	object->span = file->span;
	object->data_end = file->data_end;
	object->path = stack_block_add_string(block, file->path);
	object->base_name = object->path + (slash ? slash + 1 - file->path : 0);
	if (table)
		object->table = stack_block_add(block, table, table->size);
	if (with_symbols)
		object->symbols = add_object_rows(block, file->object);
	if (needs->lines[SPACE_USER])
		object->lines = stack_block_add_lines(block, file->object);
	return object->path && (!table || object->table) && (!with_symbols || object->symbols);
}

static u64 key_of(int fd)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return 0;

	u64 key = runtime_mapped_file_key((uintptr_t)page);

	munmap(page, 1);
	return key;
}

void stack_block_add_file(struct stack_block *block, const struct mapped_file *file, int fd,
			  const struct unwind_table *table, const struct stack_needs *needs)
{
	if (file->object && !add_object(block, file, table, needs))
		return;

	u64 key = fd < 0 ? 0 : key_of(fd);

	for (u64 i = 0; key && i < STACK_FILE_PROBES; i++) {
		struct stack_file *slot = &block->memory->files[STACK_FILE_SLOT(key, i)];

		if (!slot->key) {
			/* Code in a file that is not ELF is treated as JIT code. */
			slot->object = file->object ? file->number : 0;
			__atomic_store_n(&slot->key, key, __ATOMIC_RELEASE);
			return;
		}
	}
}
