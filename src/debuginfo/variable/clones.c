#include "debuginfo/variable/clones.h"

#include "arch/registers.h"
#include "base/search.h"
#include "debuginfo/elf/go_table.h"
#include "debuginfo/type/dwarf.h"
#include "debuginfo/variable/convention.h"
#include "debuginfo/variable/variables.h"

enum {
	CHAIN_LIMIT = 4,   /* callers that only pass the result on */
	CALLER_LIMIT = 64, /* calls of one function that are looked at */

	X86_CALL = 0xe8,
	X86_JUMP = 0xe9,
	X86_SHORT_JUMP = 0xeb,
	X86_CALL_SIZE = 5,
	X86_SHORT_REACH = 130,
	AARCH64_BRANCH_MASK = 0x7c000000, /* b and bl */
	AARCH64_BRANCH = 0x14000000,
};

struct function_info {
	struct object *object;
	u64 entry;
	struct body *body; /* or NULL */
	const struct flow *flow;
	bool has_flow;
};

struct branch {
	u64 target, address;
};

struct branches {
	bool is_listed;
	VEC(struct branch) all; /* by target; on x86-64, some are not instructions at all */
};

static struct function_info *function_at(struct object *object, u64 address)
{
	struct body *body = body_at(object, address);
	const struct object_symbol *symbol = body ? NULL : object_symbol_at(object, address);

	if (!body && !symbol)
		return NULL;

	struct function_info model = { object, body ? body->function->entry : symbol->address, body,
				       NULL, false };
	void **known = map_put_number(object_map(object, "function info"), model.entry);

	*known = *known ?: arena_copy(object_arena(object), &model, sizeof(model));
	return *known;
}

static const struct flow *flow_of(struct function_info *function)
{
	const struct object_symbol *symbol = object_symbol_at(function->object, function->entry);

	if (function->body)
		return body_flow(function->body);
	if (!function->has_flow) {
		struct range range = { symbol->address, symbol->address + symbol->size };

		function->flow = flow_decode(function->object, &(struct ranges){ &range, 1, 1 },
					     object_arena(function->object));
		function->has_flow = true;
	}
	return function->flow;
}

static void add_branches(struct object *object, const struct object_section *code,
			 struct branches *branches)
{
	bool is_x86 = object_machine(object) == EM_X86_64;

	for (u64 at = 0; at + is_x86 + sizeof(s32) <= code->size; at += is_x86 ? 1 : sizeof(s32)) {
		struct branch branch = { .address = code->address + at };
		s32 word;

		memcpy(&word, code->bytes + at + is_x86, sizeof(word));
		if (is_x86 && (code->bytes[at] == X86_CALL || code->bytes[at] == X86_JUMP))
			branch.target = branch.address + X86_CALL_SIZE + word;
		else if (!is_x86 && (word & AARCH64_BRANCH_MASK) == AARCH64_BRANCH)
			branch.target = branch.address + ((s32)((u32)word << 6) >> 4);
		else
			continue;
		vec_push_in(object_arena(object), &branches->all, branch);
	}
}

static int compare_branches(const void *a, const void *b)
{
	const struct branch *left = a, *right = b;

	return compare_u64(left->target, right->target) ?:
							  compare_u64(left->address, right->address);
}

/* Decoding every function would be slow, so this looks for the bytes of a branch. */
static const struct branches *find_branches(struct object *object, u64 address)
{
	struct branches *branches = object_data(object, "branches", sizeof(*branches), NULL);
	const struct object_section *code =
		object_section(object, ".text") ?: object_section_at(object, address);

	if (!branches->is_listed && code && code->bytes) {
		add_branches(object, code, branches);
		vec_sort(&branches->all, compare_branches);
	}
	branches->is_listed = true;
	return branches;
}

/* A direct call of a function, or a jump to it from another. */
struct call {
	struct function_info *caller;
	size_t index; /* in the caller's flow */
};

struct calls {
	struct call items[CALLER_LIMIT];
	size_t count;
};

