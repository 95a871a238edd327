/* Pairs a return with its call's entry (abi/calls.h), and ensures one hit for each call. */
#include "provider/place/registers.h"
#include "sema/lower.h"

static struct operand entry_values(const struct lowering *lowering)
{
	return (struct operand){ IR_FRAME, lowering->compiler->entry_offset };
}

static struct operand call_identity(struct lowering *lowering)
{
	const struct provider *provider = lowering->access.site->provider;

	lowering->depends_on_site = true;
	return provider->call_identity ? provider->call_identity(&lowering->access) :
					 ir_constant(0);
}

/* With the return address, since a frame may have stale records of calls that exceptions ended. */
static struct operand chain_identity(struct lowering *lowering, struct operand address)
{
	struct ir_builder *builder = &lowering->builder;

	return ir_binary(builder, IR_ADD, call_identity(lowering),
			 ir_binary(builder, IR_MULTIPLY, address, ir_constant(0x1e3779b97f4a7c15)));
}

static struct operand return_address(struct lowering *lowering)
{
	return lowering->access.site->provider->return_address(&lowering->access);
}

/* The arguments by which rt_entry_save() and rt_entry_take() name one call. */
static void identify_call(struct lowering *lowering, enum pairing pairing, u64 layout,
			  struct operand *arguments)
{
	static const u64 flags[] = {
		[PAIRING_RETURN] = 0,
		[PAIRING_REQUIRED] = ENTRY_OPTIONAL,
		[PAIRING_INSIDE] = ENTRY_OPTIONAL | ENTRY_KEPT,
	};

	arguments[0] =
		ir_binary(&lowering->builder, IR_XOR, site_value(lowering, SITE_ENTRY_ID).operand,
			  ir_constant((s64)layout));
	arguments[1] = call_identity(lowering);
	arguments[2] =
		ir_constant((s64)(flags[pairing] |
				  (lowering->access.site->calls_migrate ? ENTRY_ANY_THREAD : 0)));
	arguments[3] = entry_values(lowering);
}

void begin_entry_values(struct lowering *lowering)
{
	enum pairing pairing = lowering->access.site->pairing;

	if (pairing == PAIRING_REQUIRED || pairing == PAIRING_CALLER)
		lowering_of_entry(lowering);
	if (pairing == PAIRING_CALLER)
		lowering->entry_size = sizeof(struct chained_call);
}

void save_entry(struct lowering *lowering)
{
	enum pairing pairing = lowering->access.site->pairing;
	struct lowering *entry = lowering->entry;
	struct ir_builder *builder = &entry->builder;
	struct operand call[4];

	if (pairing != PAIRING_CALLER) {
		identify_call(entry, pairing, lowering->entry_layout, call);
		ir_routine_with(builder, RT_entry_save, call);
		return;
	}

	struct operand address = return_address(entry), values = entry_values(entry);

	/* Each such site has an entry of its own, so the two have the same index. */
	ir_store(builder, values, offsetof(struct chained_call, site), entry->site_index);
	ir_store(builder, values, offsetof(struct chained_call, function),
		 registers_read(&entry->access, machine_host()->pc));
	ir_routine(builder, RT_chain_push, ir_constant(entry->number),
		   chain_identity(entry, address), address, values);
}

void take_entry(struct lowering *lowering, const struct lowering *earlier)
{
	enum pairing pairing = lowering->access.site->pairing;
	struct ir_builder *builder = &lowering->builder;
	struct operand call[5] = { [4] = ir_constant(earlier->entry_size) };

	identify_call(lowering, pairing, earlier->entry_layout, call);

	struct operand was_seen = ir_routine_with(builder, RT_entry_take, call);

	if (pairing == PAIRING_INSIDE)
		ir_store(builder, call[3], 0, was_seen);
	else
		ir_jump_if(builder, IR_EQUAL, was_seen, ir_constant(0), lowering->leave);
}

void take_chained_call(struct lowering *lowering, const struct lowering *earlier,
		       struct ir_block *again)
{
	struct ir_builder *builder = &lowering->builder;
	struct operand handler = ir_constant(lowering->number), values = entry_values(lowering);
	struct operand call = chain_identity(lowering, return_address(lowering));

	ir_jump_if(builder, IR_BELOW, ir_cookie(builder), ir_constant(CALLER_BEFORE_CALL), again);
	ir_routine(builder, RT_chain_drop, handler, call);
	ir_jump(builder, lowering->leave);

	ir_place(builder, again);
	ir_jump_if(builder, IR_EQUAL,
		   ir_routine(builder, RT_chain_pop, handler, call, values,
			      ir_constant(earlier ? earlier->entry_size : 0)),
		   ir_constant(0), lowering->leave);
	ir_store(builder, IR_FRAME_FIELD(actions), 0, ir_constant(0));
	if (lowering->targets.count > 1)
		lowering->site_index =
			ir_load(builder, values, offsetof(struct chained_call, site));
}

struct operand returned_function(struct lowering *lowering)
{
	if (lowering->access.site->pairing != PAIRING_CALLER)
		return ir_constant(0);
	return ir_load(&lowering->builder, entry_values(lowering),
		       offsetof(struct chained_call, function));
}

void ask_for_caller(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;
	struct value thread = call_function(
		lowering, find_tapset_function(lowering->compiler, FUNCTION_TID), NULL);

	ir_store(builder, IR_FRAME_FIELD(result), 0,
		 ir_routine(builder, RT_caller_ask, ir_constant(lowering->number),
			    return_address(lowering), thread.operand));
	lowering->ir.waits = true;
}

/* A repeat is saved like an entry with no values, keyed by the stack pointer. */
static void identify_repeat(struct lowering *lowering, enum site_constant site, bool of_entry,
			    struct operand *arguments)
{
	arguments[0] = ir_binary(&lowering->builder, IR_XOR, site_value(lowering, site).operand,
				 ir_constant((s64)hash_number(lowering->number, of_entry)));
	arguments[1] = registers_read(&lowering->access, machine_host()->sp);
	arguments[2] = ir_constant(ENTRY_ANY_THREAD | ENTRY_OPTIONAL);
	arguments[3] = arguments[4] = ir_constant(0);
}

void note_repeat(struct lowering *lowering, bool of_entry)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *not_taken = ir_block(builder);
	struct operand repeat[5];

	identify_repeat(lowering, SITE_ENTRY_ID, of_entry, repeat);
	ir_jump_if(builder, IR_EQUAL, site_value(lowering, SITE_IS_REPEAT).operand, ir_constant(0),
		   not_taken);
	ir_routine_with(builder, RT_entry_save, repeat);
	ir_jump(builder, lowering->leave);
	ir_place(builder, not_taken);
	ir_routine_with(builder, RT_entry_take, repeat);
}

void skip_repeat(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;
	struct operand repeat[5];

	if (!lowering->access.site->repeats.count)
		return;
	identify_repeat(lowering, SITE_OWN_ID, lowering->is_entry, repeat);
	ir_jump_if(builder, IR_NOT_EQUAL, ir_routine_with(builder, RT_entry_take, repeat),
		   ir_constant(0), lowering->leave);
}
