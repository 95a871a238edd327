/* Evaluates DWARF expressions symbolically, with terms in place of numbers. */
#include "debuginfo/variable/location.h"

#include "arch/registers.h"
#include "debuginfo/elf/go_table.h"

enum {
	X86_FIRST_VECTOR = 17, /* as DWARF numbers them */
	AARCH64_FIRST_VECTOR = 64,
	STACK_LIMIT = 32,
	STEP_LIMIT = 1024,
	WORD_BITS = 64
};

/* DWARF 5 types its stack. The generic type has 8 bytes, and is signed but for DW_OP_mod. */
struct stack_value {
	const struct term *term;
	u8 size;
	bool is_unsigned;
};

/* The state of one path through the expression for one piece. */
struct stack {
	struct stack_value values[STACK_LIMIT];
	unsigned count;
	bool is_value; /* the top is the object, not its address */
	bool failed;
};

struct evaluator {
	const struct code_site *site;
	const struct machine *machine;
	struct arena *arena;
	Dwarf_Attribute *attribute; /* NULL in a frame rule */
	bool is_frame_base;
	bool met_vector_register;
	bool reads_vectors;
	unsigned steps;
};

static const struct term *evaluate_address(struct evaluator *self, const Dwarf_Op *operations,
					   size_t count);

static const struct term *constant(const struct evaluator *self, u64 number)
{
	return term_leaf(self->arena, TERM_CONSTANT, number);
}

static const struct term *binary(const struct evaluator *self, enum ir_opcode opcode,
				 const struct term *a, const struct term *b)
{
	return term_binary(self->arena, opcode, a, b);
}

static void push_typed(const struct evaluator *self, struct stack *stack, struct stack_value value)
{
	if (value.size < sizeof(u64)) {
		const struct term *spare = constant(self, WORD_BITS - 8 * value.size);

		value.term = binary(self, value.is_unsigned ? IR_SHIFT_RIGHT : IR_SHIFT_SIGNED,
				    binary(self, IR_SHIFT_LEFT, value.term, spare), spare);
	}
	stack->failed |= !value.term || stack->count == STACK_LIMIT;
	if (!stack->failed)
		stack->values[stack->count++] = value;
}

static void push(const struct evaluator *self, struct stack *stack, const struct term *term)
{
	push_typed(self, stack, (struct stack_value){ term, sizeof(u64), false });
}

static struct stack_value pop(struct stack *stack)
{
	stack->failed |= !stack->count;
	return stack->failed ? (struct stack_value){ .size = sizeof(u64) } :
			       stack->values[--stack->count];
}

static const struct term *read_register(struct evaluator *self, u64 number)
{
	if (number >= self->machine->general_count) {
		self->met_vector_register = true;
		return NULL;
	}
	const struct term *term = term_leaf(self->arena, TERM_REGISTER, number);

	if (number == self->machine->sp && self->site->moment == MOMENT_CALLING)
		return term_offset(self->arena, term, -(s64)self->machine->return_address_size);
	return term;
}

static struct evaluator begin(const struct code_site *site, Dwarf_Attribute *attribute)
{
	return (struct evaluator){ .site = site,
				   .machine = object_registers(site->object),
				   .arena = object_arena(site->object),
				   .attribute = attribute };
}

/* Stripping a Go program removes its frame rules, but its function table has the frame sizes. */
static const struct term *go_frame_address(struct evaluator *self)
{
	u64 address = self->site->values_address;
	const struct go_function *function = go_function_at(self->site->object, address);
	s32 size;

	if (!function || function->switches_stack ||
	    !go_frame_size_at(self->site->object, function, address, &size))
		return NULL;
	return term_offset(self->arena, read_register(self, self->machine->sp),
			   (s64)size + self->machine->return_address_size);
}

const struct term *location_frame_address(const struct code_site *site)
{
	struct evaluator self = begin(site, NULL);
	Dwarf_Op *rule;
	size_t count;

	if (!self.machine)
		return NULL;
	if (site->moment != MOMENT_INSIDE)
		return term_offset(
			self.arena, read_register(&self, self.machine->sp),
			site->moment == MOMENT_RETURNED ? 0 : self.machine->return_address_size);

	AUTO_FREE Dwarf_Frame *frame = object_frame(site->object, site->values_address);

	if (!frame || dwarf_frame_cfa(frame, &rule, &count))
		return go_frame_address(&self);
	return evaluate_address(&self, rule, count);
}

