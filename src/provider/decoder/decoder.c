#include "provider/decoder/decoder.h"

#include "abi/decoder.h"
#include "provider/decoder/syscall_table.h"

enum {
	NAME_LIMIT = 64
};

struct compiled {
	ref code;
	unsigned depth; /* of the calls that it makes, itself included */
};

struct compiler {
	struct resolver *resolver;
	struct image *image;
	enum syscall_abi abi;
	unsigned depth;

	/* A jump's target is the index of a step until the code has its place. */
	VEC(struct decode_step) steps;
};

struct definition {
	const char *name;
	void (*compile)(struct compiler *compiler, const struct definition *definition);
	const char *text, *otherwise;
};

static struct compiled compile_named(const struct compiler *caller, const char *name);

static struct decode_step *emit(struct compiler *compiler, enum decode_opcode opcode)
{
	vec_push(&compiler->steps, (struct decode_step){ .opcode = opcode });
	return vec_last(&compiler->steps);
}

static struct decode_step *emit_text(struct compiler *compiler, enum decode_opcode opcode,
				     const char *text, size_t length)
{
	AUTO_FREE char *copy = xasprintf("%.*s", (int)length, text);
	struct decode_step *step = emit(compiler, opcode);

	step->target = image_literal(compiler->image, copy);
	return step;
}

static void emit_call(struct compiler *compiler, const char *name)
{
	struct compiled callee = compile_named(compiler, name);

	if (!callee.code)
		BUG("there is no decoder '%s'", name);
	compiler->depth = MAX(compiler->depth, callee.depth);
	emit(compiler, DECODE_CALL)->target = callee.code;
}

static u64 parse_number(const char **at)
{
	char *end;
	u64 number = strtoull(*at, &end, 0);

	*at = end;
	return number;
}

static bool accept(const char **at, const char *word)
{
	bool is_there = starts_with(*at, word);

	*at += is_there ? strlen(word) : 0;
	return is_there;
}

/* "8", "2w" or "2w+4" */
static u64 parse_offset(const struct compiler *compiler, const char **at)
{
	u64 offset = parse_number(at);

	if (accept(at, "w"))
		offset *= syscall_word_size(compiler->abi);
	return offset + (accept(at, "+") ? parse_number(at) : 0);
}

/* A 32-bit program passes a 64-bit argument in two registers. */
static void load_register(struct compiler *compiler, struct decode_step *step, unsigned index)
{
	step->opcode = DECODE_REGISTER;
	step->number = syscall_register_offset(compiler->abi, index);
	if (step->width > syscall_word_size(compiler->abi) * 8) {
		vec_push(&compiler->steps, *step);
		step->opcode = DECODE_JOIN;
		step->number = syscall_register_offset(compiler->abi, index + 1);
	}
}

static void compile_source(struct compiler *compiler, const char **at)
{
	struct scalar scalar = scalar_of(**at, compiler->abi);
	struct decode_step step = {
		.opcode = DECODE_INPUT,
		.width = scalar.width ?: 64,
		.is_signed = scalar.is_signed,
	};

	*at += scalar.width != 0;
	if (accept(at, "$")) {
		load_register(compiler, &step, parse_number(at) - 1);
	} else if (accept(at, "@")) {
		step.opcode = DECODE_FIELD;
		step.number = parse_offset(compiler, at);
	} else if (accept(at, "[]")) {
		step.opcode = DECODE_FIELD;
		step.mask = step.width / 8;
	} else if (accept(at, "&")) {
		step.number = parse_offset(compiler, at);
	} else if (accept(at, "#")) {
		step.opcode = DECODE_INDEX;
	} else if (!accept(at, ".")) {
		BUG("a decoder has no source at '%s'", *at);
	}
	if (accept(at, ":"))
		step.shift = parse_number(at);
	if (accept(at, ":"))
		step.width = parse_number(at);
	vec_push(&compiler->steps, step);
}

/* What is between < and >. */
static void compile_item(struct compiler *compiler, const char **at)
{
	char name[NAME_LIMIT] = "";

	if (accept(at, "again>")) {
		emit(compiler, DECODE_NEXT);
		return;
	}
	compile_source(compiler, at);
	accept(at, " ");
	memcpy(name, *at, MIN(strcspn(*at, ">"), sizeof(name) - 1));
	*at += strlen(name) + 1;
	emit_call(compiler, name);
}

/* Writes a jump that is taken unless the guard holds, and returns its index. */
static size_t compile_guard(struct compiler *compiler, const char **at)
{
	compile_source(compiler, at);

	struct decode_step *test = emit(compiler, DECODE_JUMP);

	test->mask = accept(at, "/") ? parse_number(at) : ~0ULL;
	accept(at, "=");
	test->number = parse_number(at);
	test->target = compiler->steps.count + 1;
	accept(at, " ");
	emit(compiler, DECODE_JUMP);
	return compiler->steps.count - 1;
}

