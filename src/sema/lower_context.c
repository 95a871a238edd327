/* Context variables and all that is built on them: members, casts, @defined and @entry. */
#include "provider/code/locate.h"
#include "sema/lower.h"

static enum lookup lower_place(struct lowering *lowering, const struct node *node,
			       struct place *place);

/* The last argument of an operator that may name a module there. */
static const char *module_argument(struct lowering *lowering, const struct node *node, u32 index)
{
	if (index < node->count)
		return node->children[index]->text;
	if (lowering->instance->scope->function && is_builtin(node))
		return "kernel";
	lowering->depends_on_site = true;
	return NULL;
}

static enum lookup ask_provider(struct lowering *lowering, const char *name, struct place *place)
{
	const struct site *site = lowering->access.site;

	lowering->depends_on_site = true;
	if (site->provider->variable)
		return site->provider->variable(&lowering->access, name, place);
	if (site->provider->hidden)
		return site_no_variable(&lowering->access, name);
	return lookup_fail(&lowering->access, "unresolved target variable $%s: %s has none", name,
			   site->point);
}

static enum lookup ask_for_hidden(struct lowering *lowering, struct hidden_variable variable,
				  struct place *place)
{
	const struct provider *provider = lowering->access.site->provider;

	lowering->depends_on_site = true;
	return provider->hidden ? provider->hidden(&lowering->access, variable, place) :
				  LOOKUP_ABSENT;
}

static bool load_hidden(struct lowering *lowering, struct hidden_variable variable,
			struct operand *value)
{
	struct place place = {};

	return ask_for_hidden(lowering, variable, &place) == LOOKUP_FOUND &&
	       place_load(&lowering->access, &place, value);
}

static bool is_program_variable(struct access *access, const char *name)
{
	struct names names = {};

	if (access->site->provider->variables)
		access->site->provider->variables(access, VARIABLE_PARAMETER | VARIABLE_LOCAL,
						  &names);
	vec_for_each(other, &names)
		if (streq(*other, name))
			return true;
	return false;
}

/*
 * The traced code may have a variable with a hidden one's name, as libstdc++ has `__result`. A
 * script then means the former, and a built-in tapset always the latter.
 */
static enum lookup lower_named(struct lowering *lowering, const struct node *node,
			       struct place *place)
{
	struct hidden_variable variable;

	if (!hidden_variable_find(node->text, &variable) ||
	    (!is_builtin(node) && is_program_variable(&lowering->access, node->text)))
		return ask_provider(lowering, node->text, place);

	enum lookup lookup = ask_for_hidden(lowering, variable, place);

	if (lookup != LOOKUP_ABSENT)
		return lookup;
	if (!is_builtin(node))
		return ask_provider(lowering, node->text, place);
	return lookup_fail(&lowering->access, "%s has no variable '$%s'",
			   lowering->access.site->point, node->text);
}

static enum lookup lower_var(struct lowering *lowering, const struct node *node,
			     struct place *place)
{
	const struct provider *provider = lowering->access.site->provider;
	const char *text = node->children[0]->text, *at = strchrnul(text, '@');
	const char *module = node->count > 1 ? node->children[1]->text : NULL;

	lowering->depends_on_site |= !module;
	if (module || !provider->var || (*at && at[1]))
		return lookup_from(locate_global(&lowering->access, text, module, place));
	return provider->var(&lowering->access,
			     arena_strndup(lowering->builder.arena, text, at - text), place);
}

/*
 * In a function, a type that the site's module lacks is also sought in the kernel, which was
 * once the default for every cast.
 */
static enum lookup lower_cast(struct lowering *lowering, const struct node *node,
			      struct place *place)
{
	struct operand address =
		fixed_copy(lowering, lower_expression(lowering, node->children[0])).operand;
	const char *name = node->children[1]->text, *module = module_argument(lowering, node, 2);

