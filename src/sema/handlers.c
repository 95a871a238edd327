/*
 * Makes a unit's handlers. Its code is lowered on trial for each site, and sites whose code comes
 * out the same share one handler. So `syscall.*` is one program, and `$fd` is still right at each
 * site.
 */
#include "sema/lower.h"

void lowering_error(struct lowering *lowering, const struct node *node, const char *format, ...)
{
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	if (lowering->probing) {
		lowering->probe_failed = true;
		return;
	}
	if (lowering->depends_on_site && lowering->access.site->trigger == TRIGGER_KERNEL)
		text_printf(&message, "\nThe probe point is %s.", lowering->access.site->point);
	semantic_error(is_builtin(node) ? lowering->builder.span : node->span, "%s", message.bytes);
	if (is_builtin(node))
		diag_note(node->span, "in the library");
	lowering->failed = true;
}

void lowering_at(struct lowering *lowering, const struct node *node)
{
	if (!is_builtin(node))
		lowering->builder.span = node->span;
}

static struct operand constant_for_provider(struct access *access, enum site_constant constant)
{
	return site_value((struct lowering *)access, constant).operand;
}

/* Clears the transient globals and the state of matched(), where the handler uses them. */
static void clear_transients(struct lowering *lowering)
{
	struct compiler *compiler = lowering->compiler;
	AUTO_VEC struct scopes scopes = reachable_scopes(compiler, &lowering->unit->scope, 1);

	vec_for_each(scope, &scopes) {
		if ((*scope)->reads_match)
			ir_store(&lowering->builder,
				 (struct operand){ IR_FRAME, compiler->match_offset }, 0,
				 ir_constant(0));
		vec_for_each(use, &(*scope)->globals) {
			const struct storage *storage = &use->variable->storage;

			if (storage->class != CLASS_TRANSIENT)
				continue;
			for (u32 at = 0; at < MIN(storage->value_size, 2 * sizeof(u64));
			     at += sizeof(u64))
				ir_store(&lowering->builder, global_place(lowering, use->variable),
					 at, ir_constant(0));
		}
	}
}

static void begin_function(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;
	const struct unit *unit = lowering->unit;

	builder->image = &lowering->compiler->program->image;
	builder->span = unit->span;
	lowering->tested[false].arena = lowering->tested[true].arena = builder->arena;
	lowering->columns.arena = lowering->inlined.arena = builder->arena;
	lowering->access = (struct access){
		.resolver = lowering->compiler->options->resolver,
		.site = target_site(lowering, &lowering->targets.items[0]),
		.builder = builder,
		.error = &lowering->error,
		.constant = constant_for_provider,
		.at_entry = lower_at_entry,
	};
	lowering->access.is_in_process = lowering_traits(lowering).is_in_process;
	ir_begin_function(builder, lowering->is_entry ? "entry" : "probe", 0);
	vec_push_in(builder->arena, &lowering->ir.functions, builder->function);
	lowering->leave = builder->catch_block;
	identify_site(lowering);
}

static void count_trap(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;

	if (lowering_traits(lowering).is_trap && lowering->access.resolver->target)
		ir_store(builder, IR_FRAME_FIELD(traps), 0,
			 ir_offset(builder, ir_load(builder, IR_FRAME_FIELD(traps), 0), 1));
}

/* Writes what comes before the script's own statements, including the unit's filter. */
static void begin_statements(struct lowering *lowering)
{
	const struct unit *unit = lowering->unit;
	struct instance *instance = arena_new(lowering->builder.arena, struct instance);

	clear_transients(lowering);
	begin_instance(lowering, instance, unit->scope);
	instance->on_next = lowering->leave;

	/* spile retries a handler that it starts and that cannot lock, so that must come first. */
	if (lowering->access.site->trigger != TRIGGER_KERNEL)
		take_lock(lowering);
	if (unit->filtered)
		lower_statement(lowering, unit->scope->statements.items[0]);
	count_trap(lowering);
	lower_early_tests(lowering, true);
}

