/*
 * Code is written as the pattern is read. Jumps are relative, so the code of a subexpression can be
 * moved to make room before it, or copied to repeat it.
 */
#include "syntax/regex.h"

#include <ctype.h>

#include "base/vec.h"

enum {
	PATTERN_LIMIT = 16384,
	PARENTHESIS_LIMIT = 100,
	UNBOUNDED = -1,
};

struct regex_compiler {
	const char *pattern, *at;
	struct error *error;
	size_t instruction_limit;
	VEC(struct regex_instruction) code;
	VEC(struct regex_set) sets;
	unsigned group_count, depth;
};

static int is_word(int c)
{
	return isalnum(c) || c == '_';
}

static const struct byte_class {
	const char *name;
	int (*test)(int);
	char escape; /* its capital is the complement */
} classes[] = {
	{ "alnum", isalnum, 0 },   { "alpha", isalpha, 0 },   { "blank", isblank, 0 },
	{ "cntrl", iscntrl, 0 },   { "digit", isdigit, 'd' }, { "graph", isgraph, 0 },
	{ "lower", islower, 0 },   { "print", isprint, 0 },   { "punct", ispunct, 0 },
	{ "space", isspace, 's' }, { "upper", isupper, 0 },   { "xdigit", isxdigit, 0 },
	{ "word", is_word, 'w' },
};

static void compiler_free(struct regex_compiler *compiler)
{
	vec_free(&compiler->code);
	vec_free(&compiler->sets);
}

static bool refuse(const struct regex_compiler *compiler, const char *where, const char *why)
{
	return fail(compiler->error, "invalid regular expression, at its character %td: %s",
		    where - compiler->pattern + 1, why);
}

static bool has_room(const struct regex_compiler *compiler, size_t count)
{
	if (count <= compiler->instruction_limit)
		return true;
	return fail(compiler->error,
		    "the regular expression is too large: the limit is %zu instructions, "
		    "about one for each character once its {counts} are written out",
		    compiler->instruction_limit);
}

static void emit(struct regex_compiler *compiler, enum regex_operation operation, long operand)
{
	vec_push(&compiler->code, (struct regex_instruction){ operation, (s16)operand });
}

static void set_add(struct regex_set *set, unsigned byte)
{
	set->bits[byte / 8] |= 1 << byte % 8;
}

/* Byte 0 is in no set, since it ends the subject. */
static void set_invert(struct regex_set *set)
{
	for (size_t i = 0; i < sizeof(set->bits); i++)
		set->bits[i] = ~set->bits[i];
	set->bits[0] &= ~1;
}

static void set_add_class(struct regex_set *set, const struct byte_class *class, bool complement)
{
	for (int byte = 1; byte <= UINT8_MAX; byte++)
		if ((byte < 0x80 && class->test(byte)) != complement)
			set_add(set, byte);
}

static void emit_set(struct regex_compiler *compiler, const struct regex_set *set)
{
	emit(compiler, REGEX_SET, (long)compiler->sets.count);
	vec_push(&compiler->sets, *set);
}

/* Takes `\d` and the like, if one comes next. */
static bool accept_class_escape(struct regex_compiler *compiler, struct regex_set *set)
{
	const char *at = compiler->at;

	for (size_t i = 0; at[0] == '\\' && i < ARRAY_SIZE(classes); i++) {
		if (classes[i].escape && classes[i].escape == (at[1] | 0x20)) {
			set_add_class(set, &classes[i], at[1] != classes[i].escape);
			compiler->at += 2;
			return true;
		}
	}
	return false;
}

/* One character that stands for itself, perhaps escaped. */
static bool parse_byte(struct regex_compiler *compiler, u8 *byte)
{
	static const char letters[] = "afnrtv", values[] = "\a\f\n\r\t\v";
	const char *start = compiler->at++;

	*byte = *start;
	if (*byte != '\\')
		return true;
	*byte = *compiler->at;
	if (!*byte)
		return refuse(compiler, start, "it ends with a backslash");
	compiler->at++;

	const char *letter = strchr(letters, *byte);

	if (letter)
		*byte = values[letter - letters];
	else if (isdigit(*byte))
		return refuse(compiler, start, "back-references are not supported");
	else if (*byte < 0x80 && isalpha(*byte))
		return refuse(compiler, start, "unknown escape");
	return true;
}

