#include "debuginfo/type/dwarf.h"

#include "debuginfo/dwarf/index.h"

enum {
	/* Only damaged DWARF has a chain of types this long, or a cycle. */
	CHAIN_LIMIT = 64,

	/* Go's own attribute, and some of its values, which are those of reflect.Kind. */
	DW_AT_GO_KIND = 0x2900,
	GO_KIND_SLICE = 23,
	GO_KIND_STRING = 24,
};

struct dwarf_source {
	struct type_source source;
	struct object *object;
	struct map by_die;
};

static const struct type *convert(struct dwarf_source *self, Dwarf_Die *die, unsigned depth);

static const struct type *convert_target(struct dwarf_source *self, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die target;

	if (depth >= CHAIN_LIMIT || !die_reference(die, DW_AT_type, &target))
		return &type_void;
	return convert(self, &target, depth + 1);
}

/* CTYPE_VOID for a tag that is not known. */
static enum type_kind kind_of_tag(int tag)
{
	static const struct {
		int tag;
		enum type_kind kind;
	} kinds[] = {
		{ DW_TAG_base_type, CTYPE_INTEGER },
		{ DW_TAG_ptr_to_member_type, CTYPE_INTEGER },
		{ DW_TAG_pointer_type, CTYPE_POINTER },
		{ DW_TAG_reference_type, CTYPE_REFERENCE },
		{ DW_TAG_rvalue_reference_type, CTYPE_REFERENCE },
		{ DW_TAG_array_type, CTYPE_ARRAY },
		{ DW_TAG_structure_type, CTYPE_STRUCT },
		{ DW_TAG_class_type, CTYPE_STRUCT },
		{ DW_TAG_union_type, CTYPE_UNION },
		{ DW_TAG_enumeration_type, CTYPE_ENUM },
		{ DW_TAG_subroutine_type, CTYPE_FUNCTION },
		{ DW_TAG_subprogram, CTYPE_FUNCTION },
		{ DW_TAG_typedef, CTYPE_TYPEDEF },
		{ DW_TAG_const_type, CTYPE_CONST },
		{ DW_TAG_volatile_type, CTYPE_VOLATILE },
		{ DW_TAG_restrict_type, CTYPE_RESTRICT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].tag == tag)
			return kinds[i].kind;
	}
	return CTYPE_VOID;
}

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

static enum class_passing class_passing_of(Dwarf_Die *class)
{
	u64 stated = die_number(class, DW_AT_calling_convention, 0);

	if (stated == DW_CC_pass_by_value)
		return CLASS_BY_VALUE;
	return stated == DW_CC_pass_by_reference || is_nontrivial(class) ? CLASS_BY_REFERENCE :
									   CLASS_AS_ITS_MEMBERS;
}

/* The slot of a virtual base, which is located by `object + *(*object - slot)`; else 0. */
static u32 virtual_slot_of(const Dwarf_Op *operations, size_t count)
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

static void describe_base(struct type *type, Dwarf_Die *die)
{
	u64 encoding = die_number(die, DW_AT_encoding, 0);

	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		type->kind = CTYPE_FLOAT;
	type->is_boolean = encoding == DW_ATE_boolean;
	type->is_complex = encoding == DW_ATE_complex_float;
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	type->is_character = encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char;
}

/* 0 where the count is unknown, or is computed as the program runs. */
static u64 element_count(Dwarf_Die *subrange)
{
	u64 last = die_number(subrange, DW_AT_upper_bound, UINT64_MAX);

	return die_number(subrange, DW_AT_count, last + 1);
}

/* One DIE holds all the dimensions; the model has a type for each. */
static void describe_array(struct dwarf_source *self, struct type *type, Dwarf_Die *die)
{
	const struct type *element = type->target;
	bool is_first = true;

	type->is_vector = die_flag(die, DW_AT_GNU_vector);
	die_for_each_child(child, die) {
		if (dwarf_tag(child) != DW_TAG_subrange_type)
			continue;
		if (!is_first) {
			struct type *inner = type_new(&self->source, CTYPE_ARRAY, type->key);

			type->target = inner;
			type = inner;
			type->target = element;
		}
		type->count = element_count(child);
		is_first = false;
	}
}

