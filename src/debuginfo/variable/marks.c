#include "debuginfo/variable/marks.h"

#include <ctype.h>

#include "base/reader.h"
#include "debuginfo/variable/variables.h"

enum {
	NOTE_TYPE = 3,
	NESTING_LIMIT = 32,
};

/* Spaces divide the arguments, except inside aarch64's brackets. */
static void split_arguments(const char *at, struct arena *arena, struct names *arguments)
{
	while (*(at += strspn(at, " "))) {
		const char *start = at;

		for (bool inside = false; *at && (inside || *at != ' '); at++)
			inside = *at == '[' || (inside && *at != ']');
		vec_push_in(arena, arguments, arena_strndup(arena, start, at - start));
	}
}

/* Three addresses, and then three strings. */
static void read_mark(struct object *object, struct reader *note, struct arena *arena,
		      struct marks *marks)
{
	const struct object_section *base = object_section(object, ".stapsdt.base");
	const char *strings[3];
	u64 addresses[3];

	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		addresses[i] =
			reader_number(note, object_is_64_bit(object) ? sizeof(u64) : sizeof(u32));
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		strings[i] = reader_string(note);
	if (note->failed)
		return;

	/* Prelinking moves the sections but not the notes. A discarded function's mark is at 0. */
	u64 moved = base && addresses[1] ? base->address - addresses[1] : 0;
	struct mark mark = {
		.provider = strings[0],
		.name = strings[1],
		.address = addresses[0] + moved,
		.semaphore = addresses[2] ? addresses[2] + moved : 0,
	};

	split_arguments(strings[2], arena, &mark.arguments);
	if (addresses[0])
		vec_push_in(arena, marks, mark);
}

void marks_read(struct object *object, struct arena *arena, struct marks *marks)
{
	const struct object_section *section = object_section(object, ".note.stapsdt");

	if (!section || !section->bytes)
		return;

	struct reader notes = { section->bytes, section->bytes + section->size, false }, note;

	while (notes_next(&notes, "stapsdt", NOTE_TYPE, &note))
		read_mark(object, &note, arena, marks);
}

struct scanner {
	const struct machine *machine;
	const char *at;
};

static bool accept(struct scanner *scanner, const char *word)
{
	scanner->at += strspn(scanner->at, " ");
	if (!starts_with(scanner->at, word))
		return false;
	scanner->at += strlen(word);
	return true;
}

static bool scan_number(struct scanner *scanner, s64 *number)
{
	char *end;

	*number = (s64)strtoull(scanner->at, &end, 0);

	bool is_there = end != scanner->at;

	scanner->at = end;
	return is_there;
}

static bool scan_name(struct scanner *scanner, char *name, size_t size)
{
	size_t length = 0;

	scanner->at += strspn(scanner->at, " ");
	while (isalnum((u8)scanner->at[length]) || scanner->at[length] == '_' ||
	       scanner->at[length] == '.')
		length++;
	if (!length || length >= size)
		return false;
	memcpy(name, scanner->at, length);
	name[length] = '\0';
	scanner->at += length;
	return true;
}

static bool scan_register(struct scanner *scanner, struct register_part *part)
{
	struct scanner ahead = *scanner;
	char name[8];

	if (!scan_name(&ahead, name, sizeof(name)) ||
	    !machine_find_register(scanner->machine, name, part))
		return false;
	*scanner = ahead;
	return true;
}

/* gcc writes these in lower case, and clang in upper. */
static bool accept_modifier(struct scanner *scanner, const char *word)
{
	if (strncasecmp(scanner->at, word, strlen(word)) != 0)
		return false;
	scanner->at += strlen(word);
	return true;
}

/* "8", "table", "8+table", "table-8" or "8+own@tpoff" */
static bool scan_sum(struct scanner *scanner, struct mark_argument *argument)
{
	while (*scanner->at && !strchr("(]", *scanner->at)) {
		s64 number;

		if (scan_number(scanner, &number)) {
			argument->number = (s64)((u64)argument->number + number);
			continue;
		}
		accept(scanner, "+");
		if (*argument->symbol ||
		    !scan_name(scanner, argument->symbol, sizeof(argument->symbol)))
			return false;
		if (accept_modifier(scanner, "@tpoff"))
			argument->use = MARK_THREAD_DISTANCE;
		else if (accept_modifier(scanner, "@dtpoff"))
			argument->use = MARK_BLOCK_OFFSET;
		else if (accept_modifier(scanner, "@gotpcrel")) /* a word that has the address */
			argument->is_in_memory = false;
	}
	return true;
}