/* `[:name:]`, within brackets. */
static bool parse_class(struct regex_compiler *compiler, struct regex_set *set)
{
	const char *name = compiler->at + 2;

	for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
		size_t length = strlen(classes[i].name);

		if (starts_with(name, classes[i].name) && starts_with(name + length, ":]")) {
			set_add_class(set, &classes[i], false);
			compiler->at = name + length + 2;
			return true;
		}
	}
	return refuse(compiler, compiler->at, "unknown character class");
}

static bool parse_range(struct regex_compiler *compiler, struct regex_set *set)
{
	const char *start = compiler->at;
	u8 low, high;

	if (!parse_byte(compiler, &low))
		return false;
	high = low;
	if (compiler->at[0] == '-' && compiler->at[1] && compiler->at[1] != ']') {
		compiler->at++;
		if (!parse_byte(compiler, &high))
			return false;
	}
	if (high < low)
		return refuse(compiler, start, "the range runs backwards");
	for (unsigned byte = low; byte <= high; byte++)
		set_add(set, byte);
	return true;
}

static bool parse_brackets(struct regex_compiler *compiler)
{
	const char *open = compiler->at++;
	bool negated = *compiler->at == '^';
	struct regex_set set = {};

	compiler->at += negated;

	/* A `]` that comes first is a member. */
	do {
		if (!*compiler->at)
			return refuse(compiler, open, "this [ has no closing ]");
		if (accept_class_escape(compiler, &set))
			continue;
		if (!(starts_with(compiler->at, "[:") ? parse_class : parse_range)(compiler, &set))
			return false;
	} while (*compiler->at != ']');
	compiler->at++;
	if (negated)
		set_invert(&set);
	emit_set(compiler, &set);
	return true;
}

static bool parse_alternatives(struct regex_compiler *compiler);

static bool parse_group(struct regex_compiler *compiler)
{
	const char *open = compiler->at;
	bool captures = !starts_with(open, "(?:");
	long group = compiler->group_count;

	compiler->at += captures ? 1 : 3;
	compiler->group_count += captures;
	if (compiler->group_count > GROUP_LIMIT)
		return refuse(compiler, open, "the limit is 31 groups; (?:...) does not count");
	if (++compiler->depth > PARENTHESIS_LIMIT)
		return refuse(compiler, open, "parentheses nest more than 100 deep, the limit");
	if (captures)
		emit(compiler, REGEX_SAVE, 2 * group);
	if (!parse_alternatives(compiler))
		return false;
	if (*compiler->at != ')')
		return refuse(compiler, open, "this ( has no closing )");
	if (captures)
		emit(compiler, REGEX_SAVE, 2 * group + 1);
	compiler->at++;
	compiler->depth--;
	return true;
}

static bool is_repetition(char c)
{
	return c == '*' || c == '+' || c == '?' || c == '{';
}

static bool parse_atom(struct regex_compiler *compiler)
{
	struct regex_set set = {};
	char first = *compiler->at;
	u8 byte;

	if (is_repetition(first))
		return refuse(compiler, compiler->at, "there is nothing to repeat");
	if (first == '(')
		return parse_group(compiler);
	if (first == '[')
		return parse_brackets(compiler);
	if (accept_class_escape(compiler, &set)) {
		emit_set(compiler, &set);
		return true;
	}
	if (!parse_byte(compiler, &byte))
		return false;
	if (first == '.') {
		set_invert(&set);
		emit_set(compiler, &set);
	} else if (first == '^' || first == '$') {
		emit(compiler, first == '^' ? REGEX_BEGIN : REGEX_END, 0);
		if (is_repetition(*compiler->at))
			return refuse(compiler, compiler->at, "an anchor cannot be repeated");
	} else {
		emit(compiler, REGEX_BYTE, byte);
	}
	return true;
}