/* It is an offset; or for a function, an address and an adjustment to `this`. */
static void describe_member_pointer(struct type *type, const struct type *member)
{
	type->name = "<pointer to member>";
	type->size = type_strip(member)->kind == CTYPE_FUNCTION ? 2 * sizeof(u64) : sizeof(u64);
	type->alignment = sizeof(u64);
	type->is_signed = true;
}

static void describe(struct dwarf_source *self, struct type *type, Dwarf_Die *die, unsigned depth)
{
	Dwarf_Die unit;
	u8 address_size = sizeof(u64);

	type->name = dwarf_diename(die);
	type->size = die_number(die, DW_AT_byte_size, 0);
	type->is_declaration = dwarf_hasattr(die, DW_AT_declaration);
	switch (type->kind) {
	case CTYPE_INTEGER:
		describe_base(type, die);
		if (dwarf_tag(die) == DW_TAG_ptr_to_member_type)
			describe_member_pointer(type, convert_target(self, die, depth));
		break;
	case CTYPE_STRUCT:
	case CTYPE_UNION:
		type->alignment = die_number(die, DW_AT_alignment, 0);
		if (unit_of(self->object, die)->language != LANGUAGE_C)
			type->passing = class_passing_of(die);
		break;
	case CTYPE_ENUM:
		type->is_signed = type_strip(convert_target(self, die, depth))->is_signed ||
				  die_number(die, DW_AT_encoding, 0) == DW_ATE_signed;
		break;
	case CTYPE_POINTER:
	case CTYPE_REFERENCE:
		dwarf_diecu(die, &unit, &address_size, NULL);
		type->size = address_size;
		type->target = convert_target(self, die, depth);
		break;
	default:
		type->target = convert_target(self, die, depth);
		if (type->kind == CTYPE_ARRAY)
			describe_array(self, type, die);
	}
}

static const struct type *convert(struct dwarf_source *self, Dwarf_Die *die, unsigned depth)
{
	struct type *type = map_get_number(&self->by_die, (uintptr_t)die->addr);
	Dwarf_Attribute signature;
	Dwarf_Die definition;

	if (type)
		return type;
	if (depth < CHAIN_LIMIT &&
	    dwarf_formref_die(dwarf_attr(die, DW_AT_signature, &signature), &definition))
		return convert(self, &definition, depth + 1);
	if (dwarf_tag(die) == DW_TAG_atomic_type)
		return convert_target(self, die, depth);

	enum type_kind kind = kind_of_tag(dwarf_tag(die));

	if (kind == CTYPE_VOID)
		return &type_void;
	type = type_new(&self->source, kind, (uintptr_t)die->addr);
	describe(self, type, die, depth);
	/* It is registered last, so that a chain of targets cannot form a cycle through it. */
	*map_put_number(&self->by_die, type->key) = type;
	return type;
}

/* Fails for a static member. */
static bool locate_member(Dwarf_Die *die, struct member *member)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	Dwarf_Sword from_top;
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_hasattr(die, DW_AT_declaration) || dwarf_hasattr(die, DW_AT_external))
		return false;
	if (dwarf_attr(die, DW_AT_data_member_location, &attribute) &&
	    dwarf_formudata(&attribute, &offset)) {
		if (dwarf_getlocation(&attribute, &operations, &count))
			return false;
		member->virtual_slot = virtual_slot_of(operations, count);
		if (count != 1 || operations->atom != DW_OP_plus_uconst)
			return member->virtual_slot != 0;
		offset = operations->number;
	}
	member->alignment = die_number(die, DW_AT_alignment, 0);
	member->bit_size = die_number(die, DW_AT_bit_size, 0);
	member->bit_offset = die_number(die, DW_AT_data_bit_offset, 8 * offset);
	/* The older form counts from the most significant bit of the unit that holds the field. */
	if (dwarf_attr(die, DW_AT_bit_offset, &attribute) &&
	    dwarf_formsdata(&attribute, &from_top) == 0)
		member->bit_offset +=
			8 * die_number(die, DW_AT_byte_size, type_size(member->type)) - from_top -
			member->bit_size;
	return true;
}

