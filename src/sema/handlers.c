/*
 * Makes a unit's handlers. Its code is lowered on trial for each site, and sites whose code comes
 * out the same share one handler. So `syscall.*` is one program, and `$fd` is still right at each
 * site.
 */
#include "sema/lower.h"

void lowering_error(struct lowering *lowering, const struct node *node, const char *format, ...)
{
	AUTO_TEXT struct text message = {};
	va_list arguments;

	if (lowering->probing) {
		lowering->probe_failed = true;
		return;
	}
	va_start(arguments, format);
	text_vprintf(&message, format, arguments);
	va_end(arguments);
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

static struct operand constant_for_provider(struct access *access, const char *name)
{
	return site_value((struct lowering *)access, name).operand;
}

/* Clears what each run of the handler has to itself, if its code uses any of it. */
static void clear_transients(struct lowering *lowering)
{
	struct compiler *compiler = lowering->compiler;
	struct scopes scopes = reachable_scopes(compiler, &lowering->unit->scope, 1);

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
	vec_free(&scopes);
}

/* Writes all that comes before the unit's own statements, and returns how many of them it took. */
static size_t begin_handler(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;
	const struct unit *unit = lowering->unit;
	struct instance *instance = arena_new(builder->arena, struct instance);

	builder->image = &lowering->compiler->program->image;
	builder->span = unit->span;
	lowering->settled[false].arena = lowering->settled[true].arena = builder->arena;
	lowering->columns.arena = lowering->inlined.arena = builder->arena;
	lowering->access = (struct access){
		.resolver = lowering->compiler->options->resolver,
		.site = target_site(lowering, &lowering->targets.items[0]),
		.builder = builder,
		.error = &lowering->error,
		.constant = constant_for_provider,
		.at_entry = lower_at_entry,
	};
	ir_begin_function(builder, lowering->is_entry ? "entry" : "probe", 0);
	vec_push_in(builder->arena, &lowering->ir.functions, builder->function);
	lowering->leave = builder->rescue;
	identify_site(lowering);
	clear_transients(lowering);
	begin_instance(lowering, instance, unit->scope);
	instance->on_next = lowering->leave;

	/* spile can start such a handler again only if it has done nothing yet. */
	if (lowering->access.site->trigger != TRIGGER_KERNEL)
		take_lock(lowering);
	if (unit->filtered)
		lower_statement(lowering, unit->scope->statements.items[0]);
	lower_early_tests(lowering, true);
	return unit->filtered;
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
	lowering->leave = lowering->instance->on_next = builder->rescue = ir_block(builder);
	lowering->began_ns = ir_routine_with(builder, RT_monotonic_ns, NULL);
}

static void stop_timing(struct lowering *lowering)
{
	static const struct stats_shape shape = { .extremes = true, .squares = true };
	struct ir_builder *builder = &lowering->builder;
	struct operand now = ir_routine_with(builder, RT_monotonic_ns, NULL);
	struct operand offset = ir_binary(builder, IR_MULTIPLY, lowering->site_index,
					  ir_constant(sizeof(struct stats)));

	ir_routine(builder, RT_stats_add_delta, ir_offset(builder, offset, (s64)lowering->timings),
		   ir_binary(builder, IR_SUBTRACT, now, lowering->began_ns),
		   ir_constant((s64)image_add(builder->image, &shape, sizeof(shape))));
	ir_place(builder, lowering->leave_untimed);
}

static void end_handler(struct lowering *lowering)
{
	struct ir_builder *builder = &lowering->builder;

	ir_place(builder, lowering->leave);
	if (lowering->timings)
		stop_timing(lowering);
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

struct lowering *lowering_of_entry(struct lowering *lowering)
{
	struct arena *arena = lowering->builder.arena;
	struct map seen = {};

	if (lowering->entry)
		return lowering->entry;

	struct lowering *entry = lowering->entry = arena_new(arena, struct lowering);

	entry->builder.arena = arena;
	entry->compiler = lowering->compiler;
	entry->unit = lowering->unit;
	entry->is_trial = lowering->is_trial;
	entry->is_entry = true;

	/* A function with several return instructions has one entry. */
	vec_for_each(target, &lowering->targets) {
		void **slot = map_put_number(&seen, (uintptr_t)target->site->entry);

		if (!*slot)
			vec_push_in(arena, &entry->targets, *target);
		*slot = entry;
	}
	map_free(&seen);
	begin_handler(entry);
	return entry;
}

/* The arguments by which rt_entry_save() and rt_entry_take() name one call. */
static void identify_call(struct lowering *lowering, u64 layout, struct operand *arguments)
{
	static const u64 flags[] = {
		[PAIRING_RETURN] = 0,
		[PAIRING_REQUIRED] = ENTRY_OPTIONAL,
		[PAIRING_INSIDE] = ENTRY_OPTIONAL | ENTRY_KEPT,
	};
	const struct site *site = lowering->access.site;

	lowering->depends_on_site = true;
	arguments[0] = ir_binary(&lowering->builder, IR_XOR,
				 site_value(lowering, "__entry").operand, ir_constant((s64)layout));
	arguments[1] = site->provider->call_identity ?
			       site->provider->call_identity(&lowering->access) :
			       ir_constant(0);
	arguments[2] = ir_constant(
		(s64)(flags[site->pairing] | (site->calls_migrate ? ENTRY_ANY_THREAD : 0)));
	arguments[3] = (struct operand){ IR_FRAME, lowering->compiler->entry_offset };
}

static void take_entry(struct lowering *lowering, const struct lowering *earlier)
{
	struct ir_builder *builder = &lowering->builder;
	struct operand call[5] = { [4] = ir_constant(earlier->entry_size) };

	identify_call(lowering, earlier->entry_layout, call);

	struct operand was_seen = ir_routine_with(builder, RT_entry_take, call);

	if (lowering->access.site->pairing == PAIRING_INSIDE)
		ir_store(builder, call[3], 0, was_seen);
	else
		ir_jump_if(builder, IR_EQUAL, was_seen, ir_constant(0), lowering->leave);
}

/* @earlier is an attempt that has shown which values come from the function's entry; or NULL. */
static void lower_handler(struct lowering *lowering, const struct lowering *earlier)
{
	const struct scope *scope = lowering->unit->scope;
	size_t next = begin_handler(lowering);
	struct operand call[4];

	if (lowering->access.site->pairing == PAIRING_REQUIRED)
		lowering_of_entry(lowering);
	if (earlier)
		take_entry(lowering, earlier);
	start_timing(lowering);
	lower_early_tests(lowering, false);
	for (; next < scope->statements.count; next++)
		lower_statement(lowering, scope->statements.items[next]);
	end_handler(lowering);
	if (lowering->entry) {
		identify_call(lowering->entry, lowering->entry_layout, call);
		ir_routine_with(&lowering->entry->builder, RT_entry_save, call);
		end_handler(lowering->entry);
		lowering->failed |= lowering->entry->failed;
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
	handler->in_kernel = lowering->unit->in_kernel;
	vec_for_each(target, &lowering->targets)
		vec_push_in(compiler->arena, &handler->sites, target_site(lowering, target));
	vec_push_in(compiler->arena, &compiler->program->handlers, handler);
}

static bool add_handlers(struct compiler *compiler, const struct unit *unit, struct targets targets)
{
	struct lowering *lowering = lower(compiler, unit, targets, compiler->arena);
	struct program *program = compiler->program;

	if (lowering->entry)
		add_handler(compiler, lowering->entry);
	add_handler(compiler, lowering);
	if (lowering->entry)
		program->entry_size = MAX(program->entry_size, lowering->entry_size ?: sizeof(u64));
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