	if (place_cast(&lowering->access, address, name, module, place))
		return LOOKUP_FOUND;

	struct error first = lowering->error;

	if (!module && lowering->instance->scope->function &&
	    place_cast(&lowering->access, address, name, "kernel", place))
		return LOOKUP_FOUND;
	lowering->error = first;
	return LOOKUP_FAILED;
}

/* A number from one of the script's own expressions, with the C type that it carries. */
static enum lookup lower_pointer(struct lowering *lowering, const struct node *node,
				 struct place *place)
{
	struct value value = fixed_copy(lowering, lower_expression(lowering, node));

	*place = (struct place){ .operand = value.operand };
	if (typing_resolve(lowering, value, node, place))
		return LOOKUP_FOUND;
	if (node->kind == NODE_NAME)
		return lookup_fail(
			&lowering->access,
			"'%s' is neither a global array nor a pointer of a known C type; use @cast",
			node->text);
	return lookup_fail(&lowering->access, "the C type of this value is not known; use @cast");
}

static s64 session_fact(struct lowering *lowering, enum session_fact fact)
{
	const struct sema_options *options = lowering->compiler->options;

	return options->session_fact(options->resolver, fact, "");
}

/* A per-CPU variable means the copy of the CPU that runs the handler. */
static enum lookup on_this_cpu(struct lowering *lowering, enum lookup lookup, struct place *place)
{
	if (lookup == LOOKUP_FOUND && place->is_per_cpu)
		place_on_cpu(&lowering->access, place, session_fact(lowering, SESSION_CPU_OFFSETS),
			     ir_routine(&lowering->builder, RT_cpu));
	return lookup;
}

static enum lookup on_given_cpu(struct lowering *lowering, const struct node *node,
				struct place *place)
{
	struct ir_builder *builder = &lowering->builder;
	struct operand cpu = lower_expression(lowering, node).operand;
	s64 count = session_fact(lowering, SESSION_CPUS_POSSIBLE);

	lowering_at(lowering, node);
	ir_raise_if(builder, IR_BELOW_EQUAL, ir_constant(count), cpu,
		    arena_printf(builder->arena,
				 "there is no such CPU: the numbers go from 0 to %" PRId64,
				 count - 1));
	place_on_cpu(&lowering->access, place, session_fact(lowering, SESSION_CPU_OFFSETS), cpu);
	return LOOKUP_FOUND;
}

/* Whether @node is $name or @var(). */
static bool names_variable(const struct node *node)
{
	return node->kind == NODE_CONTEXT || (node->kind == NODE_AT && streq(node->text, "var"));
}

static enum lookup lower_c_variable(struct lowering *lowering, const struct node *node,
				    struct place *place)
{
	return (node->kind == NODE_CONTEXT ? lower_named : lower_var)(lowering, node, place);
}

static enum lookup lower_per_cpu(struct lowering *lowering, const struct node *node,
				 struct place *place)
{
	if (!names_variable(node->children[0]))
		return lookup_fail(&lowering->access,
				   "@per_cpu takes $name or @var(), and members follow it, as in "
				   "@per_cpu(@var(\"runqueues\"), 1)->nr_running");

	enum lookup lookup = lower_c_variable(lowering, node->children[0], place);

	if (lookup != LOOKUP_FOUND)
		return lookup;
	if (!place->is_per_cpu)
		return lookup_fail(
			&lowering->access,
			"this is not a per-CPU variable; if it points to per-CPU memory, "
			"use @per_cpu_ptr");
	return on_given_cpu(lowering, node->children[1], place);
}

/* The result has the pointer's C type, if that has one. */
static enum lookup lower_per_cpu_pointer(struct lowering *lowering, const struct node *node,
					 struct place *place)
{
	if (lower_pointer(lowering, node->children[0], place) != LOOKUP_FOUND)
		place->type = &type_long;
	lowering_at(lowering, node);
	ir_raise_if(&lowering->builder, IR_EQUAL, place->operand, ir_constant(0),
		    "the per-CPU pointer is NULL");
	return on_given_cpu(lowering, node->children[1], place);
}

