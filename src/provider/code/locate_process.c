/* Where a program or a library has been loaded, in whichever process a handler runs. */
#include <link.h>

#include "abi/context.h"
#include "debuginfo/elf/linking.h"
#include "provider/code/locate.h"
#include "provider/place/kernel_types.h"
#include "provider/place/registers.h"

enum {
	LIBRARY_LIMIT = 4096,
	AUXILIARY_LIMIT = 32, /* pairs in the kernel's copy of a program's auxiliary vector */
	HEADER_LIMIT = 64,
};

bool locate_in_task(struct access *access, const char *const *members, struct operand *value)
{
	const struct type *task =
		kernel_type(access->resolver, "struct task_struct", access->error);

	if (!task)
		return false;

	struct place place = { .kind = PLACE_MEMORY,
			       .type = task,
			       .operand = ir_routine(access->builder, RT_task) };

	for (; *members; members++)
		if (!place_member(access, &place, *members))
			return false;
	return place_load(access, &place, value);
}

/* The search of a process for one object. */
struct search {
	struct ir_builder *builder;
	u64 signature_address, signature;
	struct operand bias;
	struct ir_block *found, *missing;
};

static struct operand read_word(const struct search *search, enum address_space space,
				struct operand base, s64 offset, unsigned size)
{
	return ir_try_read(search->builder, space, ir_offset(search->builder, base, offset), size,
			   search->missing);
}

static void try_bias(const struct search *search, struct operand bias)
{
	struct ir_builder *builder = search->builder;

	ir_move(builder, search->bias, bias);
	ir_jump_if(builder, IR_EQUAL,
		   ir_try_read(builder, SPACE_USER,
			       ir_offset(builder, bias, (s64)search->signature_address),
			       sizeof(u64), NULL),
		   ir_constant((s64)search->signature), search->found);
}

/* The address of the first of at most @limit records at @table that begins with @tag. */
static struct operand find_tagged(const struct search *search, enum address_space space,
				  struct operand table, s64 record_size, s64 limit, u32 tag)
{
	struct ir_builder *builder = search->builder;
	struct ir_block *again = ir_block(builder), *done = ir_block(builder);
	struct operand end = ir_offset(builder, table, limit * record_size);
	struct operand at = ir_register(builder);

	ir_move(builder, at, table);
	ir_place(builder, again);
	ir_jump_if(builder, IR_EQUAL, at, end, search->missing);
	ir_jump_if(builder, IR_EQUAL, read_word(search, space, at, 0, sizeof(u32)),
		   ir_constant(tag), done);
	ir_move(builder, at, ir_offset(builder, at, record_size));
	ir_jump(builder, again);
	ir_place(builder, done);
	return at;
}

/* Finds the loader's list of libraries as a debugger does, through the program's headers. */
static struct operand find_libraries(const struct search *search, struct operand headers)
{
	struct ir_builder *builder = search->builder;
	struct operand at, addresses[2];

	for (int i = 0; i < 2; i++) {
		at = find_tagged(search, SPACE_USER, headers, sizeof(Elf64_Phdr), HEADER_LIMIT,
				 i ? PT_DYNAMIC : PT_PHDR);
		addresses[i] = read_word(search, SPACE_USER, at, offsetof(Elf64_Phdr, p_vaddr),
					 sizeof(u64));
	}
	at = ir_binary(builder, IR_ADD, headers,
		       ir_binary(builder, IR_SUBTRACT, addresses[1], addresses[0]));
	at = find_tagged(search, SPACE_USER, at, sizeof(Elf64_Dyn), LIBRARY_LIMIT, DT_DEBUG);
	at = read_word(search, SPACE_USER, at, offsetof(Elf64_Dyn, d_un), sizeof(u64));
	return read_word(search, SPACE_USER, at, offsetof(struct r_debug, r_map), sizeof(u64));
}

