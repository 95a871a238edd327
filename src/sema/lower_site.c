/* How shared code learns which of its sites fired, and reads that site's constants. */
#include "sema/lower.h"

const struct site *target_site(const struct lowering *lowering, const struct target *target)
{
	return lowering->is_entry ? target->site->entry : target->site;
}

/* A table from the provider's key to the site's index, plus one. */
static struct operand look_up_key(struct lowering *lowering, struct operand key)
{
	struct ir_builder *builder = &lowering->builder;
	u32 highest = 0;

	vec_for_each(target, &lowering->targets)
		highest = MAX(highest, target_site(lowering, target)->key);

	AUTO_FREE u64 *indexes = xcalloc(highest + 1, sizeof(*indexes));

	for (size_t i = 0; i < lowering->targets.count; i++)
		indexes[target_site(lowering, &lowering->targets.items[i])->key] = i + 1;
	ir_jump_if(builder, IR_BELOW, ir_constant(highest), key, lowering->leave);

	struct operand found =
		ir_load(builder, ir_binary(builder, IR_MULTIPLY, key, ir_constant(sizeof(u64))),
			(s64)image_add(builder->image, indexes, (highest + 1) * sizeof(*indexes)));

	ir_jump_if(builder, IR_EQUAL, found, ir_constant(0), lowering->leave);
	return ir_offset(builder, found, -1);
}

void identify_site(struct lowering *lowering)
{
	const struct site *site = lowering->access.site;
	struct ir_builder *builder = &lowering->builder;

	lowering->site_index = ir_constant(0);
	if (site->sharing == SHARING_KEY && !lowering->is_trial) {
		struct operand key = site->provider->key(&lowering->access, lowering->leave);

		if (lowering->targets.count > 1)
			lowering->site_index = look_up_key(lowering, key);
		else
			ir_jump_if(builder, IR_NOT_EQUAL, key, ir_constant(site->key),
				   lowering->leave);
	} else if (lowering->targets.count > 1 && site->pairing != PAIRING_CALLER) {
		lowering->site_index = ir_cookie(builder);
	}
}

static const char *mechanism_of(const struct site *site)
{
	const struct site_value *own = site_constant(site, SITE_MECHANISM);

	if (own)
		return own->string;
	if (site_constant(site, SITE_IS_RETURN) && site->provider->return_mechanism)
		return site->provider->return_mechanism;
	return site->provider->mechanism;
}

/* Fills in value->constant for one site, and says whether the site has it. */
static bool find_constant(const struct lowering *lowering, const struct target *target,
			  struct site_value *value)
{
	const struct site *site = target_site(lowering, target);
	const struct site_value *found;

	switch (value->constant) {
	case SITE_POINT:
		value->string = target->site->point;
		return true;
	case SITE_ALIAS:
		value->string = target->name;
		return true;
	case SITE_MECHANISM:
		value->string = mechanism_of(target->site);
		return true;
	case SITE_ENTRY_ID:
		value->number =
			(s64)hash_number((uintptr_t)lowering->unit, (uintptr_t)target->site->entry);
		return true;
	case SITE_OWN_ID:
		value->number = (s64)hash_number((uintptr_t)lowering->unit, (uintptr_t)site);
		return true;
	default:
		found = site_constant(site, value->constant) ?:
				site_constant(target->site, value->constant);
		*value = found ? *found : *value;
		return found;
	}
}

/* A constant that a site lacks is 0, which as a string is "". */
struct value site_value(struct lowering *lowering, enum site_constant constant)
{
	struct ir_builder *builder = &lowering->builder;
	struct value value = { .operand = ir_constant(0) };
	struct site_value one = { .constant = constant };

	if (lowering->is_trial) {
		if (find_constant(lowering, &lowering->targets.items[0], &one))
			value.type = site_constants[constant].detail;
		value.operand =
			ir_load(builder, ir_constant(0), (s64)(hash_number(1, constant) >> 1));
		return value;
	}

	size_t count = lowering->targets.count;
	AUTO_FREE s64 *words = xcalloc(count, sizeof(*words));
	bool differ = false;

	for (size_t i = 0; i < count; i++) {
		if (find_constant(lowering, &lowering->targets.items[i], &one)) {
			value.type = site_constants[constant].detail;
			value.operand = one.string ? ir_literal(builder, one.string) :
						     ir_constant(one.number);
			words[i] = value.operand.value;
		}
		differ |= words[i] != words[0];
	}
	if (!differ)
		return value;

	void **column = map_put_number(&lowering->columns, constant);

	if (!*column)
		*column = (void *)image_add(builder->image, words, count * sizeof(*words));
	value.operand = ir_load(
		builder,
		ir_binary(builder, IR_MULTIPLY, lowering->site_index, ir_constant(sizeof(u64))),
		(s64)*column);
	return value;
}

bool reads_as_probed(struct lowering *lowering)
{
	const struct site *site = lowering->access.site;
	const struct unit *unit = lowering->unit;
	bool reads_memory = false;

	if (!site->changed_context && !site->changed_memory)
		return true;
	ir_for_each_instruction(instruction, &lowering->ir)
		reads_memory |= instruction->opcode == IR_READ_USER;
	if (reads_memory && site->changed_memory)
		diag_warning(
			unit->span,
			"%s begins with an instruction that takes no uprobe, so the memory that "
			"it writes is read as it is just afterwards",
			site->point);
	if (!(ir_context_words(&lowering->ir) & site->changed_context))
		return true;

	AUTO_FREE char *reason =
		xasprintf("%s: its first instruction takes no uprobe, and overwrites a register "
			  "that the handler reads",
			  site->point);

	if (lowering->targets.count >= unit->sites_in_all)
		semantic_error(unit->span, "cannot probe %s", reason);
	else
		sites_report_skipped(lowering->access.resolver, lowering->targets.count,
				     unit->sites_in_all, reason);
	return false;
}
