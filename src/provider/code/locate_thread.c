/*
 * Where a thread-local variable is, in whichever thread a handler runs. A program's block is at a
 * fixed distance from the thread pointer. A library's is where the loader has put it: either there
 * too, or wherever the thread's dynamic thread vector (DTV) says. In glibc's DTV each entry has two
 * words, the length comes before entry 0, and entry 0 has a generation. musl's has one word for
 * each, and the length in entry 0.
 */
#include "abi/context.h"
#include "arch/registers.h"
#include "debuginfo/elf/linking.h"
#include "provider/code/locate.h"
#include "provider/place/kernel_types.h"

enum {
	WORD = sizeof(u64),
	GLIBC_ENTRY_SIZE = 2 * WORD,
	MODULE_LIMIT = 4096,

	CONTROL_BLOCK_SIZE = 16, /* on aarch64, and its alignment */
	ALIGNMENT_LIMIT = 1 << 16,
	THREAD_RECORD_LIMIT = 4096, /* the size of glibc's struct pthread */
};

/* As enumerators, these would make the others unsigned under C23's rules. */
#define AARCH64_RETURN 0xd65f03c0U
#define AARCH64_LOAD_ARGUMENT 0xf9400400U /* ldr x0, [x0, #8] */

static const char unused[] = "this thread has not used the library's thread-local variables yet";

static bool is_x86(void)
{
	return machine_host()->elf == EM_X86_64;
}

static struct operand read_word(struct ir_builder *builder, struct operand base, s64 offset)
{
	return ir_read(builder, SPACE_USER, ir_offset(builder, base, offset), WORD);
}

/* A fault gives 0. */
static struct operand try_word(struct ir_builder *builder, struct operand base, s64 offset)
{
	return ir_try_read(builder, SPACE_USER, ir_offset(builder, base, offset), WORD, NULL);
}

/* Whether @thread is glibc's thread pointer on aarch64: the first module's block follows it. */
static struct operand is_glibc_thread(struct ir_builder *builder, struct operand thread)
{
	struct operand block = try_word(builder, try_word(builder, thread, 0), GLIBC_ENTRY_SIZE);
	struct operand distance = ir_binary(builder, IR_SUBTRACT, block, thread);
	struct operand low_bits =
		ir_binary(builder, IR_AND, distance, ir_offset(builder, distance, -1));
	struct operand is_near =
		ir_binary(builder, IR_BELOW, ir_offset(builder, distance, -CONTROL_BLOCK_SIZE),
			  ir_constant(ALIGNMENT_LIMIT));

	return ir_binary(builder, IR_AND, is_near,
			 ir_binary(builder, IR_EQUAL, low_bits, ir_constant(0)));
}

/*
 * On aarch64 a program sets its own thread pointer, and the kernel's copy is stale until the thread
 * is next switched out. But glibc has by then told the kernel where the thread's ID is kept, in a
 * record that ends at the thread pointer.
 */
static bool find_aarch64_thread(struct access *access, struct operand *thread)
{
	struct ir_builder *builder = access->builder;
	struct ir_block *again = ir_block(builder), *found = ir_block(builder);
	struct operand saved, id;

	if (!READ_TASK(access, &saved, "thread", "uw", "tp_value") ||
	    !READ_TASK(access, &id, "clear_child_tid"))
		return false;
	*thread = ir_register(builder);
	ir_move(builder, *thread, saved);
	ir_jump_if(builder, IR_NOT_EQUAL, is_glibc_thread(builder, saved), ir_constant(0), found);

	struct operand musl_length = try_word(builder, try_word(builder, saved, -WORD), 0);

	ir_jump_if(builder, IR_BELOW, ir_offset(builder, musl_length, -1),
		   ir_constant(MODULE_LIMIT), found);
	ir_move(builder, *thread, ir_binary(builder, IR_AND, id, ir_constant(-CONTROL_BLOCK_SIZE)));
	ir_place(builder, again);
	ir_move(builder, *thread, ir_offset(builder, *thread, CONTROL_BLOCK_SIZE));
	ir_raise_if(builder, IR_BELOW, ir_offset(builder, id, THREAD_RECORD_LIMIT), *thread,
		    "the kernel does not know this thread's thread pointer yet");
	ir_jump_if(builder, IR_EQUAL, is_glibc_thread(builder, *thread), ir_constant(0), again);
	ir_place(builder, found);
	return true;
}