static void try_libraries(const struct search *search, struct operand headers)
{
	struct ir_builder *builder = search->builder;
	struct ir_block *again = ir_block(builder);
	struct operand library = ir_register(builder), left = ir_register(builder);

	ir_move(builder, library, find_libraries(search, headers));
	ir_move(builder, left, ir_constant(LIBRARY_LIMIT));
	ir_place(builder, again);
	try_bias(search, read_word(search, SPACE_USER, library, offsetof(struct link_map, l_addr),
				   sizeof(u64)));
	ir_move(builder, library,
		read_word(search, SPACE_USER, library, offsetof(struct link_map, l_next),
			  sizeof(u64)));
	ir_move(builder, left, ir_offset(builder, left, -1));
	ir_jump_if(builder, IR_NOT_EQUAL, left, ir_constant(0), again);
}

/* Where the running program's headers are; or without @wants_headers, its code. */
static bool find_program(struct access *access, const struct search *search, bool wants_headers,
			 struct operand *start)
{
	if (access->is_in_process) {
		*start = ir_context(
			access->builder,
			CONTEXT_FACT(wants_headers ? FACT_PROGRAM_HEADERS : FACT_PROGRAM_CODE));
		return true;
	}
	if (!READ_TASK(access, start, "mm", wants_headers ? "saved_auxv" : "start_code"))
		return false;
	if (wants_headers)
		*start = read_word(search, SPACE_KERNEL,
				   find_tagged(search, SPACE_KERNEL, *start, sizeof(Elf64_auxv_t),
					       AUXILIARY_LIMIT, AT_PHDR),
				   sizeof(u64), sizeof(u64));
	return true;
}

/* The current process can be any, so each candidate address is checked against the build ID. */
bool locate_search_process(struct access *access, struct object *object, struct ir_block *missing,
			   struct operand *bias)
{
	struct ir_builder *builder = access->builder;
	struct search search = { builder, .bias = ir_register(builder), .found = ir_block(builder),
				 .missing = missing };
	bool is_library = linking_is_library(object);
	struct operand start;

	search.signature_address = linking_signature(object, &search.signature);
	if (!search.signature_address)
		return fail(access->error,
			    "%s has no build ID, so only a probe on its own code can find its data",
			    object_path(object));
	if (!find_program(access, &search, is_library, &start))
		return false;
	if (is_library)
		try_libraries(&search, start);
	else
		try_bias(&search, ir_offset(builder, start, -(s64)linking_code_start(object)));
	ir_jump(builder, missing);
	ir_place(builder, search.found);
	*bias = search.bias;
	return true;
}

static bool search_process(struct access *access, struct object *object, struct operand *bias)
{
	struct ir_builder *builder = access->builder;
	struct ir_block *missing = ir_block(builder), *done = ir_block(builder);

	if (!locate_search_process(access, object, missing, bias))
		return false;
	ir_jump(builder, done);
	ir_place(builder, missing);
	ir_raise(builder, ir_literal(builder, arena_printf(access->resolver->arena,
							   "the current process has not loaded %s",
							   object_path(object))));
	ir_place(builder, done);
	return true;
}

struct operand locate_own_bias(struct access *access)
{
	struct operand pc = registers_read(access, machine_host()->pc);

	return ir_binary(access->builder, IR_SUBTRACT, pc, access->constant(access, SITE_ADDRESS));
}

bool locate_bias(struct access *access, struct object *object, struct operand *bias)
{
	const struct site *site = access->site;

	if (site->trigger != TRIGGER_KERNEL)
		return fail(access->error,
			    "%s runs in no process, so it cannot read the data of %s", site->point,
			    object_path(object));
	if (site->object != object)
		return search_process(access, object, bias);
	/* Back in the caller, the program counter may be in another object. */
	if (site->pairing == PAIRING_CALLER && !object_is_fixed(object))
		return access->at_entry(access, (struct hidden_variable){ .kind = HIDDEN_BIAS },
					bias);
	*bias = object_is_fixed(object) ? ir_constant(0) : locate_own_bias(access);
	return true;
}

bool locate_process_address(struct access *access, struct object *object, u64 address,
			    struct operand *value)
{
	struct ir_builder *builder = access->builder;
	struct operand bias;

	if (!locate_bias(access, object, &bias))
		return false;

	u64 slot = linking_variable_slot(object, address);

	*value = slot ? ir_read(builder, SPACE_USER, ir_offset(builder, bias, (s64)slot),
				sizeof(u64)) :
			ir_offset(builder, bias, (s64)address);
	return true;
}