static void start_timing(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;
	const struct compiler *compiler = lowering->compiler;

	if (!compiler->program->is_timed || lowering->is_trial ||
	    lowering->unit->span.source->builtin)
		return;
	lowering->timings = image_reserve_apart(builder->image, REGION_SHARED,
						lowering->targets.count * sizeof(struct stats));
	lowering->leave_untimed = lowering->leave;
	lowering->leave = lowering->instance->on_next = builder->catch_block = ir_block(builder);
	lowering->began_ns = ir_routine_with(builder, RT_monotonic_ns, NULL);
}

static void end_statements(struct lowering *lowering)
{
	static const struct stats_shape shape = { .sum = true, .extremes = true, .squares = true };
	struct ir_builder *builder = &lowering->builder;

	ir_place(builder, lowering->leave);
	if (!lowering->timings)
		return;

	struct operand now = ir_routine_with(builder, RT_monotonic_ns, NULL);
	struct operand offset = ir_binary(builder, IR_MULTIPLY, lowering->site_index,
					  ir_constant(sizeof(struct stats)));

	ir_routine(builder, RT_stats_add_delta, ir_offset(builder, offset, (s64)lowering->timings),
		   ir_binary(builder, IR_SUBTRACT, now, lowering->began_ns),
		   ir_constant((s64)image_add(builder->image, &shape, sizeof(shape))));
	ir_place(builder, lowering->leave_untimed);
}

static void end_function(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;

	ir_return(builder, ir_constant(0));

	/* The list grows as these functions call others. */
	for (size_t i = 0; i < lowering->outlined.count; i++)
		lower_outlined(lowering, lowering->outlined.items[i]);
	vec_for_each(function, &lowering->ir.functions)
		ir_tidy(*function);
	lowering->ir.position = image_position(builder->image, lowering->unit->span);
	lowering->ir.exhausted_message =
		image_literal(builder->image, "MAXACTION exceeded: too many steps for the kernel");
	ir_check(&lowering->ir);
}

/* Begins a handler that runs none of the script's statements, but supports one that does. */
static struct lowering *begin_auxiliary(const struct lowering *primary, struct targets targets,
					bool is_entry)
{
	struct lowering *lowering = arena_new(primary->builder.arena, struct lowering);

	lowering->builder.arena = primary->builder.arena;
	lowering->compiler = primary->compiler;
	lowering->unit = primary->unit;
	lowering->is_trial = primary->is_trial;
	lowering->number = primary->number;
	lowering->targets = targets;
	lowering->is_entry = is_entry;
	begin_function(lowering);
	/* See ir_handler.waits. */
	ir_store(&lowering->builder, IR_FRAME_FIELD(result), 0, ir_constant(0));
	begin_statements(lowering);
	return lowering;
}

static struct lowering *end_auxiliary(struct lowering *lowering)
{
	end_statements(lowering);
	end_function(lowering);
	return lowering;
}

struct lowering *lowering_of_entry(struct lowering *lowering)
{
	struct targets targets = {};
	CLEANUP(map_free) struct map seen = {};

	if (lowering->entry)
		return lowering->entry;

	/* A function with several return instructions has one entry. */
	vec_for_each(target, &lowering->targets)
		if (map_add_number(&seen, (uintptr_t)target->site->entry) ||
		    target->site->pairing == PAIRING_CALLER)
			vec_push_in(lowering->builder.arena, &targets, *target);
	lowering->entry = begin_auxiliary(lowering, targets, true);
	skip_repeat(lowering->entry);
	return lowering->entry;
}

static void lower_statements(struct lowering *lowering, const struct lowering *earlier)
{
	const struct scope *scope = lowering->unit->scope;

	begin_statements(lowering);
	skip_repeat(lowering);
	begin_entry_values(lowering);
	if (earlier && lowering->access.site->pairing != PAIRING_CALLER)
		take_entry(lowering, earlier);
	start_timing(lowering);
	lower_early_tests(lowering, false);
	for (size_t next = lowering->unit->filtered; next < scope->statements.count; next++)
		lower_statement(lowering, scope->statements.items[next]);
	end_statements(lowering);
}