static enum lookup lower_place(struct lowering *lowering, const struct node *node,
			       struct place *place)
{
	struct access *access = &lowering->access;
	bool is_step = node->kind == NODE_MEMBER || node->kind == NODE_ADDRESS ||
		       (node->kind == NODE_INDEX && !is_operator_for(node->children[0], 'h') &&
			!find_array(lowering->compiler, lowering->instance->scope, node));

	if (is_step) {
		enum lookup base = lower_place(lowering, node->children[0], place);

		if (base != LOOKUP_FOUND)
			return base;
	}
	lowering_at(lowering, node);
	if (names_variable(node))
		return on_this_cpu(lowering, lower_c_variable(lowering, node, place), place);
	if (is_operator_for(node, 'p') && streq(node->text, "cast"))
		return lower_cast(lowering, node, place);
	if (is_operator_for(node, 'p'))
		return streq(node->text, "per_cpu") ? lower_per_cpu(lowering, node, place) :
						      lower_per_cpu_pointer(lowering, node, place);
	if (!is_step)
		return lower_pointer(lowering, node, place);
	if (node->kind == NODE_MEMBER)
		return lookup_from(place_member(access, place, node->text));
	if (node->kind == NODE_ADDRESS)
		return lookup_from(place_address(access, place));
	return lookup_from(
		place_index(access, place, lower_expression(lowering, node->children[1]).operand));
}

/* A variable that cannot be found, now or when the handler runs, shows as "?". */
static enum lookup append_variable(struct lowering *lowering, const char *name, unsigned depth,
				   struct operand string)
{
	struct ir_builder *builder = &lowering->builder;
	struct ir_block *catch_block = builder->catch_block, *unknown = ir_block(builder);
	struct ir_block *done = ir_block(builder);
	u32 slot_top = builder->slot_top;
	struct place place = {};

	builder->catch_block = unknown;
	lowering->access.is_brief = true;

	enum lookup lookup = on_this_cpu(lowering, ask_provider(lowering, name, &place), &place);

	lowering->access.is_brief = false;
	builder->catch_block = catch_block;
	if (lookup == LOOKUP_FOUND)
		place_append(&lowering->access, &place, depth, string);
	if (lookup != LOOKUP_FAILED)
		ir_jump(builder, done);
	ir_place(builder, unknown);
	ir_store(builder, IR_FRAME_FIELD(position), 0, ir_constant(0));
	ir_append(builder, string, ir_literal(builder, "?"));
	ir_place(builder, done);
	builder->slot_top = slot_top;
	return lookup;
}

/* The variables that list others, each with its enum variable_kind. */
static const struct declaration summaries[] = {
	{ "$parms", .detail = VARIABLE_PARAMETER },
	{ "$locals", .detail = VARIABLE_LOCAL },
	{ "$return", .detail = VARIABLE_RETURN },
	{ "$vars", .detail = VARIABLE_PARAMETER | VARIABLE_LOCAL },
	{},
};

/* A site constant that any script can read, such as $$name. */
static bool lower_site_string(struct lowering *lowering, const char *name, struct value *value)
{
	int constant = declaration_find(site_constants, name);
	struct near near = { .wanted = name, .sigil = '$' };

	if (constant >= 0) {
		*value = site_value(lowering, constant);
		if (value->type)
			return true;
	} else if (declaration_find(summaries, name) < 0) {
		declarations_offer(site_constants, "$", &near);
		declarations_offer(summaries, "$", &near);
	}
	return fail(&lowering->error, "unresolved target variable $%s%s", name, near_advice(&near));
}

static enum lookup lower_summary(struct lowering *lowering, const char *name, unsigned depth,
				 struct value *value)
{
	const struct provider *provider = lowering->access.site->provider;
	struct ir_builder *builder = &lowering->builder;
	int summary = declaration_find(summaries, name);
	struct names names = {};