/* Compilers write a negative constant as DW_FORM_sdata; the fixed sizes are not to be extended. */
static s64 enumerator_value(Dwarf_Die *die)
{
	return (s64)die_number(die, DW_AT_const_value, 0);
}

static bool find_own_die(struct dwarf_source *self, const struct type *type, Dwarf_Die *die)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the key is where the DIE is in memory. */
	return dwarf_die_addr_die(object_dwarf(self->object, IGNORE_ERROR), (void *)type->key, die);
}

static bool read_member(struct dwarf_source *self, Dwarf_Die *die, struct member *member)
{
	*member =
		(struct member){ .name = dwarf_diename(die), .type = convert_target(self, die, 0) };
	return locate_member(die, member);
}

static const struct variants *read_variants(struct dwarf_source *self, Dwarf_Die *part)
{
	struct variants *variants = arena_new(self->source.arena, struct variants);
	Dwarf_Die die;

	if (die_reference(part, DW_AT_discr, &die) &&
	    !read_member(self, &die, &variants->discriminant))
		return NULL;
	die_for_each_child(child, part) {
		struct member variant;

		if (dwarf_tag(child) != DW_TAG_variant)
			continue;
		/* Ada's variants have ranges of values, and any number of members. */
		if (dwarf_hasattr(child, DW_AT_discr_list) || dwarf_child(child, &die) ||
		    !read_member(self, &die, &variant) || !variant.name ||
		    type_strip(variant.type)->kind != CTYPE_STRUCT)
			return NULL;
		variant.value = (s64)die_number(child, DW_AT_discr_value, 0);
		if (variants->discriminant.type && dwarf_hasattr(child, DW_AT_discr_value))
			vec_push_in(self->source.arena, &variants->listed, variant);
		else
			variants->otherwise = variant;
	}
	return variants;
}

/* GCC leaves out the parameters of a template that was first declared with no names for them. */
static void note_argument(struct dwarf_source *self, struct type *type, Dwarf_Die *die)
{
	if (!type->first_argument && (dwarf_tag(die) == DW_TAG_template_type_parameter ||
				      streq(dwarf_diename(die) ?: "", "value_type")))
		type->first_argument = convert_target(self, die, 0);
}

static void add_members(struct dwarf_source *self, struct type *type, Dwarf_Die *die, bool is_pack)
{
	die_for_each_child(child, die) {
		int tag = dwarf_tag(child);
		struct member member = { .name = dwarf_diename(child), .type = type };

		if (tag == DW_TAG_enumerator) {
			member.value = enumerator_value(child);
		} else if (tag == DW_TAG_formal_parameter) {
			member.type = convert_target(self, child, 0);
		} else if (tag == DW_TAG_member || tag == DW_TAG_inheritance) {
			if (!read_member(self, child, &member))
				continue;
		} else {
			if (tag == DW_TAG_GNU_formal_parameter_pack && !is_pack)
				add_members(self, type, child, true);
			else if (tag == DW_TAG_variant_part)
				type->variants = read_variants(self, child);
			else if (tag == DW_TAG_template_type_parameter || tag == DW_TAG_typedef)
				note_argument(self, type, child);
			continue;
		}
		vec_push_in(self->source.arena, &type->members, member);
	}
}

static void fill(struct type_source *source, struct type *type)
{
	struct dwarf_source *self = (struct dwarf_source *)source;
	Dwarf_Die die;

	if (find_own_die(self, type, &die))
		add_members(self, type, &die, false);
}

/* Classes of one name in two namespaces have nothing to do with each other. */
static const char *qualify(struct type_source *source, const struct type *type)
{
	struct dwarf_source *self = (struct dwarf_source *)source;
	Dwarf_Die die;

	return find_own_die(self, type, &die) &&
			       unit_of(self->object, &die)->language == LANGUAGE_CPLUSPLUS ?
		       die_qualified_name(self->object, &die) :
		       type->name;
}