Dwarf_Attribute *location_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute)
{
	if (!dwarf_attr(die, name, attribute))
		return NULL;
	/*
	 * Go writes an expression as a block, which libdw refuses from DWARF 4 on. A short one has
	 * the same bytes in the proper form.
	 */
	if (attribute->form == DW_FORM_block1 && *attribute->valp <= INT8_MAX)
		attribute->form = DW_FORM_exprloc;
	return attribute;
}

static const struct term *frame_base(const struct evaluator *outer)
{
	const struct code_site *site = outer->site;
	Dwarf_Attribute attribute;
	struct evaluator self = begin(site, &attribute);
	Dwarf_Op *operations;
	size_t count;

	if (!site->body || !outer->attribute || outer->is_frame_base)
		return NULL;
	Dwarf_Die function = site->body->function->die;

	if (!location_attribute(&function, DW_AT_frame_base, &attribute) ||
	    dwarf_getlocation_addr(&attribute, site->values_address, &operations, &count, 1) != 1 ||
	    !count)
		return NULL;
	/* A register is the frame base only once the prologue has set it up. */
	if (site->moment != MOMENT_INSIDE && operations->atom != DW_OP_call_frame_cfa)
		return NULL;
	self.is_frame_base = true;
	return evaluate_address(&self, operations, count);
}

static bool names_register(const Dwarf_Op *operation, u64 *number)
{
	bool is_short = operation->atom >= DW_OP_reg0 && operation->atom <= DW_OP_reg31;

	*number = is_short ? (u64)(operation->atom - DW_OP_reg0) : operation->number;
	return is_short || operation->atom == DW_OP_regx;
}

static const struct term *entry_value(struct evaluator *self, const Dwarf_Op *operation)
{
	Dwarf_Attribute block;
	Dwarf_Op *inner;
	size_t count;
	u64 number;

	if (dwarf_getlocation_attr(self->attribute, operation, &block) ||
	    dwarf_getlocation(&block, &inner, &count) || count != 1 ||
	    !names_register(inner, &number))
		return NULL;
	const struct term *now = read_register(self, number);

	return now && self->site->moment == MOMENT_INSIDE ?
		       term_leaf(self->arena, TERM_ENTRY_REGISTER, number) :
		       now;
}

static const struct term *indexed(const struct evaluator *self, const Dwarf_Op *operation,
				  enum term_kind kind)
{
	Dwarf_Attribute entry;
	Dwarf_Addr value;

	if (dwarf_getlocation_attr(self->attribute, operation, &entry) ||
	    (kind == TERM_ADDRESS ? dwarf_formaddr(&entry, &value) :
				    dwarf_formudata(&entry, &value)))
		return NULL;
	return term_leaf(self->arena, kind, value);
}

/* Pushes @term as the base type that @operation names, which must be an integer that fits. */
static void push_converted(const struct evaluator *self, struct stack *stack,
			   const Dwarf_Op *operation, const struct term *term)
{
	bool is_conversion =
		operation->atom == DW_OP_convert || operation->atom == DW_OP_GNU_convert;
	Dwarf_Die type;

	if (is_conversion && !operation->number) {
		push(self, stack, term);
	} else if (dwarf_getlocation_die(self->attribute, operation, &type)) {
		stack->failed = true;
	} else {
		u64 size = die_number(&type, DW_AT_byte_size, 0);
		u64 encoding = die_number(&type, DW_AT_encoding, 0);
		bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char;
		bool fits = size && size <= sizeof(u64) &&
			    (is_unsigned || encoding == DW_ATE_signed ||
			     encoding == DW_ATE_signed_char);

		push_typed(self, stack,
			   (struct stack_value){ fits ? term : NULL, fits ? size : sizeof(u64),
						 is_unsigned });
	}
}

/* The operations that only push. Returns whether @operation is one. */
static bool run_leaf(struct evaluator *self, struct stack *stack, const Dwarf_Op *operation)
{
	u8 atom = operation->atom;
	const struct term *term;
	u64 number;

	if (names_register(operation, &number)) {
		term = read_register(self, number);
		stack->is_value = true;
	} else if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) {
		term = constant(self, atom - DW_OP_lit0);
	} else if (atom >= DW_OP_const1u && atom <= DW_OP_consts) {
		term = constant(self, operation->number);
	} else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
		term = term_offset(self->arena, read_register(self, atom - DW_OP_breg0),
				   (s64)operation->number);
	} else if (atom == DW_OP_bregx) {
		term = term_offset(self->arena, read_register(self, operation->number),
				   (s64)operation->number2);
	} else if (atom == DW_OP_fbreg) {
		term = term_offset(self->arena, frame_base(self), (s64)operation->number);
	} else if (atom == DW_OP_call_frame_cfa) {
		term = self->attribute ? location_frame_address(self->site) : NULL;
	} else if (atom == DW_OP_addr) {
		term = term_leaf(self->arena, TERM_ADDRESS, operation->number);
	} else if (atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index) {
		term = indexed(self, operation, TERM_ADDRESS);
	} else if (atom == DW_OP_constx || atom == DW_OP_GNU_const_index) {
		term = indexed(self, operation, TERM_CONSTANT);
	} else if (atom == DW_OP_entry_value || atom == DW_OP_GNU_entry_value) {
		term = entry_value(self, operation);
	} else {
		return false;
	}
	push(self, stack, term);
	return true;
}