	lowering->depends_on_site = true;
	if (summary < 0 || !provider->variables)
		return lookup_from(lower_site_string(lowering, name, value));
	*value = string_value(ir_string(builder), VALUE_OWNED);
	provider->variables(&lowering->access, summaries[summary].detail, &names);
	vec_for_each(variable, &names) {
		AUTO_FREE char *label =
			xasprintf("%s%s=", variable == names.items ? "" : " ", *variable);

		ir_append(builder, value->operand, ir_literal(builder, label));
		if (append_variable(lowering, *variable, depth, value->operand) == LOOKUP_AT_ENTRY)
			return LOOKUP_AT_ENTRY;
	}
	return LOOKUP_FOUND;
}

static bool is_text(const struct node *node)
{
	return node->kind == NODE_AT && streq(node->text, "text");
}

static bool is_enum_name(const struct node *node)
{
	return node->kind == NODE_AT && streq(node->text, "enumname");
}

/* @enumname($variable), or @enumname(NUMBER, TYPE, MODULE) as in a cast. */
static enum lookup lower_enum_name(struct lowering *lowering, const struct node *node,
				   struct value *value)
{
	struct place place = {};
	enum lookup lookup = node->count > 1 ? lower_cast(lowering, node, &place) :
					       lower_place(lowering, node->children[0], &place);

	if (lookup != LOOKUP_FOUND)
		return lookup;
	if (node->count > 1) {
		place.type = type_strip(place.type)->target;
		place.is_cast = false;
	}
	if (!place.type || type_complete(place.type)->kind != CTYPE_ENUM)
		return lookup_from(
			fail(&lowering->error,
			     "@enumname needs a value of an enum, or a number and an enum's name"));
	*value = string_value(ir_string(&lowering->builder), VALUE_OWNED);
	place_append(&lowering->access, &place, 1, value->operand);
	return LOOKUP_FOUND;
}

static enum lookup lower_object(struct lowering *lowering, const struct node *node,
				struct value *value)
{
	if (is_enum_name(node))
		return lower_enum_name(lowering, node, value);

	const struct node *object =
		node->kind == NODE_PRETTY || is_text(node) ? node->children[0] : node;
	unsigned depth = node->kind == NODE_PRETTY ? node->number : 0;
	struct place place = {};

	if (object->kind == NODE_CONTEXT && object->text[0] == '$')
		return lower_summary(lowering, object->text, depth, value);

	enum lookup lookup = lower_place(lowering, object, &place);

	if (lookup != LOOKUP_FOUND)
		return lookup;
	if (is_text(node)) {
		*value = string_value(ir_string(&lowering->builder), VALUE_OWNED);
		return lookup_from(place_text(&lowering->access, &place, value->operand));
	}
	if (depth) {
		*value = string_value(ir_string(&lowering->builder), VALUE_OWNED);
		place_append(&lowering->access, &place, depth, value->operand);
		return LOOKUP_FOUND;
	}
	*value = no_value();
	if (place.type)
		value->typing = typing_of_place(lowering, &place);
	if (lowering->probing && place.kind == PLACE_MEMORY)
		return LOOKUP_FOUND; /* a struct is defined too, though it cannot be loaded */
	return lookup_from(place_load(&lowering->access, &place, &value->operand));
}

/* Lowers @node into a scratch function, and returns whether that met no error. */
static bool can_lower(struct lowering *lowering, const struct node *node)
{
	struct ir_builder real = lowering->builder;
	bool outer_failed = lowering->probe_failed, was_brief = lowering->access.is_brief;

	ir_begin_function(&lowering->builder, "probing", real.function->register_count);
	if (real.block) /* so that locals have their C types */
		lowering->builder.block->predecessors =
			arena_copy(real.arena, &(struct ir_edge){ .from = real.block },
				   sizeof(struct ir_edge));
	lowering->builder.facts = FACT_LOCKED;
	lowering->probing++;
	lowering->access.is_brief = true;
	lowering->probe_failed = false;
	lower_expression(lowering, node);

	bool can = !lowering->probe_failed;

	lowering->probing--;
	lowering->access.is_brief = was_brief;
	lowering->probe_failed = outer_failed;
	lowering->builder = real;
	return can;
}

