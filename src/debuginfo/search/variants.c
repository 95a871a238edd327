/*
 * A C++ constructor or destructor is compiled to several functions of one name, and one may do its
 * work by calling another: `delete p` runs D0, which runs D1 or D2. That is one call in the source.
 */
#include "debuginfo/elf/plt.h"
#include "debuginfo/name/function_name.h"
#include "debuginfo/search/search.h"

enum {
	STEP_LIMIT = 64
};

/* Whether the names differ only in that @inner is a later variant, as D2 is of D0. */
static bool is_inner_variant(const char *outer, const char *inner)
{
	size_t at = 0;

	while (outer[at] && outer[at] == inner[at])
		at++;
	return at && (outer[at - 1] == 'C' || outer[at - 1] == 'D') && outer[at] >= '0' &&
	       outer[at] < inner[at] && inner[at] <= '2' && streq(outer + at + 1, inner + at + 1);
}

static const char *name_at(struct object *object, const struct plt_stubs *stubs, u64 address)
{
	const struct object_symbol *symbol = object_symbol_at(object, address);

	if (symbol)
		return symbol->address == address ? symbol->name : "";
	vec_for_each(stub, stubs) {
		if (address - stub->start < stub->size)
			return stub->target;
	}
	return "";
}

/* Only a call that comes before any branch is sure to be made, and to be for the same object. */
static bool calls_variant(struct code_search *search, const struct plt_stubs *stubs,
			  const struct object_symbol *symbol)
{
	struct object *object = search->object;
	struct instruction instruction;
	u64 at = symbol->address;

	for (int i = 0; i < STEP_LIMIT && flow_instruction(object, at, &instruction); i++) {
		if (instruction.kind == INSTRUCTION_CALL || instruction.kind == INSTRUCTION_JUMP) {
			const char *callee = name_at(object, stubs, instruction.target);
			const struct object_symbol *inner = is_inner_variant(symbol->name, callee) ?
								    object_symbol(object, callee) :
								    NULL;

			if (inner)
				return map_get_number(&search->entries, inner->address);
		}
		if (instruction_is_branch(instruction.kind) && instruction.kind != INSTRUCTION_CALL)
			return false;
		at += instruction.length;
	}
	return false;
}

static bool inlines_variant(const struct body *body)
{
	vec_for_each(each, &body->scopes) {
		const struct code_scope *scope = *each;

		if (scope == scope->function && scope->parent == body->function &&
		    !scope->is_tail && scope_same_function(scope, body->function))
			return true;
	}
	return false;
}

static bool is_structor(const char *name)
{
	return starts_with(name, "_ZN") &&
	       (strstr(name, "D0") || strstr(name, "D1") || strstr(name, "C1"));
}

void code_variants_drop_outer(struct code_search *search)
{
	const struct code_query *query = search->query;
	bool has_inlines = !query->only_calls && !query->is_return, has_stubs = false;
	struct plt_stubs stubs = {};
	size_t kept = 0;

	/* These patterns ask for compiled functions, not for those of the source. */
	if (function_name_is_mangled(query->function) || streq(query->function, "*"))
		return;
	vec_for_each(each, &search->found) {
		struct code_site *site = *each;
		const struct object_symbol *symbol =
			site->is_inline ? NULL : object_symbol_at(search->object, site->address);

		if (symbol && is_structor(symbol->name)) {
			if (!has_stubs)
				plt_read_stubs(search->object, &search->names.arena, &stubs);
			has_stubs = true;
			if (calls_variant(search, &stubs, symbol) ||
			    (has_inlines && site->body && ends_with(symbol->name, "D0Ev") &&
			     inlines_variant(site->body)))
				continue;
		}
		search->found.items[kept++] = site;
	}
	search->found.count = kept;
}