static const struct term *negate(const struct evaluator *self, const struct term *term)
{
	return binary(self, IR_SUBTRACT, constant(self, 0), term);
}

/* @term, negated if @sign is negative. */
static const struct term *with_sign(const struct evaluator *self, const struct term *term,
				    const struct term *sign)
{
	return term_choice(self->arena, binary(self, IR_LESS, sign, constant(self, 0)),
			   negate(self, term), term);
}

static const struct term *divide(const struct evaluator *self, enum ir_opcode opcode,
				 struct stack_value a, struct stack_value b)
{
	if (a.is_unsigned || (opcode == IR_REMAINDER && a.size == sizeof(u64)))
		return binary(self, opcode, a.term, b.term);
	return with_sign(self,
			 binary(self, opcode, with_sign(self, a.term, a.term),
				with_sign(self, b.term, b.term)),
			 opcode == IR_DIVIDE ? binary(self, IR_XOR, a.term, b.term) : a.term);
}

static const struct binary_operation {
	u8 atom;
	enum ir_opcode opcode, unsigned_opcode;
	bool is_swapped;
} binary_operations[] = {
	{ DW_OP_plus, IR_ADD, IR_ADD, false },
	{ DW_OP_minus, IR_SUBTRACT, IR_SUBTRACT, false },
	{ DW_OP_mul, IR_MULTIPLY, IR_MULTIPLY, false },
	{ DW_OP_div, IR_DIVIDE, IR_DIVIDE, false },
	{ DW_OP_mod, IR_REMAINDER, IR_REMAINDER, false },
	{ DW_OP_and, IR_AND, IR_AND, false },
	{ DW_OP_or, IR_OR, IR_OR, false },
	{ DW_OP_xor, IR_XOR, IR_XOR, false },
	{ DW_OP_shl, IR_SHIFT_LEFT, IR_SHIFT_LEFT, false },
	{ DW_OP_shr, IR_SHIFT_RIGHT, IR_SHIFT_RIGHT, false },
	{ DW_OP_shra, IR_SHIFT_SIGNED, IR_SHIFT_SIGNED, false },
	{ DW_OP_eq, IR_EQUAL, IR_EQUAL, false },
	{ DW_OP_ne, IR_NOT_EQUAL, IR_NOT_EQUAL, false },
	{ DW_OP_lt, IR_LESS, IR_BELOW, false },
	{ DW_OP_le, IR_LESS_EQUAL, IR_BELOW_EQUAL, false },
	{ DW_OP_gt, IR_LESS, IR_BELOW, true },
	{ DW_OP_ge, IR_LESS_EQUAL, IR_BELOW_EQUAL, true },
};

static bool run_binary(const struct evaluator *self, struct stack *stack, u8 atom)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary_operations); i++) {
		const struct binary_operation *operation = &binary_operations[i];

		if (operation->atom != atom)
			continue;
		struct stack_value b = pop(stack), a = pop(stack);
		enum ir_opcode opcode =
			a.is_unsigned ? operation->unsigned_opcode : operation->opcode;

		if (opcode == IR_DIVIDE || opcode == IR_REMAINDER)
			a.term = divide(self, opcode, a, b);
		else if (operation->is_swapped)
			a.term = binary(self, opcode, b.term, a.term);
		else
			a.term = binary(self, opcode, a.term, b.term);
		if (opcode >= IR_EQUAL)
			push(self, stack, a.term);
		else
			push_typed(self, stack, a);
		return true;
	}
	return false;
}

/* Moves the value that is @depth below the top to the top, or copies it there. */
static void bring_up(struct stack *stack, u64 depth, bool copies)
{
	stack->failed |= depth >= stack->count || stack->count == STACK_LIMIT;
	if (stack->failed)
		return;
	struct stack_value *from = &stack->values[stack->count - 1 - depth], value = *from;

	if (copies)
		stack->count++;
	else
		memmove(from, from + 1, depth * sizeof(*from));
	stack->values[stack->count - 1] = value;
}

