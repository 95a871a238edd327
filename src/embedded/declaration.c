/* Names in scope, and the parts of a declaration that give a type. */
#include "embedded/c.h"

#define INTEGER(spelling, bytes, sign)                                                             \
	{                                                                                          \
		CTYPE_INTEGER, spelling, bytes, .is_signed = (sign)                                \
	}

static const struct type integers[2][4] = {
	{ INTEGER("unsigned char", 1, false), INTEGER("unsigned short", 2, false),
	  INTEGER("unsigned int", 4, false), INTEGER("unsigned long", 8, false) },
	{ INTEGER("signed char", 1, true), INTEGER("short", 2, true), INTEGER("int", 4, true),
	  INTEGER("long", 8, true) },
};

static const struct type boolean = { CTYPE_INTEGER, "bool", 1, .is_boolean = true };

/* Those that name a base type are counted, by their places here. */
enum {
	WORD_CHAR,
	WORD_SHORT,
	WORD_INT,
	WORD_LONG,
	WORD_SIGNED,
	WORD_UNSIGNED,
	WORD_VOID,
	WORD_BOOL,
	WORD_TYPEDEF,
	WORD_STATIC,
	WORD_EXTERN,
	WORD_CONST,
};

static const char *const words[] = { "char",	 "short", "int",      "long",	 "signed",
				     "unsigned", "void",  "_Bool",    "typedef", "static",
				     "extern",	 "const", "volatile", "inline",	 "register" };

static const char *const openers[] = { "struct",	"union", "enum",  "typeof",
				       "__attribute__", "float", "double" };

static int find_word(const struct c_token *token, const char *const *list, size_t count)
{
	while (count--)
		if (c_token_is(token, list[count]))
			return (int)count;
	return -1;
}

struct c_symbol *c_declare(struct c_unit *unit, const char *name, enum c_symbol_kind kind,
			   const struct type *type)
{
	struct c_symbol *symbol = arena_new(unit->arena, struct c_symbol);

	*symbol = (struct c_symbol){ name, kind, type, .outer = unit->symbols };
	return unit->symbols = symbol;
}

struct c_symbol *c_look_up(const struct c_unit *unit, const char *name)
{
	struct c_symbol *symbol = unit->symbols;

	while (symbol && !streq(symbol->name, name))
		symbol = symbol->outer;
	return symbol;
}

static const struct type *find_typedef(const struct c_unit *unit, const struct c_token *token)
{
	const struct c_symbol *symbol = token->kind == C_NAME ? c_look_up(unit, token->text) : NULL;

	if (symbol || token->kind != C_NAME)
		return symbol && symbol->kind == C_TYPE ? symbol->type : NULL;
	return unit->host->find_type(unit->host->data, token->text);
}

bool c_sees_type(const struct c_unit *unit, const struct c_token *token)
{
	return find_word(token, words, ARRAY_SIZE(words)) >= 0 ||
	       find_word(token, openers, ARRAY_SIZE(openers)) >= 0 || find_typedef(unit, token);
}

const char *c_describe(struct c_unit *unit, const struct type *type)
{
	AUTO_TEXT struct text text = {};

	type_describe(type, &text);
	return arena_strdup(unit->arena, text_string(&text));
}

u64 c_size(struct c_unit *unit, const struct type *type)
{
	if (type_complete(type)->is_declaration)
		c_fail(unit, "the kernel's BTF does not describe '%s'", c_describe(unit, type));
	return type_size(type);
}

static struct type *new_type(struct c_unit *unit, enum type_kind kind, const struct type *target)
{
	struct type *type = arena_new(unit->arena, struct type);

	if (++unit->work > 4000000)
		c_fail(unit, "this C is too complex");
	*type = (struct type){ kind, .target = target, .is_filled = true, .is_sought = true };
	return type;
}

const struct type *c_array_of(struct c_unit *unit, const struct type *element, u64 count)
{
	struct type *array = new_type(unit, CTYPE_ARRAY, element);

	if (count > UINT32_MAX / MAX(c_size(unit, element), 1))
		c_fail(unit, "an array cannot have that size");
	array->count = count;
	return array;
}

/* Returns whether they say that it is packed. */
static bool skip_attributes(struct c_unit *unit)
{
	bool is_packed = false;

	while (c_accept(unit, "__attribute__")) {
		for (const struct c_token *end = c_skip(unit->token); unit->token < end;
		     unit->token++) {
			is_packed |= strstr(unit->token->text, "packed") != NULL;
			if (strstr(unit->token->text, "aligned"))
				c_fail(unit,
				       "an alignment cannot be asked for here; pad with members");
		}
	}
	return is_packed;
}