static const char *full_name(struct type_source *source, const struct type *type)
{
	struct dwarf_source *self = (struct dwarf_source *)source;
	Dwarf_Die die;

	if (!find_own_die(self, type, &die))
		return NULL;

	struct dwarf_unit *unit = unit_of(self->object, &die);
	bool is_rust = dwarf_srclang(&unit->root) == DW_LANG_Rust;
	u64 go_kind = unit->language == LANGUAGE_GO ? die_number(&die, DW_AT_GO_KIND, 0) : 0;

	if (type->kind == CTYPE_ARRAY)
		return is_rust || unit->language == LANGUAGE_GO ? SIZED_ARRAY_NAME : NULL;
	if (go_kind == GO_KIND_STRING || go_kind == GO_KIND_SLICE)
		return go_kind == GO_KIND_STRING ? GO_STRING_NAME : GO_SLICE_NAME;
	/* The partial units that dwz makes name no language. */
	if (type->kind == CTYPE_STRUCT && type->name &&
	    (is_rust || strchr(type->name, '<') || dwarf_tag(&unit->root) == DW_TAG_partial_unit))
		return die_qualified_name(self->object, &die);
	return NULL;
}

/* Of the DIEs called @name, the one at the top level, or else any. */
static bool find_die(struct dwarf_source *self, enum scan_kind kind, const char *name,
		     Dwarf_Die *die)
{
	struct index *index = index_open(self->object, IGNORE_ERROR);
	AUTO_VEC struct index_matches matches = {};

	if (index)
		index_find_name(index, name, INDEX_KIND(kind), &matches);
	vec_for_each(match, &matches) {
		if (match == matches.items || !match->is_nested)
			*die = match->die;
	}
	return matches.count > 0;
}

static const struct type *find(struct type_source *source, enum type_kind kind, const char *name)
{
	struct dwarf_source *self = (struct dwarf_source *)source;
	enum scan_kind wanted = kind == CTYPE_STRUCT ? SCAN_STRUCT :
				kind == CTYPE_UNION  ? SCAN_UNION :
				kind == CTYPE_ENUM   ? SCAN_ENUM :
						       SCAN_TYPEDEF;
	Dwarf_Die die;

	return find_die(self, wanted, name, &die) ? convert(self, &die, 0) : NULL;
}

static bool find_enumerator(struct type_source *source, const char *name, s64 *value)
{
	Dwarf_Die die;

	if (!find_die((struct dwarf_source *)source, SCAN_ENUMERATOR, name, &die))
		return false;
	die_for_each_child(child, &die) {
		if (streq(dwarf_diename(child) ?: "", name)) {
			*value = enumerator_value(child);
			return true;
		}
	}
	return false;
}

static void offer(struct type_source *source, struct near *near)
{
	struct index *index = index_open(((struct dwarf_source *)source)->object, IGNORE_ERROR);

	if (index)
		index_offer(index,
			    INDEX_KIND(SCAN_STRUCT) | INDEX_KIND(SCAN_UNION) |
				    INDEX_KIND(SCAN_ENUM) | INDEX_KIND(SCAN_TYPEDEF),
			    near);
}

struct type_source *dwarf_types(struct object *object)
{
	void **state = object_state(object, "types", NULL);

	if (!*state) {
		struct arena *arena = object_arena(object);
		struct dwarf_source *self = *state = arena_new(arena, struct dwarf_source);

		self->source = (struct type_source){ .arena = arena,
						     .fill = fill,
						     .find = find,
						     .find_enumerator = find_enumerator,
						     .qualify = qualify,
						     .full_name = full_name,
						     .offer = offer };
		self->object = object;
		self->by_die.arena = arena;
	}
	return *state;
}

const struct type *dwarf_type(struct object *object, Dwarf_Die *die)
{
	return convert((struct dwarf_source *)dwarf_types(object), die, 0);
}

const struct type *dwarf_type_of(struct object *object, Dwarf_Die *die)
{
	return convert_target((struct dwarf_source *)dwarf_types(object), die, 0);
}