static bool run_shuffle(struct stack *stack, const Dwarf_Op *operation)
{
	switch (operation->atom) {
	case DW_OP_dup:
		bring_up(stack, 0, true);
		return true;
	case DW_OP_over:
		bring_up(stack, 1, true);
		return true;
	case DW_OP_pick:
		bring_up(stack, operation->number, true);
		return true;
	case DW_OP_swap:
		bring_up(stack, 1, false);
		return true;
	case DW_OP_rot:
		bring_up(stack, 2, false);
		bring_up(stack, 2, false);
		return true;
	case DW_OP_drop:
		pop(stack);
		return true;
	case DW_OP_stack_value:
		stack->is_value = true;
		return true;
	default:
		return operation->atom == DW_OP_nop;
	}
}

/* Everything else takes one value, or is unknown here: implicit pointers, calls, parameter_ref. */
static void run_unary(struct evaluator *self, struct stack *stack, const Dwarf_Op *operation)
{
	if (operation->atom == DW_OP_regval_type || operation->atom == DW_OP_GNU_regval_type) {
		push_converted(self, stack, operation, read_register(self, operation->number));
		return;
	}
	struct stack_value top = pop(stack);

	switch (operation->atom) {
	case DW_OP_convert:
	case DW_OP_GNU_convert:
		push_converted(self, stack, operation, top.term);
		return;
	case DW_OP_deref_type:
	case DW_OP_GNU_deref_type:
		push_converted(self, stack, operation,
			       term_read(self->arena, top.term, operation->number));
		return;
	case DW_OP_deref:
		push(self, stack, term_read(self->arena, top.term, sizeof(u64)));
		return;
	case DW_OP_deref_size:
		push(self, stack, term_read(self->arena, top.term, operation->number));
		return;
	case DW_OP_plus_uconst:
		top.term = term_offset(self->arena, top.term, (s64)operation->number);
		break;
	case DW_OP_neg:
		top.term = negate(self, top.term);
		break;
	case DW_OP_abs:
		top.term = with_sign(self, top.term, top.term);
		break;
	case DW_OP_not:
		top.term = binary(self, IR_XOR, top.term, constant(self, UINT64_MAX));
		break;
	case DW_OP_form_tls_address:
	case DW_OP_GNU_push_tls_address:
		top.term = top.term && !top.term->a ?
				   term_leaf(self->arena, TERM_THREAD_LOCAL, top.term->number) :
				   NULL;
		break;
	default:
		top.term = NULL;
	}
	push_typed(self, stack, top);
}

/* The operation that a branch leads to, or @end. Branches that go backwards give NULL. */
static const Dwarf_Op *branch_target(const Dwarf_Op *branch, const Dwarf_Op *end)
{
	const u64 branch_size = 3;
	u64 offset = branch->offset + branch_size + (s16)branch->number;

	if ((s16)branch->number < 0)
		return NULL;
	while (branch < end && branch->offset < offset)
		branch++;
	return branch;
}

/* Runs to @end, and gives the top of the stack. A branch runs both of its ways to the end. */
static const struct term *run(struct evaluator *self, struct stack *stack, const Dwarf_Op *at,
			      const Dwarf_Op *end)
{
	while (at && at < end && !stack->failed && ++self->steps < STEP_LIMIT) {
		if (at->atom == DW_OP_skip) {
			at = branch_target(at, end);
			continue;
		}
		if (at->atom == DW_OP_bra) {
			const struct term *condition = pop(stack).term;
			struct stack other = *stack;
			const struct term *taken = run(self, &other, branch_target(at, end), end);

			return term_choice(self->arena, condition, taken,
					   run(self, stack, at + 1, end));
		}
		if (!run_leaf(self, stack, at) && !run_binary(self, stack, at->atom) &&
		    !run_shuffle(stack, at))
			run_unary(self, stack, at);
		at++;
	}
	return at == end ? pop(stack).term : NULL;
}

static const struct term *evaluate_address(struct evaluator *self, const Dwarf_Op *operations,
					   size_t count)
{
	struct stack stack = {};

	return run(self, &stack, operations, operations + count);
}

struct location location_whole(struct arena *arena, const struct term *term, bool is_in_memory)
{
	struct location location = {};

	vec_push_in(arena, &location.pieces, (struct location_piece){ term, is_in_memory, 0 });
	return location;
}