struct value lower_defined(struct lowering *lowering, const struct node *node)
{
	return number_value(ir_constant(can_lower(lowering, node->children[0])));
}

/* The task that the site describes in place of the running one, or a constant 0. */
struct value lower_stand_in(struct lowering *lowering, const struct node *node)
{
	struct value value = no_value();

	if (lowering->access.site->has_stand_in &&
	    !load_hidden(lowering, (struct hidden_variable){ .kind = HIDDEN_STAND_IN },
			 &value.operand))
		lowering_error(lowering, node, "%s", lowering->error.text);
	return value;
}

struct value lower_goroutine_id(struct lowering *lowering, const struct node *node)
{
	struct operand is_in_target = lower_expression(lowering, node->children[0]).operand;
	struct value value = no_value();

	lowering->depends_on_site = true;
	if (!place_goroutine_id(&lowering->access, is_in_target, &value.operand))
		lowering_error(lowering, node, "%s", lowering->error.text);
	return value;
}

/* Only asks whether @node exists at the entry, so no handler is needed there. */
static struct value probe_at_entry(struct lowering *lowering, const struct node *node)
{
	const struct site *site = lowering->access.site;

	lowering->access.site = site->entry;

	struct value value = lower_expression(lowering, node);

	lowering->access.site = site;
	return value;
}

static struct operand reserve_entry_value(struct lowering *lowering, u32 size)
{
	lowering->entry_size += size;
	return (struct operand){ IR_FRAME,
				 lowering->compiler->entry_offset + lowering->entry_size - size };
}

/*
 * Has the entry's handler evaluate @node and keep it for this one. With @defer, as for a plain
 * $name, a fault there is an error only if the return's handler comes to use the value.
 */
static struct value take_from_entry(struct lowering *lowering, const struct node *node, bool defer)
{
	lowering->depends_on_site = true;
	if (!lowering->access.site->entry || lowering->access.site->pairing == PAIRING_INSIDE) {
		lowering_error(lowering, node, "@entry is only for .return probes");
		return no_value();
	}
	if (lowering->probing)
		return probe_at_entry(lowering, node);

	struct lowering *entry = lowering_of_entry(lowering);
	struct ir_builder *builder = &entry->builder;
	struct instance instance = { .scope = lowering->instance->scope };
	struct ir_block *catch_block = builder->catch_block, *done = ir_block(builder);
	struct operand faulted =
		defer ? reserve_entry_value(lowering, sizeof(u64)) : (struct operand){};
	u32 slot_top = builder->slot_top;

	entry->instance = &instance;
	lowering->entry_layout = hash_number(lowering->entry_layout, (uintptr_t)node);
	builder->span = lowering->builder.span;
	if (defer)
		builder->catch_block = done;

	struct value value = lower_expression(entry, node);
	bool is_string = value.type == TYPE_STRING;
	struct operand kept = reserve_entry_value(
		lowering, is_string ? STRING_PLACE(string_size_of(lowering, node)) : sizeof(u64));

	if (is_string) {
		ir_routine(builder, RT_string_copy, kept, value.operand);
		vec_push_in(builder->arena, &lowering->entry_strings,
			    (struct entry_string){ kept.value - lowering->compiler->entry_offset,
						   string_size_of(lowering, node) >
							   builder->image->string_limit });
	} else {
		ir_store(builder, kept, 0, value.operand);
	}

	bool can_fault = done->reached;