static void compile_template(struct compiler *compiler, const char *at)
{
	do {
		size_t skip = accept(&at, "?") ? compile_guard(compiler, &at) : 0;

		while (*at && *at != '\n') {
			size_t length = strcspn(at, "<\n");

			if (length)
				emit_text(compiler, DECODE_TEXT, at, length);
			at += length;
			if (accept(&at, "<"))
				compile_item(compiler, &at);
		}
		emit(compiler, DECODE_RETURN);
		if (skip)
			compiler->steps.items[skip].target = compiler->steps.count;
	} while (accept(&at, "\n"));
	emit(compiler, DECODE_RETURN);
}

static void compile_form(struct compiler *compiler, const struct definition *definition)
{
	compile_template(compiler, definition->text);
}

/* "PREFIX_: A=1 B C=8/12" */
static void compile_list(struct compiler *compiler, const char *at, enum decode_opcode opcode)
{
	AUTO_TEXT struct text name = {};
	u64 value = opcode == DECODE_FLAG;
	size_t prefix = 0;

	for (; *at; at += strspn(at, " ")) {
		size_t length = strcspn(at, " =:");

		text_truncate(&name, at[length] == ':' ? 0 : prefix);
		text_add(&name, at, length);
		at += length;
		if (accept(&at, ":")) {
			prefix = length;
			continue;
		}

		struct decode_step *step = emit_text(compiler, opcode, name.bytes, name.length);

		if (accept(&at, "="))
			value = parse_number(&at);
		step->number = value;
		step->mask = opcode == DECODE_FLAG && value ? value : ~0ULL;
		if (accept(&at, "/"))
			step->mask = parse_number(&at);
		if (opcode == DECODE_FLAG && value)
			value *= 2;
		else
			value += (s64)value < 0 ? -1 : 1;
	}
}

static void compile_names(struct compiler *compiler, const struct definition *definition)
{
	compile_list(compiler, definition->text, DECODE_NAME);
	compile_template(compiler, definition->otherwise);
}

static void compile_flags(struct compiler *compiler, const struct definition *definition)
{
	compile_list(compiler, definition->text, DECODE_FLAG);
	emit(compiler, DECODE_REST);
	emit_call(compiler, definition->otherwise);
	emit(compiler, DECODE_RETURN);
}

static void compile_number(struct compiler *compiler, const struct definition *definition)
{
	const char *at = definition->otherwise;
	u64 digits = parse_number(&at), weight = 1;
	u8 base = *at == 'x' ? 16 : *at == 'o' ? 8 : 10;
	const char *prefix = definition->text;

	while (digits-- > 1)
		weight *= base;
	emit_text(compiler, *at == 'd' ? DECODE_SIGN : DECODE_TEXT, prefix, strlen(prefix));
	*emit(compiler, DECODE_SCALE) =
		(struct decode_step){ .opcode = DECODE_SCALE, .width = base, .number = weight };
	emit(compiler, DECODE_DIGITS)->width = base;
}

static void compile_bytes(struct compiler *compiler, const struct definition *definition)
{
	const char *quote = definition->text, *options = definition->otherwise;

	if (!strchr(options, 'n')) {
		*emit(compiler, DECODE_INPUT) =
			(struct decode_step){ .width = 64, .number = INT64_MAX };
		emit(compiler, DECODE_COUNT)->number = STRING_SIZE_LIMIT;
	}
	emit_text(compiler, DECODE_TEXT, quote, strlen(quote));

	struct decode_step *bytes = emit(compiler, DECODE_BYTES);

	bytes->number = (strchr(options, 'k') ? BYTES_IN_KERNEL : 0) |
			(strchr(options, 'z') ? BYTES_END_AT_NUL : 0);
	bytes->target = compiler->steps.count + 1;
	emit_text(compiler, DECODE_NAME, quote, strlen(quote));
	emit_text(compiler, DECODE_TEXT, quote, strlen(quote));
	emit_text(compiler, DECODE_NAME, "...", strlen("..."));
}

static void compile_character(struct compiler *compiler, UNUSED const struct definition *definition)
{
	emit(compiler, DECODE_ESCAPE);
	emit(compiler, DECODE_RETURN);
}

static void compile_swapped(struct compiler *compiler, const struct definition *definition)
{
	emit(compiler, DECODE_SWAP);
	compile_number(compiler, definition);
}

