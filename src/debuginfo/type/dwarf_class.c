#include "debuginfo/type/dwarf_class.h"

/* Whether a member function is named for its class, whose name may have template arguments. */
static bool is_constructor(const char *name, const char *class)
{
	return strlen(name) == strcspn(class, "<") && starts_with(class, name);
}

/* The tag of the reference to its own class that is a function's one parameter; or 0. */
static int reference_taken(Dwarf_Die *function, Dwarf_Die *class)
{
	Dwarf_Die type, target;
	int count = 0;

	die_for_each_child(child, function) {
		if (dwarf_tag(child) != DW_TAG_formal_parameter ||
		    die_flag(child, DW_AT_artificial))
			continue;
		if (count++ || !die_reference(child, DW_AT_type, &type))
			return 0;
	}
	if (!count || dwarf_peel_type(&type, &type) ||
	    (dwarf_tag(&type) != DW_TAG_reference_type &&
	     dwarf_tag(&type) != DW_TAG_rvalue_reference_type) ||
	    !die_reference(&type, DW_AT_type, &target) || dwarf_peel_type(&target, &target))
		return 0;
	/* With type units, the reference may lead to a stand-in for the class. */
	die_reference(&target, DW_AT_signature, &target);
	return target.addr == class->addr ? dwarf_tag(&type) : 0;
}

static bool is_user_provided(Dwarf_Die *function)
{
	return die_number(function, DW_AT_defaulted, DW_DEFAULTED_no) != DW_DEFAULTED_in_class &&
	       !die_flag(function, DW_AT_deleted);
}

/* GCC leaves the answer out, so this applies the ABI's rule to the functions that are declared. */
static bool is_nontrivial(Dwarf_Die *class)
{
	const char *class_name = dwarf_diename(class) ?: "";
	bool lacks_implicit_copy = false, has_declared_copy = false;

	die_for_each_child(child, class) {
		const char *name = dwarf_diename(child) ?: "";

		if (die_number(child, DW_AT_virtuality, DW_VIRTUALITY_none) != DW_VIRTUALITY_none)
			return true;
		if (dwarf_tag(child) != DW_TAG_subprogram || die_flag(child, DW_AT_artificial))
			continue;

		bool copies = is_constructor(name, class_name) && reference_taken(child, class);

		if ((copies || name[0] == '~') && is_user_provided(child))
			return true;
		has_declared_copy |= copies && !die_flag(child, DW_AT_deleted);
		lacks_implicit_copy |=
			copies || (streq(name, "operator=") &&
				   reference_taken(child, class) == DW_TAG_rvalue_reference_type);
	}
	return lacks_implicit_copy && !has_declared_copy;
}

enum class_passing dwarf_class_passing(Dwarf_Die *class)
{
	u64 stated = die_number(class, DW_AT_calling_convention, 0);

	if (stated == DW_CC_pass_by_value)
		return CLASS_BY_VALUE;
	return stated == DW_CC_pass_by_reference || is_nontrivial(class) ? CLASS_BY_REFERENCE :
									   CLASS_AS_ITS_MEMBERS;
}

/* The expression is `object + *(*object - slot)`. */
u32 dwarf_class_virtual_slot(const Dwarf_Op *operations, size_t count)
{
	static const u8 atoms[] = {
		DW_OP_dup, DW_OP_deref, 0, DW_OP_minus, DW_OP_deref, DW_OP_plus
	};

	if (count != ARRAY_SIZE(atoms))
		return 0;
	for (size_t i = 0; i < count; i++)
		if (atoms[i] && operations[i].atom != atoms[i])
			return 0;

	const Dwarf_Op *slot = &operations[2];

	if (slot->atom >= DW_OP_lit0 && slot->atom <= DW_OP_lit31)
		return slot->atom - DW_OP_lit0;
	return slot->atom >= DW_OP_const1u && slot->atom <= DW_OP_consts ? slot->number : 0;
}