/* One return ends every call of a chain of tail calls, and the statements run for each. */
static void lower_for_each_call(struct lowering *lowering, const struct lowering *earlier)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *again = ir_block(builder), *done = lowering->leave;

	take_chained_call(lowering, earlier, again);
	lowering->leave = builder->catch_block = ir_block(builder);
	lower_statements(lowering, earlier);
	ir_jump_if(builder, IR_EQUAL, ir_load(builder, IR_FRAME_FIELD(position), 0), ir_constant(0),
		   again);
	ir_place(builder, done);
}

/* @earlier is an attempt that has shown which values come from the function's entry; or NULL. */
static void lower_handler(struct lowering *lowering, const struct lowering *earlier)
{
	begin_function(lowering);
	if (lowering->access.site->pairing == PAIRING_CALLER)
		lower_for_each_call(lowering, earlier);
	else
		lower_statements(lowering, earlier);
	end_function(lowering);
	if (lowering->entry) {
		save_entry(lowering);
		lowering->failed |= end_auxiliary(lowering->entry)->failed;
	}
}

/* Only a first attempt shows whether the handler has to begin by taking @entry values. */
static struct lowering *lower(struct compiler *compiler, const struct unit *unit,
			      struct targets targets, struct arena *arena)
{
	struct lowering fresh = {
		.builder = { .arena = arena },
		.compiler = compiler,
		.unit = unit,
		.targets = targets,
		.is_trial = arena != compiler->arena,
		.number = arena == compiler->arena ? ++compiler->handlers_begun : 0,
	};
	struct lowering *first = arena_copy(arena, &fresh, sizeof(fresh));

	lower_handler(first, NULL);
	if (!first->entry || first->failed)
		return first;

	struct lowering *second = arena_copy(arena, &fresh, sizeof(fresh));

	lower_handler(second, first);
	return second;
}

static void add_handler(struct compiler *compiler, const struct lowering *lowering)
{
	struct handler *handler = arena_new(compiler->arena, struct handler);

	handler->span = lowering->unit->span;
	handler->ir = lowering->ir;
	handler->timings = lowering->timings;
	handler->executor = lowering->unit->executor;
	handler->number = lowering->number;
	handler->globals = unit_accesses(compiler, lowering->unit);
	handler->lock = lowering->unit->lock ? lowering->unit->lock->lock : 0;
	handler->locks_by_thread = lowering->unit->lock && lowering->unit->lock->locks_by_thread;
	handler->entry_strings = lowering->entry_strings;
	map_for_each(column, &lowering->columns)
		vec_push_in(compiler->arena, &handler->site_tables, (ref)column->value);
	vec_for_each(target, &lowering->targets)
		vec_push_in(compiler->arena, &handler->sites, target_site(lowering, target));
	vec_push_in(compiler->arena, &compiler->program->handlers, handler);
}

/* The handler that notes repeats comes second, since a site may itself be the branch back. */
static void add_with_repeats(struct compiler *compiler, const struct lowering *primary)
{
	struct targets targets = {};

	add_handler(compiler, primary);
	vec_for_each(target, &primary->targets)
		vec_for_each(repeat, &target_site(primary, target)->repeats)
			vec_push_in(compiler->arena, &targets,
				    (struct target){ *repeat, target->name });
	if (!targets.count)
		return;

	struct lowering *lowering = begin_auxiliary(primary, targets, false);

	note_repeat(lowering, primary->is_entry);
	add_handler(compiler, end_auxiliary(lowering));
	compiler->program->entry_size = MAX(compiler->program->entry_size, sizeof(u64));
}