void location_add(struct location *location, struct object *object, const struct term *term,
		  bool is_in_memory, u32 bit_size)
{
	vec_push_in(object_arena(object), &location->pieces,
		    (struct location_piece){ term, is_in_memory, bit_size });
}

bool location_exists(const struct location *location)
{
	vec_for_each(piece, &location->pieces) {
		if (piece->term)
			return true;
	}
	return false;
}

/* Adds exactly @bit_size bits, of which those beyond @block are missing. */
static void add_bytes(struct location *location, struct object *object, const Dwarf_Block *block,
		      u64 bit_size)
{
	for (u64 at = 0; bit_size && at < block->length; at += sizeof(u64)) {
		u64 word = 0, bits = MIN(bit_size, 8 * MIN(block->length - at, sizeof(word)));

		memcpy(&word, block->data + at, (bits + 7) / 8);
		location_add(location, object, term_leaf(object_arena(object), TERM_CONSTANT, word),
			     false, bits);
		bit_size -= bits;
	}
	if (bit_size)
		location_add(location, object, NULL, false, bit_size);
}

struct location location_of_constant(struct object *object, Dwarf_Attribute *attribute)
{
	struct location location = {};
	Dwarf_Block block;
	Dwarf_Word number;

	if (dwarf_formudata(attribute, &number) == 0)
		location_add(&location, object,
			     term_leaf(object_arena(object), TERM_CONSTANT, number), false, 0);
	else if (dwarf_formblock(attribute, &block) == 0)
		add_bytes(&location, object, &block, 8 * block.length);
	return location;
}

static const struct term *vector_named_by(const struct evaluator *self, const Dwarf_Op *operation)
{
	bool is_x86 = self->machine->elf == EM_X86_64;
	u64 first = is_x86 ? X86_FIRST_VECTOR : AARCH64_FIRST_VECTOR, number;

	if (!names_register(operation, &number) || number - first >= (is_x86 ? 16U : 32U))
		return NULL;
	return term_leaf(self->arena, TERM_VECTOR, number - first);
}

/* @piece is the operation that gives the size, or NULL for the whole. */
static void add_piece(struct evaluator *self, const Dwarf_Op *start, const Dwarf_Op *end,
		      const Dwarf_Op *piece, struct location *location)
{
	bool is_in_bits = piece && piece->atom == DW_OP_bit_piece;
	u64 bit_size = !piece ? 0 : is_in_bits ? piece->number : 8 * piece->number;
	struct object *object = self->site->object;
	struct stack stack = {};
	Dwarf_Block block;

	if (end == start + 1 && start->atom == DW_OP_implicit_value &&
	    dwarf_getlocation_implicit_value(self->attribute, start, &block) == 0) {
		add_bytes(location, object, &block, piece ? bit_size : 8 * block.length);
		return;
	}
	const struct term *term = run(self, &stack, start, end);

	if (self->reads_vectors && end == start + 1 && !term) {
		term = vector_named_by(self, start);
		stack.is_value = true;
	}

	if (is_in_bits && piece->number2)
		term = stack.is_value ?
			       binary(self, IR_SHIFT_RIGHT, term, constant(self, piece->number2)) :
			       NULL;
	if (stack.is_value && bit_size > WORD_BITS)
		term = NULL;
	if (!piece || bit_size)
		location_add(location, object, term, !stack.is_value, bit_size);
}

static struct location evaluate_pieces(struct evaluator *self, const Dwarf_Op *operations,
				       size_t count)
{
	const Dwarf_Op *start = operations, *end = operations + count;
	struct location location = {};

	for (const Dwarf_Op *at = start; at < end; at++) {
		if (at->atom == DW_OP_piece || at->atom == DW_OP_bit_piece) {
			add_piece(self, start, at, at, &location);
			start = at + 1;
		}
	}
	if (start == operations)
		add_piece(self, start, end, NULL, &location);
	return location;
}

struct location location_evaluate(const struct code_site *site, Dwarf_Attribute *attribute,
				  const Dwarf_Op *operations, size_t count)
{
	struct evaluator self = begin(site, attribute);

	if (!self.machine || !count)
		return (struct location){};

	struct location location = evaluate_pieces(&self, operations, count);

	if (!location_exists(&location))
		location = (struct location){ .is_in_vector_register = self.met_vector_register };
	if (self.met_vector_register) {
		self.reads_vectors = true;

		struct location whole = evaluate_pieces(&self, operations, count);

		location.with_vectors = arena_copy(self.arena, &whole, sizeof(whole));
	}
	return location;
}