bool locate_thread_register(struct access *access, struct operand *thread)
{
	if (!access->is_in_process)
		return READ_TASK(access, thread, "thread", "fsbase");
	*thread = ir_context(access->builder, CONTEXT_FACT(FACT_THREAD_POINTER));
	return true;
}

bool locate_thread_pointer(struct access *access, struct operand *thread)
{
	if (!is_x86() && !access->is_in_process)
		return find_aarch64_thread(access, thread);
	if (!locate_thread_register(access, thread))
		return false;
	ir_raise_if(access->builder, IR_EQUAL, *thread, ir_constant(0),
		    "this thread has no thread pointer yet");
	return true;
}

/* The loader's list of modules, which glibc describes for debuggers. */
struct module_list {
	struct object *libc;
	u64 loader;			/* the address of libc's pointer to the loader's globals */
	u32 head;			/* an offset in those */
	u32 length, next, slots;	/* offsets in each part of the list */
	u32 slot_size, generation, map; /* of each slot */
};

/* Reads one of libthread_db's field descriptions: a size in bits, a count and an offset. */
static bool describe(struct object *libc, const char *name, u32 *bits, u32 *offset)
{
	const struct object_symbol *symbol = object_symbol(libc, name);
	size_t available;
	const u8 *bytes = symbol ? object_bytes(libc, symbol->address, &available) : NULL;

	if (!bytes || available < 3 * sizeof(u32))
		return false;
	memcpy(bits, bytes, sizeof(u32));
	memcpy(offset, bytes + 2 * sizeof(u32), sizeof(u32));
	return true;
}

static bool describe_modules(struct access *access, struct object *library,
			     struct module_list *list)
{
	struct objects *objects = resolver_objects(access->resolver);
	struct names paths = {};
	u32 bits;

	objects_find_libraries(objects, library, "libc.so.6", &paths, access->resolver->arena);
	list->libc = paths.count ? objects_open(objects, paths.items[0], IGNORE_ERROR) : NULL;

	const struct object_symbol *loader =
		list->libc ? object_symbol(list->libc, "__nptl_rtld_global") : NULL;

	if (!loader || !linking_signature(list->libc, &(u64){ 0 }) ||
	    !describe(list->libc, "_thread_db_rtld_global__dl_tls_dtv_slotinfo_list", &bits,
		      &list->head) ||
	    !describe(list->libc, "_thread_db_dtv_slotinfo_list_len", &bits, &list->length) ||
	    !describe(list->libc, "_thread_db_dtv_slotinfo_list_next", &bits, &list->next) ||
	    !describe(list->libc, "_thread_db_dtv_slotinfo_gen", &bits, &list->generation) ||
	    !describe(list->libc, "_thread_db_dtv_slotinfo_map", &bits, &list->map) ||
	    !describe(list->libc, "_thread_db_dtv_slotinfo_list_slotinfo", &bits, &list->slots))
		return false;
	list->loader = loader->address;
	list->slot_size = bits / 8;
	return true;
}

/* A library, as the DTV knows it. All but .bias are IR registers. */
struct module {
	struct operand bias;
	struct operand index;	   /* 0 while it is unknown */
	struct operand generation; /* at which it was loaded; 0 if that is unknown */
};

