#include "provider/decoder/decoder.h"

#include "abi/decoder.h"
#include "provider/decoder/syscall_table.h"

enum {
	NAME_LIMIT = 64
};

struct compiled {
	ref code;
	unsigned depth; /* of nested decoder calls, counting this one */
};

struct decoder_writer {
	struct resolver *resolver;
	struct image *image;
	enum syscall_abi abi;
	unsigned depth;

	/* A jump's target is the index of a step, until finish() turns it into a ref. */
	VEC(struct decode_step) steps;
};

struct definition {
	const char *name;
	void (*compile)(struct decoder_writer *writer, const struct definition *definition);
	const char *text, *otherwise;
};

static struct compiled compile_named(const struct decoder_writer *caller, const char *name);

static struct decode_step *emit(struct decoder_writer *writer, enum decode_opcode opcode)
{
	vec_push(&writer->steps, (struct decode_step){ .opcode = opcode });
	return vec_last(&writer->steps);
}

static struct decode_step *emit_text(struct decoder_writer *writer, enum decode_opcode opcode,
				     const char *text, size_t length)
{
	AUTO_FREE char *copy = xasprintf("%.*s", (int)length, text);
	struct decode_step *step = emit(writer, opcode);

	step->target = image_literal(writer->image, copy);
	return step;
}

