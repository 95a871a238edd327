#include "tapset/names.h"

#include "arch/registers.h"

#define ROW(enumerator, ...) [enumerator] = { .name = __VA_ARGS__ },
const struct declaration site_constants[] = {
#include "tapset/site_constants.def"
	{}
};

static const struct declaration hidden_variables[] = {
#include "tapset/hidden_variables.def"
	{}
};

const struct declaration session_facts[] = {
#include "tapset/session_facts.def"
	{}
};

const struct declaration tapset_functions[] = { ROW(FUNCTION_NONE, "")
#include "tapset/functions.def"
							{} };
#undef ROW

#define ROW(text) { .name = (text) },
static const struct declaration handler_globals[] = {
#include "tapset/handler_globals.def"
	{}
};

int declaration_find(const struct declaration *table, const char *name)
{
	for (int i = 0; *name && table[i].name; i++)
		if (streq(table[i].name, name))
			return i;
	return -1;
}

void declarations_offer(const struct declaration *table, const char *prefix, struct near *near)
{
	for (; table->name; table++)
		if (starts_with(table->name, prefix) && !strpbrk(table->name, "*#"))
			near_offer(near, table->name);
}

size_t argument_position(const char *name)
{
	if (!starts_with(name, "arg") || name[strlen("arg")] < '1' || name[strlen("arg")] > '9')
		return 0;

	char *end;
	size_t position = strtoul(name + strlen("arg"), &end, 10);

	return *end ? 0 : position;
}

bool hidden_variable_find(const char *name, struct hidden_variable *variable)
{
	if (!is_internal_name(name))
		return false;

	const char *bare = name + strlen(INTERNAL_PREFIX);
	int kind = declaration_find(hidden_variables, name);
	size_t position = argument_position(bare);
	struct register_part part;

	if (kind >= 0)
		*variable = (struct hidden_variable){ .kind = kind };
	else if (position && position <= UINT32_MAX)
		*variable = (struct hidden_variable){ HIDDEN_ARGUMENT, position - 1 };
	else if (machine_find_register(machine_host(), bare, &part) && part.width == 64)
		*variable = (struct hidden_variable){ HIDDEN_REGISTER, part.number };
	else
		return false;
	return true;
}

void hidden_variables_offer(struct near *near)
{
	const struct machine *machine = machine_host();

	if (!is_internal_name(near->wanted))
		return;
	declarations_offer(hidden_variables, INTERNAL_PREFIX, near);
	near_offer(near, INTERNAL_PREFIX "arg1");
	for (unsigned i = 0; i < machine->register_count; i++) {
		AUTO_FREE char *name = xasprintf(INTERNAL_PREFIX "%s", machine->registers[i].name);

		near_offer(near, name);
	}
}

bool is_handler_global(const char *name)
{
	return declaration_find(handler_globals, name) >= 0;
}