static u64 alignment_of(const struct type *type)
{
	u64 most = 1;

	while ((type = type_complete(type))->kind == CTYPE_ARRAY)
		type = type->target;
	if (type->alignment || (type->kind != CTYPE_STRUCT && type->kind != CTYPE_UNION))
		return type->alignment ?: MAX(type_size(type), 1);
	vec_for_each(member, type_members(type))
		most = MAX(most, member->bit_size || member->bit_offset / 8 %
								     alignment_of(member->type) ==
							     0 ?
					 alignment_of(member->type) :
					 1);
	return most;
}

static void lay_out(struct c_unit *unit, struct type *type, bool is_packed)
{
	u64 end = 0, most = 0;

	type->alignment = 1;
	vec_for_each(member, &type->members) {
		u64 bits = 8 * c_size(unit, member->type),
		    step = is_packed ? 1 : alignment_of(member->type);

		end = type->kind == CTYPE_UNION ? 0 : end;
		if (!member->bit_size || (!is_packed && end % (8 * step) + member->bit_size > bits))
			end = ROUND_UP(end, 8 * step);
		member->bit_offset = end;
		end += member->bit_size ?: bits;
		most = MAX(most, end);
		type->alignment = MAX(type->alignment, step);
	}
	type->size = ROUND_UP(most, 8 * (u64)type->alignment) / 8;
	type->is_declaration = false;
	if (type->size > UINT32_MAX)
		c_fail(unit, "a struct cannot have that size");
}

static void read_members(struct c_unit *unit, struct type *type)
{
	while (!c_accept(unit, "}")) {
		const struct type *base = c_specifiers(unit).type;

		do {
			struct member member = {};
			s64 bits;

			member.type = c_declarator(unit, base, &member.name);
			if (c_accept(unit, ":")) {
				if ((bits = c_constant(unit)) < 1 ||
				    bits > 8 * (s64)MIN(c_size(unit, member.type), 8))
					c_fail(unit, "a bit-field cannot have that width");
				member.bit_size = bits;
			}
			c_size(unit, member.type);
			vec_push_in(unit->arena, &type->members, member);
		} while (c_accept(unit, ","));
		c_expect(unit, ";");
	}
}

static void read_enumerators(struct c_unit *unit)
{
	for (s64 value = 0; !c_accept(unit, "}"); value = (s64)((u64)value + 1)) {
		const char *name = c_expect_name(unit);

		if (c_accept(unit, "="))
			value = c_constant(unit);
		c_declare(unit, name, C_CONSTANT, value == (s32)value ? &type_int : &type_long)
			->node = c_number(unit, value);
		if (!c_sees(unit, "}"))
			c_expect(unit, ",");
	}
}

static const struct type *tagged_type(struct c_unit *unit)
{
	const char *keyword = unit->token++->text;
	bool is_packed = skip_attributes(unit), is_enum = streq(keyword, "enum");
	const char *tag = unit->token->kind == C_NAME ? unit->token++->text : NULL;
	const char *name = arena_printf(unit->arena, "%s %s", keyword, tag ?: "");
	const struct c_symbol *known = tag ? c_look_up(unit, name) : NULL;
	const struct type *found = known ? known->type : NULL;
	struct type *type;

	if (!c_sees(unit, "{") &&
	    (found || (found = unit->host->find_type(unit->host->data, name))))
		return found;
	if (is_enum) {
		c_declare(unit, name, C_TYPE, &type_int);
		if (c_accept(unit, "{"))
			read_enumerators(unit);
		return &type_int;
	}
	if (found && found->is_declaration && !found->members.count) {
		type = (struct type *)found;
	} else {
		type = new_type(unit, streq(keyword, "union") ? CTYPE_UNION : CTYPE_STRUCT, NULL);
		type->name = tag;
		type->is_declaration = true;
		c_declare(unit, name, C_TYPE, type);
	}
	if (c_accept(unit, "{")) {
		struct type body = *type;

		read_members(unit, &body);
		lay_out(unit, &body, skip_attributes(unit) || is_packed);
		if (!type->is_declaration)
			c_fail(unit, "'%s' is defined inside itself", name);
		*type = body;
	}
	return type;
}

static const struct type *type_of_operand(struct c_unit *unit)
{
	const struct type *type;

	c_expect(unit, "(");
	type = c_sees_type(unit, unit->token) ? c_type_name(unit) : c_expression(unit).type;
	c_expect(unit, ")");
	return type;
}

