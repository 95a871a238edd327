/* Finding, adding and removing the entry that holds one element of an array. */
#include "sema/lower.h"

enum {
	/* Instructions of an event's handler, past which its size matters more than its speed. */
	SHORTCUTS_WITHIN = 400,
};

u32 pass_keys(struct lowering *lowering, const struct value *keys, u32 count)
{
	u32 given = 0;

	for (u32 i = 0; i < count; i++) {
		if (keys[i].operand.kind != IR_NOTHING) {
			ir_store(&lowering->builder, IR_FRAME_FIELD(keys), i * sizeof(u64),
				 keys[i].operand);
			given |= 1U << i;
		}
	}
	return given;
}

/* What rt_table_hash() would give, with no loop over the keys. */
static struct operand hash_keys(struct ir_builder *builder, const struct table *layout,
				const struct value *keys)
{
	struct operand hash = ir_constant(0);

	for (u32 i = 0; i < layout->key_count; i++)
		hash = ir_routine(builder,
				  layout->string_keys >> i & 1 ? RT_string_hash : RT_number_hash,
				  keys[i].operand, hash);
	return hash;
}

static void jump_unless_keys_match(struct ir_builder *builder, const struct table *layout,
				   struct operand entry, const struct value *keys,
				   struct ir_block *target)
{
	for (u32 i = 0; i < layout->key_count; i++) {
		s64 offset = layout->key_offsets[i];

		if (layout->string_keys >> i & 1)
			ir_jump_if(builder, IR_EQUAL,
				   ir_routine(builder, RT_string_equal,
					      ir_offset(builder, entry, offset), keys[i].operand),
				   ir_constant(0), target);
		else
			ir_jump_if(builder, IR_NOT_EQUAL, ir_load(builder, entry, offset),
				   keys[i].operand, target);
	}
}

/*
 * Calls @routine, which looks the keys up in @table. A key that is there is nearly always the first
 * of its bucket, so an event's handler tries that entry itself, knowing the types of the keys.
 */
static struct operand look_up(struct lowering *lowering, enum routine_id routine,
			      const struct table *layout, struct operand table,
			      const struct value *keys)
{
	struct ir_builder *builder = &lowering->builder;

	if (lowering->access.site->trigger != TRIGGER_KERNEL ||
	    builder->written > SHORTCUTS_WITHIN) {
		pass_keys(lowering, keys, layout->key_count);
		return ir_routine(builder, routine, table,
				  ir_routine(builder, RT_table_hash, table));
	}

	struct ir_block *search = ir_block(builder), *done = ir_block(builder);
	struct operand hash = hash_keys(builder, layout, keys), entry = ir_register(builder);

	ir_move(builder, entry, ir_routine(builder, RT_table_first, table, hash));
	ir_jump_if(builder, IR_EQUAL, entry, ir_constant(0),
		   routine == RT_table_find ? done : search);
	jump_unless_keys_match(builder, layout, entry, keys, search);
	ir_jump(builder, done);
	ir_place(builder, search);
	pass_keys(lowering, keys, layout->key_count);
	ir_move(builder, entry, ir_routine(builder, routine, table, hash));
	ir_place(builder, done);
	return entry;
}

/* Once events have stopped, such an array is an ordinary one. */
static bool uses_thread_table(const struct lowering *lowering, const struct variable *array)
{
	return lowering->unit->executor->is_concurrent && array->storage.class == CLASS_THREAD;
}

struct operand find_entry(struct lowering *lowering, const struct variable *array,
			  struct operand table, const struct value *keys)
{
	return look_up(lowering,
		       uses_thread_table(lowering, array) ? RT_thread_table_find : RT_table_find,
		       &array->table, table, keys);
}

struct operand put_entry(struct lowering *lowering, const struct variable *array,
			 struct operand table, const struct value *keys)
{
	if (writes_delta(lowering, array))
		return look_up(lowering, RT_table_put_delta, &array->delta_table, table, keys);
	return look_up(lowering,
		       uses_thread_table(lowering, array) ? RT_thread_table_put : RT_table_put,
		       &array->table, table, keys);
}

void remove_entry(struct lowering *lowering, const struct variable *array, struct operand table,
		  struct operand entry)
{
	ir_routine(&lowering->builder,
		   uses_thread_table(lowering, array) ? RT_thread_table_remove : RT_table_remove,
		   table, entry);
}