/* A count too large for any program comes back as just over the limit. */
static long parse_count(struct regex_compiler *compiler, long if_absent)
{
	long count = 0;

	if (!isdigit((u8)*compiler->at))
		return if_absent;
	for (; isdigit((u8)*compiler->at); compiler->at++)
		count = MIN(count * 10 + (*compiler->at - '0'), REGEX_INSTRUCTION_LIMIT + 1);
	return count;
}

static bool parse_repetition(struct regex_compiler *compiler, long *least, long *most)
{
	const char *start = compiler->at++;

	*least = *start == '+';
	*most = *start == '?' ? 1 : UNBOUNDED;
	if (*start != '{')
		return true;
	*least = *most = parse_count(compiler, 0);
	if (*compiler->at == ',') {
		compiler->at++;
		*most = parse_count(compiler, UNBOUNDED);
	}
	if (*compiler->at != '}' || compiler->at == start + 1)
		return refuse(compiler, start, "expected {N}, {N,} or {N,M}");
	compiler->at++;
	if (*most != UNBOUNDED && *most < *least)
		return refuse(compiler, start, "the first count is larger than the second");
	return true;
}

static void emit_copy(struct regex_compiler *compiler, const struct regex_instruction *code,
		      long size)
{
	for (long i = 0; i < size; i++)
		vec_push(&compiler->code, code[i]);
}

/* Replaces the code from @start on by its repetition. */
static bool repeat_code(struct regex_compiler *compiler, size_t start, long least, long most)
{
	long size = (long)(compiler->code.count - start);

	if (!size)
		return true;
	if (!has_room(compiler, start + size * MAX(least, most)))
		return false;

	AUTO_FREE struct regex_instruction *body = xcalloc(size, sizeof(*body));

	memcpy(body, &compiler->code.items[start], size * sizeof(*body));
	compiler->code.count = start;
	for (long i = 0; i < least; i++)
		emit_copy(compiler, body, size);
	if (most != UNBOUNDED) {
		for (long left = most - least; left; left--) {
			emit(compiler, REGEX_SPLIT, left * (size + 1));
			emit_copy(compiler, body, size);
		}
		return true;
	}
	if (!least) {
		emit(compiler, REGEX_SPLIT, size + 3);
		emit_copy(compiler, body, size);
	}
	emit(compiler, REGEX_SPLIT, 2);
	emit(compiler, REGEX_JUMP, -size - 1);
	return true;
}

/* Outside parentheses a `)` stands for itself, as POSIX says. */
static bool ends_sequence(const struct regex_compiler *compiler)
{
	char c = *compiler->at;

	return !c || c == '|' || (c == ')' && compiler->depth);
}

static bool parse_sequence(struct regex_compiler *compiler)
{
	while (!ends_sequence(compiler)) {
		size_t start = compiler->code.count;
		long least, most;

		if (!parse_atom(compiler))
			return false;
		while (has_room(compiler, compiler->code.count) && is_repetition(*compiler->at))
			if (!parse_repetition(compiler, &least, &most) ||
			    !repeat_code(compiler, start, least, most))
				return false;
		if (!has_room(compiler, compiler->code.count))
			return false;
	}
	return true;
}

static bool parse_alternatives(struct regex_compiler *compiler)
{
	size_t start = compiler->code.count;

	if (!parse_sequence(compiler))
		return false;
	while (*compiler->at == '|') {
		long size = (long)(compiler->code.count - start);

		/* SPLIT, the alternatives so far, a JUMP to the end, and the new one. */
		compiler->at++;
		emit(compiler, REGEX_SPLIT, 0);

		struct regex_instruction *code = &compiler->code.items[start];

		memmove(code + 1, code, size * sizeof(*code));
		*code = (struct regex_instruction){ REGEX_SPLIT, (s16)(size + 2) };

		size_t jump = compiler->code.count;

		emit(compiler, REGEX_JUMP, 0);
		if (!has_room(compiler, compiler->code.count) || !parse_sequence(compiler))
			return false;
		compiler->code.items[jump].operand = (s16)(compiler->code.count - jump);
	}
	return true;
}