static void add_call(const struct function_info *callee, u64 address, struct calls *calls)
{
	struct function_info *caller =
		calls->count < CALLER_LIMIT ? function_at(callee->object, address) : NULL;
	const struct flow *flow = caller ? flow_of(caller) : NULL;
	ssize_t index = flow ? flow_find(flow, address) : -1;

	if (index >= 0 && flow->instructions.items[index].target == callee->entry &&
	    (caller != callee || flow->instructions.items[index].kind == INSTRUCTION_CALL))
		calls->items[calls->count++] = (struct call){ caller, index };
}

static void find_calls(const struct function_info *callee, struct calls *calls)
{
	struct object *object = callee->object;
	const struct branches *branches = find_branches(object, callee->entry);
	size_t at = vec_partition_point(branch, &branches->all, branch->target < callee->entry);
	size_t available;

	calls->count = 0;
	for (; at < branches->all.count && branches->all.items[at].target == callee->entry; at++)
		add_call(callee, branches->all.items[at].address, calls);
	for (s64 distance = -X86_SHORT_REACH;
	     object_machine(object) == EM_X86_64 && distance < X86_SHORT_REACH; distance++) {
		const u8 *code = object_bytes(object, callee->entry + distance, &available);

		if (code && available > 1 && code[0] == X86_SHORT_JUMP &&
		    distance + 2 + (s8)code[1] == 0)
			add_call(callee, callee->entry + distance, calls);
	}
}

/* What may become of the value in a register. */
enum fate {
	FATE_READ = 1,
	FATE_RETURNED = 2,
	FATE_PASSED = 4, /* to another function, which may or may not take it as an argument */
};

static unsigned use_of(struct object *object, const struct instruction *instruction,
		       unsigned number)
{
	size_t available;
	const u8 *code = object_bytes(object, instruction->address, &available);

	return decode_register_use((int)object_machine(object), code, available, number);
}

static bool is_return(struct object *object, const struct instruction *instruction)
{
	/* A kernel returns by a jump to a thunk, which in a module has yet to be linked. */
	const struct object_symbol *thunk = object_kind(object) == OBJECT_KERNEL ?
						    object_symbol(object, "__x86_return_thunk") :
						    NULL;

	return instruction->kind == INSTRUCTION_RETURN ||
	       (instruction->kind == INSTRUCTION_JUMP && thunk &&
		instruction->target == thunk->address);
}

static bool leaves(const struct flow *flow, const struct instruction *instruction)
{
	return instruction_is_call(instruction->kind) ||
	       instruction->kind == INSTRUCTION_INDIRECT_JUMP ||
	       (instruction_has_target(instruction->kind) &&
		flow_find(flow, instruction->target) < 0);
}

static unsigned fate_from(struct function_info *function, size_t from, unsigned number,
			  unsigned depth);

static bool reads_register(struct function_info *function, unsigned number, unsigned depth)
{
	const struct flow *flow = function && depth < CHAIN_LIMIT ? flow_of(function) : NULL;

	return flow &&
	       fate_from(function, flow_find(flow, function->entry), number, depth) & FATE_READ;
}

/*
 * Whether the callee reads the register. A variadic function saves every argument register, whether
 * it was passed or not, so only the first argument and the result's address count.
 */
static bool is_argument_read(struct object *object, const struct instruction *call, unsigned number,
			     unsigned depth)
{
	const struct machine *machine = machine_find(object_machine(object));
	struct function_info *callee =
		instruction_has_target(call->kind) ? function_at(object, call->target) : NULL;

	return callee && callee->entry == call->target &&
	       (number == machine->arguments[0] || number == machine->result_address) &&
	       reads_register(callee, number, depth + 1);
}