/* "%eax", "$5", "table+8(%rip)", "%fs:own@tpoff" or "-8(%rbp,%rax,4)" */
static bool scan_x86(struct scanner *scanner, struct mark_argument *argument)
{
	s64 scale = 1;

	argument->adds_thread_pointer = accept(scanner, "%fs:");
	if (!argument->adds_thread_pointer && accept(scanner, "%"))
		return scan_register(scanner, &argument->base);
	argument->is_in_memory = !accept(scanner, "$");
	if (!scan_sum(scanner, argument))
		return false;
	if (accept(scanner, "(%rip)"))
		return *argument->symbol;
	if (!accept(scanner, "("))
		return true;
	if (accept(scanner, "%") && !scan_register(scanner, &argument->base))
		return false;
	if (accept(scanner, ",%") && !scan_register(scanner, &argument->index))
		return false;
	if (accept(scanner, ",") && !scan_number(scanner, &scale))
		return false;
	argument->scale = scale;
	return accept(scanner, ")");
}

/* "x0", "5", "[sp, 16]", "[x0, :lo12:table]" or "[x0, w1, sxtw 2]" */
static bool scan_aarch64(struct scanner *scanner, struct mark_argument *argument)
{
	s64 shift = 0;

	if (accept(scanner, "xzr") || accept(scanner, "wzr"))
		return true;
	if (!accept(scanner, "[")) {
		accept(scanner, "#");
		return scan_number(scanner, &argument->number) ||
		       scan_register(scanner, &argument->base);
	}
	argument->is_in_memory = true;
	if (!scan_register(scanner, &argument->base))
		return false;
	if (accept(scanner, ",") && !scan_register(scanner, &argument->index)) {
		accept(scanner, "#");
		if (accept(scanner, ":lo12:"))
			argument->use = MARK_PAGE_OFFSET;
		if (!(argument->use ? scan_sum(scanner, argument) :
				      scan_number(scanner, &argument->number)))
			return false;
	}
	if (accept(scanner, ",")) {
		argument->is_index_signed = accept(scanner, "sxtw");
		if (!argument->is_index_signed && !accept(scanner, "uxtw") &&
		    !accept(scanner, "lsl"))
			return false;
		accept(scanner, "#");
		scan_number(scanner, &shift);
	}
	argument->scale = 1U << (shift & 7);
	return accept(scanner, "]");
}

bool mark_parse_argument(const struct machine *machine, const char *text,
			 struct mark_argument *argument)
{
	struct scanner scanner = { machine, text };
	s64 size = -(s64)sizeof(u64);

	*argument = (struct mark_argument){};
	if (text[strspn(text, "-0123456789f")] == '@') {
		scan_number(&scanner, &size);
		argument->is_float = accept(&scanner, "f");
		if (!accept(&scanner, "@") || size < -8 || size > 8)
			return false;
	}
	argument->is_signed = size < 0;
	argument->size = llabs(size);
	if (__builtin_popcount(argument->size) != 1 || !*scanner.at)
		return false;
	return (machine->elf == EM_X86_64 ? scan_x86 : scan_aarch64)(&scanner, argument) &&
	       !*scanner.at;
}

static bool declares(struct object *object, Dwarf_Die *owner, const struct object_symbol *symbol,
		     unsigned depth)
{
	die_for_each_child(child, owner) {
		const struct code_variable variable = { .object = object, .die = *child };

		if (dwarf_tag(child) == DW_TAG_variable && variable_is_static(&variable)) {
			const struct term *address =
				variable_locate(NULL, &variable).pieces.items->term;

			if (address->number == symbol->address &&
			    (address->kind == TERM_THREAD_LOCAL) ==
				    (symbol->kind == OBJECT_SYMBOL_THREAD_LOCAL))
				return true;
		}
		if (depth < NESTING_LIMIT && declares(object, child, symbol, depth + 1))
			return true;
	}
	return false;
}

const struct object_symbol *mark_find_symbol(struct object *object, const struct mark *mark,
					     const char *name, struct error *error)
{
	size_t count;
	const struct object_symbol *symbols = object_symbols(object, &count);
	const struct object_symbol *unique = object_unique_symbol(object, name);

	if (unique)
		return unique;

	bool has_several = object_symbol(object, name) != NULL;
	struct dwarf_unit *unit = has_several ? unit_at(object, mark->address) : NULL;

	for (size_t i = 0; unit && i < count; i++)
		if (streq(symbols[i].name, name) && declares(object, &unit->root, &symbols[i], 0))
			return &symbols[i];
	return fail_with(NULL, error, 0, "this argument is in '%s', and %s has %s of that name",
			 name, object_path(object), has_several ? "several symbols" : "no symbol");
}
