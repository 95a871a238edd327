/* Sorts the sites of each probe into units, and analyses their code and all that it calls. */
#include "sema/compiler.h"

void analyse_queue(struct compiler *compiler)
{
	/* The queue grows as calls are met. */
	while (compiler->analysed < compiler->queue.count) {
		struct scope *scope = compiler->queue.items[compiler->analysed++];
		unsigned errors = compiler->diagnostics->error_count;

		find_live_statements(compiler, scope);
		infer_scope(compiler, scope);
		if (compiler->diagnostics->error_count == errors)
			find_effects(compiler, scope);
	}
}

struct site_locals VEC_OF(struct site_local);

static struct scope *probe_scope(struct compiler *compiler, const struct probe *probe,
				 const struct derivation *derivation, const struct node *filter,
				 const struct site_locals *locals, const struct site_string *string)
{
	struct scope *scope = scope_new(compiler);

	if (filter)
		vec_push_in(compiler->arena, &scope->statements, filter);
	vec_for_each(local, locals)
		vec_push_in(compiler->arena, &scope->statements, local_statement(compiler, local));
	vec_for_each(statement, &derivation->statements) {
		const struct node *node =
			string ? replace_site_string(compiler->arena, *statement, string) :
				 *statement;

		vec_push_in(compiler->arena, &scope->statements, node);
		if (*statement == probe->body)
			scope->own_body = node;
	}
	return scope;
}

/* Adds those of the locals of @plain that the provider has values for, and returns their hash. */
static u64 find_site_locals(struct compiler *compiler, const struct site *site,
			    const struct scope *plain, struct site_locals *locals)
{
	u64 hash = 0;

	vec_for_each(used, &plain->locals) {
		struct site_local local = { .name = (*used)->name };

		if (!(*used)->is_needed ||
		    !site->provider->local(compiler->options->resolver, site, &local))
			continue;
		vec_push(locals, local);
		hash = hash_string(hash_number(hash_string(hash, local.name), local.function),
				   local.variable ?: "");
	}
	return hash;
}

/* What else makes the code of a site differ, though the script may ask nothing about it. */
static u64 hash_placement(u64 hash, const struct site *site)
{
	if (!site)
		return hash;
	hash = hash_number(hash_number(hash, site->changed_context), site->changed_memory);
	return hash_number(hash, site->repeats.count > 0);
}

/* A thread that asks for a probe in its caller gives its ID. */
static void need_thread_id(struct compiler *compiler)
{
	vec_for_each(overload, &find_tapset_function(compiler, FUNCTION_TID)->overloads)
		queue_scope(compiler, *overload);
}

/* Several probe points share a unit if they run the same statements, and may share a site too. */
static u64 hash_derivation(const struct derivation *derivation, bool can_repeat)
{
	u64 hash = 0;

	if (!can_repeat)
		return (uintptr_t)derivation;
	vec_for_each(statement, &derivation->statements)
		hash = hash_number(hash, (uintptr_t)*statement);
	return hash;
}

static void add_units(struct compiler *compiler, const struct probe *probe,
		      const struct derivation *derivation, struct map *units)
{
	bool concurrent = compiler->options->all_concurrent &&
			  derivation->span.source != compiler->report_source;
	struct scope *plain = NULL;

	vec_for_each(target, &derivation->targets) {
		const struct site *site = target->site;
		const struct executor *executor = choose_executor(compiler, site, concurrent);
		AUTO_VEC struct site_locals locals = {};
		bool can_repeat = executor->traits(site).can_repeat;
		u64 key =
			hash_number(hash_number((uintptr_t)site->provider, (uintptr_t)site->string),
				    site->pairing << 24 | site->trigger << 16 | site->hook << 8 |
					    site->sharing);

		key = hash_placement(hash_placement(key, site), site->entry);
		key = hash_number(key, hash_derivation(derivation, can_repeat));
		key = hash_number(key, (uintptr_t)executor);
		if (site->provider->local) {
			if (!plain) {
				plain = probe_scope(compiler, probe, derivation, NULL, &locals,
						    site->string);
				find_live_statements(compiler, plain);
			}
			key = hash_number(key, find_site_locals(compiler, site, plain, &locals));
		}

		/* The built-in tapsets' own probes keep books on every process. */
		bool is_confined = compiler->options->resolver->is_confined &&
				   site->trigger == TRIGGER_KERNEL && !probe->span.source->builtin;
		void **slot = map_put_number(
			units, hash_filter(hash_number(key, is_confined), &site->filter));
		struct unit *unit = *slot;

		if (!unit) {
			const struct node *filter =
				filter_statement(compiler, &site->filter, is_confined);

			unit = *slot = arena_new(compiler->arena, struct unit);
			unit->probe = probe;
			unit->executor = executor;
			unit->span = derivation->span;
			unit->scope = probe_scope(compiler, probe, derivation, filter, &locals,
						  site->string);
			unit->filtered = filter;
			queue_scope(compiler, unit->scope);
			if (site->pairing == PAIRING_CALLER)
				need_thread_id(compiler);
			vec_push_in(compiler->arena, &compiler->units, unit);
		}
		unit->sites_in_all = MAX(unit->sites_in_all, derivation->targets.count);
		vec_push_in(compiler->arena, &unit->targets, *target);
	}
}

void analyse_probes(struct compiler *compiler, size_t first)
{
	/* A library file that the analysis imports may bring probes of its own. */
	for (size_t i = first; i < compiler->probes.count; i++) {
		struct derivations derivations = {};
		CLEANUP(map_free) struct map units = {};

		expand_probe(compiler, compiler->probes.items[i], &derivations);
		vec_for_each(derivation, &derivations)
			add_units(compiler, compiler->probes.items[i], derivation, &units);
		analyse_queue(compiler);
	}
}