/*
 * The handler that asks for a probe in the caller goes first, so that no other handler's timing
 * includes its wait. Several such handlers thus end up in reverse order. That is the order in which
 * their probes must be attached, for those to run in the script's order.
 */
static void add_caller_request(struct compiler *compiler, const struct lowering *entry)
{
	struct lowering *lowering = begin_auxiliary(entry, entry->targets, true);
	struct program *program = compiler->program;

	ask_for_caller(lowering);
	add_handler(compiler, end_auxiliary(lowering));

	struct handler *handler = *vec_last(&program->handlers);

	memmove(program->handlers.items + 1, program->handlers.items,
		(program->handlers.count - 1) * sizeof(struct handler *));
	program->handlers.items[0] = handler;
	program->asks_for_callers = true;
}

static bool add_handlers(struct compiler *compiler, const struct unit *unit, struct targets targets)
{
	struct lowering *lowering = lower(compiler, unit, targets, compiler->arena);
	struct program *program = compiler->program;

	if (lowering->failed)
		return false;
	if (!reads_as_probed(lowering) || (lowering->entry && !reads_as_probed(lowering->entry)))
		return true;
	if (lowering->entry) {
		if (lowering->access.site->pairing == PAIRING_CALLER)
			add_caller_request(compiler, lowering->entry);
		add_with_repeats(compiler, lowering->entry);
		program->entry_size = MAX(program->entry_size, lowering->entry_size ?: sizeof(u64));
	}
	add_with_repeats(compiler, lowering);
	return true;
}

bool lower_on_trial(struct compiler *compiler, const struct unit *unit, struct arena *arena,
		    struct ir_handlers *code)
{
	const struct lowering *lowering =
		lower(compiler, unit, (struct targets){ unit->targets.items, 1, 1 }, arena);

	vec_push_in(arena, code, &lowering->ir);
	if (lowering->entry)
		vec_push_in(arena, code, &lowering->entry->ir);
	return !lowering->failed;
}

enum trial {
	TRIAL_FAILED,
	TRIAL_THIS_SITE,
	TRIAL_ANY_SITE
};

static enum trial try_site(struct compiler *compiler, const struct unit *unit,
			   struct target *target, u64 *hash)
{
	CLEANUP(arena_free) struct arena arena = {};
	const struct lowering *lowering =
		lower(compiler, unit, (struct targets){ target, 1, 1 }, &arena);
	const struct site *entry = target->site->entry;

	*hash = ir_hash(0, &lowering->ir);
	if (lowering->entry) {
		*hash = ir_hash(hash_number(*hash, entry->hook), &lowering->entry->ir);
		if (entry->sharing == SHARING_NONE)
			*hash = hash_number(*hash, (uintptr_t)entry);
	}
	if (lowering->failed)
		return TRIAL_FAILED;
	return lowering->depends_on_site ? TRIAL_THIS_SITE : TRIAL_ANY_SITE;
}

void make_handlers(struct compiler *compiler, const struct unit *unit)
{
	const struct site *first = unit->targets.items[0].site;
	VEC(struct targets *) groups = {};
	struct map by_hash = { .arena = compiler->arena };
	enum trial trial = TRIAL_THIS_SITE;
	u64 hash = 0;

	vec_for_each(target, &unit->targets) {
		if (first->trigger != TRIGGER_KERNEL || first->sharing == SHARING_NONE ||
		    unit->targets.count == 1)
			hash++;
		else if (trial == TRIAL_THIS_SITE)
			trial = try_site(compiler, unit, target, &hash);
		if (trial == TRIAL_FAILED)
			return;

		void **group = map_put_number(&by_hash, hash);

		if (!*group) {
			*group = arena_new(compiler->arena, struct targets);
			vec_push_in(compiler->arena, &groups, *group);
		}
		vec_push_in(compiler->arena, (struct targets *)*group, *target);
	}
	vec_for_each(group, &groups)
		if (!add_handlers(compiler, unit, **group))
			return;
}
