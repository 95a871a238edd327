#include "sys/traceable.h"

#include "sys/tracefs.h"

/* A line reads "NAME" or "NAME [MODULE]". */
static void add_line(struct traceable *traceable, struct kallsyms *kallsyms, char *line)
{
	const char *name = strsep(&line, " ");

	for (const struct kernel_symbol *symbol = kallsyms_find(kallsyms, name); symbol;
	     symbol = symbol->namesake)
		if (kernel_symbol_is_code(symbol))
			map_add_number(&traceable->addresses, symbol->address);
}

bool traceable_read(struct traceable *traceable)
{
	struct kallsyms *kallsyms = traceable->was_sought ? NULL : kallsyms_running(IGNORE_ERROR);
	AUTO_TEXT struct text list = {};

	traceable->was_sought = true;
	if (kallsyms && tracefs_read("available_filter_functions", &list, IGNORE_ERROR))
		for (char *rest = list.bytes; rest;)
			add_line(traceable, kallsyms, strsep(&rest, "\n"));
	return traceable->addresses.count;
}

bool traceable_has(struct traceable *traceable, u64 address)
{
	return traceable_read(traceable) && map_get_number(&traceable->addresses, address);
}

void traceable_free(struct traceable *traceable)
{
	map_free(&traceable->addresses);
}