/* Fills in what @module lacks, if the process has the libc that @list describes. */
static bool search_modules(struct access *access, const struct module_list *list,
			   const struct module *module)
{
	struct ir_builder *builder = access->builder;
	struct ir_block *each_part = ir_block(builder), *each_slot = ir_block(builder);
	struct ir_block *step = ir_block(builder), *found = ir_block(builder),
			*done = ir_block(builder);
	struct operand part = ir_register(builder), slot = ir_register(builder);
	struct operand index = ir_register(builder), libc;

	if (!locate_search_process(access, list->libc, done, &libc))
		return false;
	ir_move(builder, part,
		read_word(builder, read_word(builder, libc, (s64)list->loader), list->head));
	ir_move(builder, index, ir_constant(0));
	ir_place(builder, each_part);
	ir_jump_if(builder, IR_EQUAL, part, ir_constant(0), done);

	struct operand end =
		ir_binary(builder, IR_ADD, index, read_word(builder, part, list->length));

	ir_move(builder, slot, ir_offset(builder, part, list->slots));
	ir_move(builder, part, read_word(builder, part, list->next));
	ir_place(builder, each_slot);
	ir_jump_if(builder, IR_BELOW, ir_constant(MODULE_LIMIT), index, done);
	ir_jump_if(builder, IR_EQUAL, index, ir_constant(0), step);
	ir_jump_if(builder, IR_EQUAL, index, module->index, found);
	ir_jump_if(builder, IR_NOT_EQUAL, module->index, ir_constant(0), step);
	/* A struct link_map begins with the bias. */
	ir_jump_if(builder, IR_EQUAL, try_word(builder, read_word(builder, slot, list->map), 0),
		   module->bias, found);
	ir_place(builder, step);
	ir_move(builder, index, ir_offset(builder, index, 1));
	ir_move(builder, slot, ir_offset(builder, slot, list->slot_size));
	ir_jump_if(builder, IR_BELOW, index, end, each_slot);
	ir_jump(builder, each_part);
	ir_place(builder, found);
	ir_move(builder, module->index, index);
	ir_move(builder, module->generation, read_word(builder, slot, list->generation));
	ir_place(builder, done);
	return true;
}

/* Returns glibc's DTV. If the thread has musl's, it sets @block and jumps to @done instead. */
static struct operand find_glibc_vector(struct ir_builder *builder, struct operand thread,
					struct operand index, struct operand block,
					struct ir_block *done)
{
	struct ir_block *glibc = ir_block(builder);
	struct operand vector = read_word(builder, thread, is_x86() ? WORD : 0), other = vector;

	/* Where musl has its first block, glibc has the unused half of its generation. */
	if (is_x86()) {
		ir_jump_if(builder, IR_EQUAL, read_word(builder, vector, WORD), ir_constant(0),
			   glibc);
	} else {
		ir_jump_if(builder, IR_NOT_EQUAL, is_glibc_thread(builder, thread), ir_constant(0),
			   glibc);
		other = read_word(builder, thread, -WORD);
	}
	ir_raise_if(builder, IR_BELOW, read_word(builder, other, 0), index, unused);
	index = ir_binary(builder, IR_MULTIPLY, index, ir_constant(WORD));
	ir_move(builder, block, read_word(builder, ir_binary(builder, IR_ADD, other, index), 0));
	ir_jump(builder, done);
	ir_place(builder, glibc);
	return vector;
}

/*
 * glibc allocates a block when the thread first uses it. A vector that is older than the module may
 * still have the block of an unloaded library that had the same index.
 */
static struct operand find_block(struct ir_builder *builder, struct operand thread,
				 const struct module *module)
{
	struct ir_block *done = ir_block(builder);
	struct operand block = ir_register(builder);
	struct operand vector = find_glibc_vector(builder, thread, module->index, block, done);
	struct operand entry =
		ir_binary(builder, IR_MULTIPLY, module->index, ir_constant(GLIBC_ENTRY_SIZE));

	ir_raise_if(builder, IR_BELOW, read_word(builder, vector, -GLIBC_ENTRY_SIZE), module->index,
		    unused);
	ir_raise_if(builder, IR_BELOW, read_word(builder, vector, 0), module->generation, unused);
	ir_move(builder, block, read_word(builder, ir_binary(builder, IR_ADD, vector, entry), 0));
	ir_place(builder, done);
	ir_raise_if(builder, IR_LESS_EQUAL, block, ir_constant(0), unused);
	return block;
}