/* Follows every path from instruction number @from until the register is used. */
static unsigned fate_from(struct function_info *function, size_t from, unsigned number,
			  unsigned depth)
{
	const struct flow *flow = flow_of(function);
	AUTO_FREE bool *seen = xcalloc(flow->instructions.count, sizeof(*seen));
	AUTO_VEC VEC(size_t) pending = {};
	unsigned fate = 0;

	vec_push(&pending, from);
	while (pending.count) {
		size_t at = pending.items[--pending.count];

		if (at >= flow->instructions.count || seen[at])
			continue;
		seen[at] = true;

		const struct instruction *instruction = &flow->instructions.items[at];
		unsigned use = use_of(function->object, instruction, number);

		if (use) {
			fate |= use & REGISTER_READ ? FATE_READ : 0;
		} else if (is_return(function->object, instruction)) {
			fate |= FATE_RETURNED;
		} else if (leaves(flow, instruction) &&
			   instruction->kind != INSTRUCTION_CONDITIONAL) {
			fate |= is_argument_read(function->object, instruction, number, depth) ?
					FATE_READ :
					FATE_PASSED;
		} else {
			if (instruction_has_target(instruction->kind))
				vec_push(&pending, (size_t)flow_find(flow, instruction->target));
			if (flow_continues(flow, instruction))
				vec_push(&pending, at + 1);
		}
	}
	return fate;
}

/* If a clone never writes the register, GCC may keep a caller's own value there across the call. */
static bool changes_register(struct function_info *function, unsigned number)
{
	const struct flow *flow = flow_of(function);

	vec_for_each(instruction, &flow->instructions)
		if ((leaves(flow, instruction) && !is_return(function->object, instruction)) ||
		    use_of(function->object, instruction, number) & REGISTER_WRITTEN)
			return true;
	return false;
}

/* Whether some instruction sets the register for no other use than to be returned. */
static bool sets_result(struct function_info *function, unsigned number)
{
	const struct flow *flow = flow_of(function);

	for (size_t i = 0; i < flow->instructions.count; i++) {
		const struct instruction *instruction = &flow->instructions.items[i];

		if (use_of(function->object, instruction, number) == REGISTER_WRITTEN &&
		    fate_from(function, i + 1, number, 0) == FATE_RETURNED)
			return true;
	}
	return false;
}

bool clone_is_named(const char *symbol)
{
	const char *additions = symbol + symbol_stem_length(symbol);

	return strstr(additions, ".isra") || strstr(additions, ".constprop") ||
	       strstr(additions, ".part.");
}

static bool is_optimised_by_llvm(const struct function_info *function)
{
	const struct object_section *compilers = object_section(function->object, ".comment");
	const struct body *body = function->body;

	if (!body)
		return compilers && compilers->bytes &&
		       !go_function_at(function->object, function->entry) &&
		       (memmem(compilers->bytes, compilers->size, "clang", strlen("clang")) ||
			memmem(compilers->bytes, compilers->size, "rustc", strlen("rustc")));

	Dwarf_Die die = body->function->die;

	/* clang lists calls only in code that it optimises. rustc need not. */
	return !body->unit->is_from_gcc && body->unit->language != LANGUAGE_GO &&
	       body->unit->language != LANGUAGE_ASSEMBLY &&
	       (die_flag(&die, DW_AT_call_all_calls) || die_flag(&die, DW_AT_GNU_all_call_sites) ||
		(body->unit->language == LANGUAGE_OTHER &&
		 (body->is_optimised ||
		  !variables_await_prologue(
			  &(struct code_site){ .object = body->object, .body = function->body }))));
}

static enum clone_kind kind_of(const struct function_info *function)
{
	const struct object_symbol *symbol = object_symbol_at(function->object, function->entry);
	struct calls calls;

	if (function->body ? function->body->is_clone : clone_is_named(symbol->name))
		return CLONE_CERTAIN;
	if (!is_optimised_by_llvm(function))
		return CLONE_NONE;
	/* One that is called only through pointers, or from other objects, has to stay as it is. */
	find_calls(function, &calls);
	if (!calls.count)
		return CLONE_NONE;
	return symbol && (symbol->is_global || symbol->is_weak) ? CLONE_EXPORTED : CLONE_POSSIBLE;
}