	ir_place(builder, done);
	builder->catch_block = catch_block;
	builder->slot_top = slot_top;
	entry->instance = NULL;
	if (can_fault) {
		ir_store(builder, faulted, 0, ir_load(builder, IR_FRAME_FIELD(position), 0));
		ir_store(builder, IR_FRAME_FIELD(position), 0, ir_constant(0));
		ir_raise_if(&lowering->builder, IR_NOT_EQUAL,
			    ir_load(&lowering->builder, faulted, 0), ir_constant(0),
			    "read fault at the function's entry");
	}
	if (lowering->entry_size > ENTRY_SIZE_LIMIT)
		lowering_error(lowering, node, "a call keeps at most %d bytes for its return",
			       ENTRY_SIZE_LIMIT);
	value.operand = is_string ? kept : ir_load(&lowering->builder, kept, 0);
	value.ownership = VALUE_FIXED;
	return value;
}

/* Inside a call, the first word that is kept says whether the call's entry was seen. */
bool lower_at_entry(struct access *access, struct hidden_variable variable, struct operand *value)
{
	struct lowering *lowering = (struct lowering *)access;
	struct ir_builder *builder = &lowering->builder;
	struct operand was_seen = { IR_FRAME, lowering->compiler->entry_offset };
	bool is_inside = access->site->pairing == PAIRING_INSIDE;

	*value = ir_context(builder, 0);
	if (lowering->probing || !is_reachable(lowering))
		return true;

	struct lowering *entry = lowering_of_entry(lowering);

	if (!load_hidden(entry, variable, value))
		return fail(access->error, "%s", entry->error.text);
	if (is_inside && !lowering->entry_size)
		reserve_entry_value(lowering, sizeof(u64));
	if (lowering->entry_size + sizeof(u64) > ENTRY_SIZE_LIMIT)
		return fail(access->error, "a call keeps at most %d bytes", ENTRY_SIZE_LIMIT);

	struct operand kept = reserve_entry_value(lowering, sizeof(u64));

	lowering->entry_layout = hash_bytes(lowering->entry_layout, &variable, sizeof(variable));
	ir_store(&entry->builder, kept, 0, *value);
	if (is_inside)
		ir_raise_if(
			builder, IR_EQUAL, ir_load(builder, was_seen, 0), ir_constant(0),
			"this value is known only from the start of the call, which was not seen");
	*value = ir_load(builder, kept, 0);
	return true;
}

struct value lower_entry(struct lowering *lowering, const struct node *node)
{
	lowering_at(lowering, node);
	return take_from_entry(lowering, node->children[0], false);
}

struct value lower_context(struct lowering *lowering, const struct node *node)
{
	bool is_string = node->kind == NODE_PRETTY || is_text(node) || is_enum_name(node) ||
			 (node->kind == NODE_CONTEXT && node->text[0] == '$');
	struct value value;
	enum lookup lookup = lower_object(lowering, node, &value);

	if (lookup == LOOKUP_FOUND)
		return value;
	if (lookup == LOOKUP_AT_ENTRY)
		return take_from_entry(lowering, node, true);
	if (lowering->compiler->options->skip_bad_variables && !lowering->probing)
		diag_warning(lowering->builder.span, "using %s: %s", is_string ? "\"\"" : "0",
			     lowering->error.text);
	else if (is_reachable(lowering))
		lowering_error(lowering, node, "%s", lowering->error.text);
	return is_string ? literal_value(lowering, "") : no_value();
}

/* @enum and @sizeof */
struct value lower_type_constant(struct lowering *lowering, const struct node *node)
{
	const char *name = node->children[0]->text, *module = module_argument(lowering, node, 1);
	s64 value = 0;

	if (!(streq(node->text, "enum") ? place_enumerator : place_type_size)(&lowering->access,
									      name, module, &value))
		lowering_error(lowering, node, "%s", lowering->error.text);
	return number_value(ir_constant(value));
}