/* Adds the bytes that can be consumed first from instruction @at, in the middle of a subject. */
static void add_first_bytes(const struct regex_compiler *compiler, size_t at, bool *seen,
			    struct regex_set *first)
{
	while (!seen[at]) {
		struct regex_instruction instruction = compiler->code.items[at];

		seen[at] = true;
		switch (instruction.operation) {
		case REGEX_SPLIT:
			add_first_bytes(compiler, at + instruction.operand, seen, first);
			at++;
			break;
		case REGEX_JUMP:
			at += instruction.operand;
			break;
		case REGEX_SAVE:
			at++;
			break;
		case REGEX_BYTE:
			set_add(first, instruction.operand);
			return;
		case REGEX_SET:
			for (size_t i = 0; i < sizeof(first->bits); i++)
				first->bits[i] |= compiler->sets.items[instruction.operand].bits[i];
			return;
		default:
			/* An anchor cannot match here, and the start has any empty match. */
			return;
		}
	}
}

/* Lays out the work space, and returns its size. */
static size_t plan_work(const struct regex_compiler *compiler, struct regex_program *header)
{
	size_t threads = 0, choices = 0;

	vec_for_each(instruction, &compiler->code) {
		threads +=
			instruction->operation == REGEX_BYTE || instruction->operation == REGEX_SET;
		choices += instruction->operation == REGEX_SPLIT ||
			   instruction->operation == REGEX_SAVE;
	}

	size_t list_size = threads * REGEX_THREAD_SIZE(compiler->group_count);

	header->visited = sizeof(struct regex_machine);
	header->stack = header->visited + ROUND_UP(compiler->code.count * sizeof(u16), 8);
	header->lists[0] = header->stack + ROUND_UP(choices * sizeof(struct regex_choice), 8);
	header->lists[1] = header->lists[0] + list_size;
	return header->lists[1] + list_size;
}

static size_t write_program(const struct regex_compiler *compiler, struct text *program)
{
	static const struct regex_set empty;
	size_t code_size = compiler->code.count * sizeof(struct regex_instruction);
	AUTO_FREE bool *seen = xcalloc(compiler->code.count, sizeof(*seen));
	struct regex_program header = {
		.instruction_count = compiler->code.count,
		.group_count = compiler->group_count,
		.sets = sizeof(header) + code_size,
	};
	size_t work_size = plan_work(compiler, &header);

	add_first_bytes(compiler, 0, seen, &header.first);
	header.anchored = !memcmp(&header.first, &empty, sizeof(empty));
	text_add(program, &header, sizeof(header));
	text_add(program, compiler->code.items, code_size);
	vec_for_each(set, &compiler->sets)
		text_add(program, set, sizeof(*set));
	return work_size;
}

/* The largest program that is sure to get through any string in one repeat(). */
static size_t instruction_limit(size_t string_size)
{
	size_t fixed = REGEX_ROUNDS_PER_BYTE(0), each = REGEX_ROUNDS_PER_BYTE(1) - fixed;

	return MIN((REGEX_ROUND_LIMIT / string_size - fixed) / each, REGEX_INSTRUCTION_LIMIT);
}

bool regex_compile(const char *pattern, size_t string_size, struct text *program, size_t *work_size,
		   struct error *error)
{
	CLEANUP(compiler_free)
	struct regex_compiler compiler = {
		.pattern = pattern,
		.at = pattern,
		.error = error,
		.instruction_limit = instruction_limit(string_size),
		.group_count = 1,
	};

	if (strlen(pattern) > PATTERN_LIMIT)
		return fail(error, "the regular expression is too large: the limit is %d bytes",
			    PATTERN_LIMIT);
	if (!parse_alternatives(&compiler))
		return false;
	emit(&compiler, REGEX_MATCH, 0);
	if (!has_room(&compiler, compiler.code.count))
		return false;
	*work_size = write_program(&compiler, program);
	return true;
}