enum clone_kind clone_kind_at(struct object *object, u64 address)
{
	const struct function_info *function = function_at(object, address);

	return function ? kind_of(function) : CLONE_NONE;
}

/* Whether its DWARF says that a function has a result in the register. */
static bool returns_in(const struct function_info *function, unsigned number)
{
	struct object *object = function->object;
	Dwarf_Die die = function->body->function->die;
	struct location location = convention_result(&(struct convention){
		.machine = machine_find(object_machine(object)),
		.prototype = dwarf_type(object, &die),
		.language = function->body->unit->language,
		.arena = object_arena(object),
	});

	vec_for_each(piece, &location.pieces)
		if (piece->term && !piece->is_in_memory && piece->term->number == number)
			return true;
	return false;
}

static bool is_result_used(struct function_info *function, unsigned number, unsigned depth)
{
	struct calls calls;
	bool is_passed = false;

	if (function->body && kind_of(function) < CLONE_POSSIBLE)
		return true;
	if (depth == CHAIN_LIMIT || !flow_of(function) || !changes_register(function, number))
		return false;
	find_calls(function, &calls);
	for (const struct call *call = calls.items; call < calls.items + calls.count; call++) {
		struct function_info *caller = call->caller;
		bool is_jump =
			flow_of(caller)->instructions.items[call->index].kind != INSTRUCTION_CALL;
		unsigned fate =
			is_jump ? FATE_RETURNED : fate_from(caller, call->index + 1, number, 0);

		if (fate & FATE_READ)
			return true;
		if (fate & FATE_RETURNED && caller != function &&
		    (!caller->body || returns_in(caller, number)) &&
		    is_result_used(caller, number, depth + 1))
			return true;
		/* On aarch64 a result is already where the next call takes its argument. */
		is_passed |= fate & FATE_PASSED && object_machine(function->object) == EM_AARCH64;
	}
	/* There LLVM uses x8 and above for scratch, so it sets x0 only for a result. */
	return is_passed && is_optimised_by_llvm(function) && sets_result(function, number);
}

bool clone_keeps_result(struct object *object, u64 address, unsigned number)
{
	struct function_info *function = function_at(object, address);

	return !function || kind_of(function) < CLONE_POSSIBLE ||
	       is_result_used(function, number, 0);
}

bool clone_reads_register(struct object *object, u64 address, unsigned number)
{
	return reads_register(function_at(object, address), number, 0);
}

/* Finds the offset of an x86-64 instruction's stack operand from the canonical frame address. */
static bool find_stack_operand(struct body *body, const struct instruction *instruction,
			       s64 *offset)
{
	const struct machine *machine = machine_find(EM_X86_64);
	char text[INSTRUCTION_TEXT_SIZE];
	size_t available;
	const u8 *code = object_bytes(body->object, instruction->address, &available);
	u64 base;

	decode_text(EM_X86_64, code, available, instruction->address, text);

	const char *at = strstr(text, "(%rsp") ?: strstr(text, "(%rbp");
	const struct code_site site = { .object = body->object,
					.moment = MOMENT_INSIDE,
					.values_address = instruction->address };

	if (!at || !term_is_register_offset(location_frame_address(&site), &base, offset) ||
	    !starts_with(at + strlen("(%"), machine->registers[base].name))
		return false;
	while (at > text && !strchr(" ,*", at[-1]))
		at--;
	*offset = strtoll(at, NULL, 0) - *offset;
	return true;
}

bool clone_ignores_stack(struct body *body, s64 start, u64 size)
{
	const struct flow *flow = body_flow(body);
	s64 offset;

	if (object_machine(body->object) != EM_X86_64 || !flow ||
	    !is_optimised_by_llvm(function_at(body->object, body->function->entry)) ||
	    clone_kind_at(body->object, body->function->entry) == CLONE_NONE)
		return false;
	vec_for_each(instruction, &flow->instructions)
		if (find_stack_operand(body, instruction, &offset) && (u64)(offset - start) < size)
			return false;
	return true;
}