/* Jumps to @fixed if a TLS descriptor's argument is an offset from the thread pointer. */
static void test_descriptor(struct ir_builder *builder, struct operand descriptor,
			    struct operand argument, struct ir_block *fixed)
{
	const u64 plain_function = (u64)AARCH64_RETURN << 32 | AARCH64_LOAD_ARGUMENT;

	if (is_x86()) {
		ir_jump_if(builder, IR_LESS, argument, ir_constant(0), fixed);
		return;
	}

	struct operand function = read_word(builder, descriptor, 0);

	/* It may begin with a landing pad. */
	for (s64 skipped = 0; skipped <= (s64)sizeof(u32); skipped += sizeof(u32))
		ir_jump_if(builder, IR_EQUAL, read_word(builder, function, skipped),
			   ir_constant((s64)plain_function), fixed);
}

/* Any other descriptor's argument points to an index, an offset and (in glibc) a generation. */
static struct operand follow_descriptor(struct ir_builder *builder, struct operand thread,
					struct operand descriptor)
{
	struct ir_block *done = ir_block(builder);
	struct operand argument = read_word(builder, descriptor, WORD),
		       address = ir_register(builder);

	ir_move(builder, address, ir_binary(builder, IR_ADD, thread, argument));
	test_descriptor(builder, descriptor, argument, done);

	const struct module module = { .index = read_word(builder, argument, 0),
				       .generation = try_word(builder, argument, 2L * WORD) };
	struct operand block = find_block(builder, thread, &module);

	ir_move(builder, address,
		ir_binary(builder, IR_ADD, block, read_word(builder, argument, WORD)));
	ir_place(builder, done);
	return address;
}

static bool find_in_module(struct access *access, struct object *object, struct operand thread,
			   struct operand bias, const struct thread_slot *slot,
			   struct operand *block)
{
	struct ir_builder *builder = access->builder;
	const struct module module = { bias, ir_register(builder), ir_register(builder) };
	const char *unknown =
		arena_printf(access->resolver->arena,
			     "only the loader knows where the thread-local variables of %s are",
			     object_path(object));
	struct module_list list;
	bool has_list = describe_modules(access, object, &list);

	if (!slot->kind && !has_list)
		return fail(access->error, "%s", unknown);
	ir_move(builder, module.index,
		slot->kind ? read_word(builder, bias, (s64)slot->address) : ir_constant(0));
	ir_move(builder, module.generation, ir_constant(0));
	if (has_list && !search_modules(access, &list, &module))
		return false;
	ir_raise_if(builder, IR_EQUAL, module.index, ir_constant(0), unknown);
	*block = find_block(builder, thread, &module);
	return true;
}

bool locate_thread_local(struct access *access, struct object *object, u64 offset,
			 struct operand *value)
{
	struct ir_builder *builder = access->builder;
	struct operand thread, bias;
	s64 distance;

	if (!locate_bias(access, object, &bias) || !locate_thread_pointer(access, &thread))
		return false;
	if (!linking_is_library(object) && linking_thread_block(object, &distance)) {
		*value = ir_offset(builder, thread, distance + (s64)offset);
		return true;
	}

	const struct thread_slot slot = linking_thread_slot(object, offset);
	struct operand word = ir_offset(builder, bias, (s64)slot.address);

	if (slot.kind == THREAD_SLOT_DISTANCE) {
		*value = ir_binary(builder, IR_ADD, thread, read_word(builder, word, 0));
		offset -= slot.offset;
	} else if (slot.kind == THREAD_SLOT_DESCRIPTOR) {
		*value = follow_descriptor(builder, thread, word);
		offset -= slot.offset;
	} else if (!find_in_module(access, object, thread, bias, &slot, value)) {
		return false;
	} else if (slot.is_own) {
		*value = ir_binary(builder, IR_ADD, *value, read_word(builder, word, WORD));
		offset = 0;
	}
	*value = ir_offset(builder, *value, (s64)offset);
	return true;
}