static void compile_count(struct compiler *compiler, const struct definition *definition)
{
	struct decode_step *count = emit(compiler, DECODE_COUNT);
	const char *at = definition->text;

	count->number = parse_number(&at);
	count->mask = parse_number(&at);
	emit(compiler, DECODE_RETURN)->mask = ~0ULL;
	emit_text(compiler, DECODE_NAME, definition->otherwise, strlen(definition->otherwise));
}

static void compile_calls(struct compiler *compiler, const struct definition *definition)
{
	enum syscall_abi abi = starts_with(definition->name, "compat") ? ABI_COMPAT : ABI_NATIVE;
	struct decode_step *names;

	emit(compiler, DECODE_SKIP)->number = SYSCALL_NUMBER_LIMIT;
	emit_text(compiler, DECODE_NAME, definition->otherwise, strlen(definition->otherwise));
	for (size_t i = 0; i < SYSCALL_NUMBER_LIMIT; i++)
		vec_push(&compiler->steps, *vec_last(&compiler->steps));
	names = compiler->steps.items + 1;
	for (const struct syscall_row *row = syscall_rows; row < syscall_rows + syscall_row_count;
	     row++)
		if (row->numbers[abi] >= 0)
			names[row->numbers[abi]].target = image_literal(compiler->image, row->name);
}

static const struct definition definitions[] = {
	{ "character", compile_character, NULL, NULL },
	{ "call_name", compile_calls, NULL, "UNKNOWN" },
	{ "compat_call_name", compile_calls, NULL, "UNKNOWN" },
#define SWAPPED(name, prefix, format) { #name, compile_swapped, prefix, format },
#define COUNT(name, limits, more) { #name, compile_count, limits, more },
#define NUMBER(name, prefix, format) { #name, compile_number, prefix, format },
#define BYTES(name, quote, options) { #name, compile_bytes, quote, options },
#define NAMES(name, list, otherwise) { #name, compile_names, list, otherwise },
#define FLAGS(name, list) { #name, compile_flags, list, "x" },
#define FLAGS_AND(name, list, rest) { #name, compile_flags, list, rest },
#define FORM(name, template) { #name, compile_form, template, NULL },
#define POINTER(name, template) FORM(name, "?.=0 NULL\n" template)
#include "provider/decoder/decoders.def"
};

static const struct definition *find_definition(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		if (streq(definitions[i].name, name))
			return &definitions[i];
	return NULL;
}

static struct compiled finish(struct compiler *compiler)
{
	size_t size = compiler->steps.count * sizeof(struct decode_step);
	ref code = image_reserve(compiler->image, REGION_SHARED, size);

	if (compiler->depth >= DECODE_DEPTH)
		BUG("decoders nest too deeply");
	vec_for_each(step, &compiler->steps)
		if (step->opcode == DECODE_JUMP || step->opcode == DECODE_NEXT ||
		    step->opcode == DECODE_BYTES)
			step->target = code + step->target * sizeof(*step);
	image_write(compiler->image, code, compiler->steps.items, size);
	vec_free(&compiler->steps);
	return (struct compiled){ code, compiler->depth + 1 };
}

static struct compiled compile_named(const struct compiler *caller, const char *name)
{
	struct arena *arena = caller->resolver->arena;
	struct map *known = resolver_state(caller->resolver, "decoders", sizeof(*known), NULL);
	struct compiled *forms = map_get(known, name);

	if (forms && forms[caller->abi].code)
		return forms[caller->abi];

	const struct definition *definition = find_definition(name);
	struct compiler compiler = { caller->resolver, caller->image, caller->abi, 0, {} };

	if (!definition)
		return (struct compiled){};
	if (!forms) {
		known->arena = arena;
		forms = arena_array(arena, struct compiled, ABI_COUNT);
		*map_put(known, definition->name) = forms;
	}
	definition->compile(&compiler, definition);
	forms[caller->abi] = finish(&compiler);

	/* Only a template can depend on the size of a word. */
	for (size_t abi = 0; abi < ABI_COUNT && definition->compile != compile_form; abi++)
		forms[abi] = forms[caller->abi];
	return forms[caller->abi];
}

ref decoder_find(struct resolver *resolver, struct image *image, const char *name)
{
	return compile_named(&(struct compiler){ .resolver = resolver, .image = image }, name).code;
}

ref decoder_compile(struct resolver *resolver, struct image *image, const char *template,
		    enum syscall_abi abi)
{
	struct compiler compiler = { .resolver = resolver, .image = image, .abi = abi };

	compile_template(&compiler, template);
	return finish(&compiler).code;
}

void decoder_list(struct names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		vec_push(names, definitions[i].name);
}
