#include "debuginfo/dwarf/die.h"

u64 die_number(Dwarf_Die *die, unsigned attribute, u64 otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word value;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value) ? otherwise :
										       value;
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	bool value = false;

	return dwarf_formflag(dwarf_attr_integrate(die, attribute, &found), &value) == 0 && value;
}

bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target)
{
	Dwarf_Attribute found;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), target) != NULL;
}

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &found)) ?: "";
}

void die_ranges(Dwarf_Die *die, struct arena *arena, struct ranges *ranges)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start < end)
			vec_push_in(arena, ranges, (struct range){ start, end });
	}
}

Dwarf_Die die_origin(Dwarf_Die die)
{
	Dwarf_Attribute link;

	for (int i = 0; i < DIE_ORIGIN_LIMIT && dwarf_attr(&die, DW_AT_abstract_origin, &link); i++)
		dwarf_formref_die(&link, &die);
	return die;
}