static const struct type *base_type(struct c_unit *unit, unsigned seen)
{
	int size = seen >> WORD_LONG & 1  ? WORD_LONG :
		   seen >> WORD_SHORT & 1 ? WORD_SHORT :
		   seen >> WORD_CHAR & 1  ? WORD_CHAR :
					    WORD_INT;

	if (!(seen & ((1 << WORD_TYPEDEF) - 1)))
		c_fail(unit, "'%s' is not a type that spile or the kernel's BTF knows",
		       unit->token->text);
	if (seen >> WORD_VOID & 1)
		return &type_void;
	if (seen >> WORD_BOOL & 1)
		return &boolean;
	/* The kernel's plain char is unsigned. */
	return &integers[!(seen >> WORD_UNSIGNED & 1) &&
			 (size != WORD_CHAR || seen >> WORD_SIGNED & 1)][size];
}

struct c_specifiers c_specifiers(struct c_unit *unit)
{
	const struct type *type = NULL;
	unsigned seen = 0;

	c_enter(unit);
	for (int word;;) {
		skip_attributes(unit);
		if ((word = find_word(unit->token, words, ARRAY_SIZE(words))) >= 0) {
			seen |= 1U << word;
			unit->token++;
		} else if (c_sees(unit, "struct") || c_sees(unit, "union") ||
			   c_sees(unit, "enum")) {
			type = tagged_type(unit);
		} else if (c_accept(unit, "typeof")) {
			type = type_of_operand(unit);
		} else if (c_sees(unit, "float") || c_sees(unit, "double")) {
			c_fail(unit, "the kernel's C has no floating point; the fp_ functions do");
		} else if (!type && !(seen & ((1 << WORD_TYPEDEF) - 1)) &&
			   (type = find_typedef(unit, unit->token))) {
			unit->token++;
		} else {
			break;
		}
	}
	c_leave(unit);
	return (struct c_specifiers){ type ?: base_type(unit, seen), seen >> WORD_TYPEDEF & 1,
				      seen >> WORD_STATIC & 1, seen >> WORD_EXTERN & 1,
				      seen >> WORD_CONST & 1 };
}

static const struct type *read_parameters(struct c_unit *unit, const struct type *result)
{
	struct type *function = new_type(unit, CTYPE_FUNCTION, result);

	if (c_sees(unit, "void") && c_token_is(unit->token + 1, ")"))
		unit->token++;
	while (!c_accept(unit, ")")) {
		struct member parameter = {};

		if (c_accept(unit, "..."))
			c_fail(unit, "a function cannot take a variable list here; a macro can");
		parameter.type = c_declarator(unit, c_specifiers(unit).type, &parameter.name);
		if (type_strip(parameter.type)->kind == CTYPE_ARRAY)
			parameter.type =
				type_pointer_to(unit->arena, type_strip(parameter.type)->target);
		vec_push_in(unit->arena, &function->members, parameter);
		if (!c_sees(unit, ")"))
			c_expect(unit, ",");
	}
	return function;
}

static const struct type *add_suffixes(struct c_unit *unit, const struct type *type)
{
	s64 count;

	c_enter(unit);
	if (c_accept(unit, "(")) {
		type = read_parameters(unit, type);
	} else if (c_accept(unit, "[")) {
		count = c_sees(unit, "]") ? 0 : c_constant(unit);
		c_expect(unit, "]");
		type = c_array_of(unit, add_suffixes(unit, type), count);
	}
	c_leave(unit);
	return type;
}

/* *@name becomes NULL if there is none. */
const struct type *c_declarator(struct c_unit *unit, const struct type *type, const char **name)
{
	const struct c_token *inner, *end;
	unsigned depth = unit->depth;

	for (; c_sees(unit, "*") || c_sees(unit, "const") || c_sees(unit, "volatile");
	     c_enter(unit))
		if (c_token_is(unit->token++, "*"))
			type = type_pointer_to(unit->arena, type);
	c_enter(unit);
	if (c_sees(unit, "(") && c_token_is(unit->token + 1, "*")) {
		inner = unit->token + 1;
		unit->token = c_skip(unit->token);
		type = add_suffixes(unit, type);
		end = unit->token;
		unit->token = inner;
		type = c_declarator(unit, type, name);
		unit->token = end;
	} else {
		*name = unit->token->kind == C_NAME && !c_sees(unit, "__attribute__") ?
				unit->token++->text :
				NULL;
		type = add_suffixes(unit, type);
	}
	skip_attributes(unit);
	unit->depth = depth;
	return type;
}

const struct type *c_type_name(struct c_unit *unit)
{
	const char *name;

	return c_declarator(unit, c_specifiers(unit).type, &name);
}