static void emit_call(struct decoder_writer *writer, const char *name)
{
	struct compiled callee = compile_named(writer, name);

	if (!callee.code)
		BUG("there is no decoder '%s'", name);
	writer->depth = MAX(writer->depth, callee.depth);
	emit(writer, DECODE_CALL)->target = callee.code;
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
static u64 parse_offset(const struct decoder_writer *writer, const char **at)
{
	u64 offset = parse_number(at);

	if (accept(at, "w"))
		offset *= syscall_word_size(writer->abi);
	return offset + (accept(at, "+") ? parse_number(at) : 0);
}

/* A 32-bit program passes a 64-bit argument in two registers. */
static void load_register(struct decoder_writer *writer, struct decode_step *step, unsigned index)
{
	step->opcode = DECODE_REGISTER;
	step->number = syscall_register_offset(writer->abi, index);
	if (step->width > syscall_word_size(writer->abi) * 8) {
		vec_push(&writer->steps, *step);
		step->opcode = DECODE_JOIN;
		step->number = syscall_register_offset(writer->abi, index + 1);
	}
}

static void compile_source(struct decoder_writer *writer, const char **at)
{
	struct scalar scalar = scalar_of(**at, writer->abi);
	struct decode_step step = {
		.opcode = DECODE_INPUT,
		.width = scalar.width ?: 64,
		.is_signed = scalar.is_signed,
	};

	*at += scalar.width != 0;
	if (accept(at, "$0")) {
		step.opcode = DECODE_REGISTER;
		step.number = SYSCALL_NUMBER_OFFSET;
	} else if (accept(at, "$")) {
		load_register(writer, &step, parse_number(at) - 1);
	} else if (accept(at, "@")) {
		step.opcode = DECODE_FIELD;
		step.number = parse_offset(writer, at);
	} else if (accept(at, "[]")) {
		step.opcode = DECODE_FIELD;
		step.mask = step.width / 8;
	} else if (accept(at, "&")) {
		step.number = parse_offset(writer, at);
	} else if (accept(at, "#")) {
		step.opcode = DECODE_INDEX;
	} else if (!accept(at, ".")) {
		BUG("a decoder has no source at '%s'", *at);
	}
	if (accept(at, ":"))
		step.shift = parse_number(at);
	if (accept(at, ":"))
		step.width = parse_number(at);
	vec_push(&writer->steps, step);
}

/* What is between < and >. */
static void compile_item(struct decoder_writer *writer, const char **at)
{
	char name[NAME_LIMIT] = "";

	if (accept(at, "again>")) {
		emit(writer, DECODE_NEXT);
		return;
	}
	compile_source(writer, at);
	accept(at, " ");
	memcpy(name, *at, MIN(strcspn(*at, ">"), sizeof(name) - 1));
	*at += strlen(name) + 1;
	emit_call(writer, name);
}

/* Writes a jump that is taken if a line's condition is false, and returns its index. */
static size_t compile_condition(struct decoder_writer *writer, const char **at)
{
	compile_source(writer, at);

	struct decode_step *test = emit(writer, DECODE_JUMP);

	test->mask = accept(at, "/") ? parse_number(at) : ~0ULL;
	accept(at, "=");
	test->number = parse_number(at);
	test->target = writer->steps.count + 1;
	accept(at, " ");
	emit(writer, DECODE_JUMP);
	return writer->steps.count - 1;
}

static void compile_template(struct decoder_writer *writer, const char *at)
{
	do {
		size_t skip = accept(&at, "?") ? compile_condition(writer, &at) : 0;

		while (*at && *at != '\n') {
			size_t length = strcspn(at, "<\n");

			if (length)
				emit_text(writer, DECODE_TEXT, at, length);
			at += length;
			if (accept(&at, "<"))
				compile_item(writer, &at);
		}
		emit(writer, DECODE_RETURN);
		if (skip)
			writer->steps.items[skip].target = writer->steps.count;
	} while (accept(&at, "\n"));
	emit(writer, DECODE_RETURN);
}

static void compile_form(struct decoder_writer *writer, const struct definition *definition)
{
	compile_template(writer, definition->text);
}

/* "PREFIX_: A=1 B C=8/12" */
static void compile_list(struct decoder_writer *writer, const char *at, enum decode_opcode opcode)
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

		struct decode_step *step = emit_text(writer, opcode, name.bytes, name.length);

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

static void compile_names(struct decoder_writer *writer, const struct definition *definition)
{
	compile_list(writer, definition->text, DECODE_NAME);
	compile_template(writer, definition->otherwise);
}

static void compile_flags(struct decoder_writer *writer, const struct definition *definition)
{
	compile_list(writer, definition->text, DECODE_FLAG);
	emit(writer, DECODE_REST);
	emit_call(writer, definition->otherwise);
	emit(writer, DECODE_RETURN);
}

static void compile_number(struct decoder_writer *writer, const struct definition *definition)
{
	const char *at = definition->otherwise;
	u64 digits = parse_number(&at), weight = 1;
	u8 base = *at == 'x' ? 16 : *at == 'o' ? 8 : 10;
	const char *prefix = definition->text;

	while (digits-- > 1)
		weight *= base;
	emit_text(writer, *at == 'd' ? DECODE_SIGN : DECODE_TEXT, prefix, strlen(prefix));
	*emit(writer, DECODE_SCALE) =
		(struct decode_step){ .opcode = DECODE_SCALE, .width = base, .number = weight };
	emit(writer, DECODE_DIGITS)->width = base;
}

static void compile_bytes(struct decoder_writer *writer, const struct definition *definition)
{
	const char *quote = definition->text, *options = definition->otherwise;

	if (!strchr(options, 'n')) {
		*emit(writer, DECODE_INPUT) =
			(struct decode_step){ .width = 64, .number = INT64_MAX };
		emit(writer, DECODE_COUNT)->number = STRING_SIZE_LIMIT;
	}
	emit_text(writer, DECODE_TEXT, quote, strlen(quote));

	struct decode_step *bytes = emit(writer, DECODE_BYTES);

	bytes->number = (strchr(options, 'k') ? BYTES_IN_KERNEL : 0) |
			(strchr(options, 'z') ? BYTES_END_AT_NUL : 0);
	bytes->target = writer->steps.count + 1;
	emit_text(writer, DECODE_NAME, quote, strlen(quote));
	emit_text(writer, DECODE_TEXT, quote, strlen(quote));
	emit_text(writer, DECODE_NAME, "...", strlen("..."));
}

static void compile_character(struct decoder_writer *writer,
			      UNUSED const struct definition *definition)
{
	emit(writer, DECODE_ESCAPE);
	emit(writer, DECODE_RETURN);
}

static void compile_swapped(struct decoder_writer *writer, const struct definition *definition)
{
	emit(writer, DECODE_SWAP);
	compile_number(writer, definition);
}

static void compile_count(struct decoder_writer *writer, const struct definition *definition)
{
	struct decode_step *count = emit(writer, DECODE_COUNT);
	const char *at = definition->text;

	count->number = parse_number(&at);
	count->mask = parse_number(&at);
	emit(writer, DECODE_RETURN)->mask = ~0ULL;
	emit_text(writer, DECODE_NAME, definition->otherwise, strlen(definition->otherwise));
}

static void compile_calls(struct decoder_writer *writer, const struct definition *definition)
{
	enum syscall_abi abi = starts_with(definition->name, "compat") ? ABI_COMPAT : ABI_NATIVE;
	struct decode_step *names;

	emit(writer, DECODE_SKIP)->number = SYSCALL_NUMBER_LIMIT;
	emit_text(writer, DECODE_NAME, definition->otherwise, strlen(definition->otherwise));
	for (size_t i = 0; i < SYSCALL_NUMBER_LIMIT; i++)
		vec_push(&writer->steps, *vec_last(&writer->steps));
	names = writer->steps.items + 1;
	for (const struct syscall_row *row = syscall_rows; row < syscall_rows + syscall_row_count;
	     row++)
		if (row->numbers[abi] >= 0)
			names[row->numbers[abi]].target = image_literal(writer->image, row->name);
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

static struct compiled finish(struct decoder_writer *writer)
{
	size_t size = writer->steps.count * sizeof(struct decode_step);
	ref code = image_reserve(writer->image, REGION_SHARED, size);

	if (writer->depth >= DECODE_DEPTH)
		BUG("decoders nest too deeply");
	vec_for_each(step, &writer->steps)
		if (step->opcode == DECODE_JUMP || step->opcode == DECODE_NEXT ||
		    step->opcode == DECODE_BYTES)
			step->target = code + step->target * sizeof(*step);
	image_write(writer->image, code, writer->steps.items, size);
	vec_free(&writer->steps);
	return (struct compiled){ code, writer->depth + 1 };
}

static struct compiled compile_named(const struct decoder_writer *caller, const char *name)
{
	struct arena *arena = caller->resolver->arena;
	struct map *known = resolver_state(caller->resolver, "decoders", sizeof(*known), NULL);
	struct compiled *forms = map_get(known, name);

	if (forms && forms[caller->abi].code)
		return forms[caller->abi];

	const struct definition *definition = find_definition(name);
	struct decoder_writer writer = { caller->resolver, caller->image, caller->abi, 0, {} };

	if (!definition)
		return (struct compiled){};
	if (!forms) {
		known->arena = arena;
		forms = arena_array(arena, struct compiled, ABI_COUNT);
		*map_put(known, definition->name) = forms;
	}
	definition->compile(&writer, definition);
	forms[caller->abi] = finish(&writer);

	/* Only a template can depend on the size of a word. */
	for (size_t abi = 0; abi < ABI_COUNT && definition->compile != compile_form; abi++)
		forms[abi] = forms[caller->abi];
	return forms[caller->abi];
}

ref decoder_find(struct resolver *resolver, struct image *image, const char *name)
{
	return compile_named(&(struct decoder_writer){ .resolver = resolver, .image = image }, name)
		.code;
}

ref decoder_compile(struct resolver *resolver, struct image *image, const char *template,
		    enum syscall_abi abi)
{
	struct decoder_writer writer = { .resolver = resolver, .image = image, .abi = abi };

	compile_template(&writer, template);
	return finish(&writer).code;
}

void decoder_list(struct names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		vec_push(names, definitions[i].name);
}
