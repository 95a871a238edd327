/* Finds functions by their symbols: those with no DWARF, aliases, and ifuncs. */
#include <ctype.h>

#include "base/text.h"
#include "debuginfo/code_search.h"

enum {
	RESOLVER_LIMIT = 2048, /* bytes of a resolver whose symbol has no size */
	AARCH64_REGISTERS = 32,
	PAGE_KNOWN = 1 /* added to a page, since the code of a small library is in page 0 */
};

static void add_function(struct code_search *search, const char *name, u64 address, bool is_global)
{
	const char *file = search->query->file;

	if (map_get_number(&search->entries, address))
		return;
	*map_put_number(&search->entries, address) = search;

	struct body *body = body_at(search->object, address);
	struct code_site *site = body && body->function->entry == address ?
					 code_site_entering(body) :
					 code_site_of_symbol(search->object, name, address);

	if (file && !(site->file && source_file_matches(file, site->file)))
		return;
	if (!site->body || !starts_with(name, "_Z"))
		site->function = name;
	site->is_exported |= is_global;
	vec_push(&search->found, site);
}

static s64 sign_extend(u64 value, unsigned width)
{
	return (s64)(value << (64 - width)) >> (64 - width);
}

/* The address that `lea d(%rip)` or `mov $address` makes, or 0. */
static u64 x86_address_taken(const u8 *code, const struct instruction *instruction)
{
	bool is_lea = instruction->length == 7 && code[1] == 0x8d && (code[2] & 0xc7) == 0x05;
	bool is_move = instruction->length == 5 && (code[0] & 0xf8) == 0xb8;
	s32 number;

	if (!is_lea && !is_move)
		return 0;
	memcpy(&number, code + instruction->length - sizeof(number), sizeof(number));
	return is_lea ? instruction->address + instruction->length + number : (u32)number;
}

/* The address that `adr`, or `add` after `adrp`, makes; or 0. */
static u64 aarch64_address_taken(const u8 *code, u64 address, u64 pages[AARCH64_REGISTERS])
{
	u32 word;

	memcpy(&word, code, sizeof(word));
	s64 distance = sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21);

	if ((word & 0x9f000000) == 0x10000000)
		return address + distance;
	if ((word & 0x9f000000) == 0x90000000)
		pages[word & 31] = (address & ~(u64)0xfff) + distance * 0x1000 + PAGE_KNOWN;
	if ((word & 0xffc00000) == 0x91000000 && pages[word >> 5 & 31])
		return pages[word >> 5 & 31] - PAGE_KNOWN + (word >> 10 & 0xfff);
	return 0;
}

/* A wrong guess would put a breakpoint in the middle of an instruction. */
static bool begins_function(struct object *object, u64 address)
{
	const struct object_section *section = object_section_at(object, address);
	const struct object_symbol *symbol = object_symbol_at(object, address);
	AUTO_FREE Dwarf_Frame *frame = NULL;
	Dwarf_Addr start = 0;

	if (!section || !section->is_code)
		return false;
	if (symbol && symbol->address == address)
		return true;
	frame = object_frame(object, address);
	return frame && dwarf_frame_info(frame, &start, NULL, NULL) >= 0 && start == address;
}

/*
 * An ifunc's symbol names a resolver, which picks an implementation when the program is loaded.
 * Every function whose address it takes gets a probe, since only the chosen one will run.
 */
static void add_implementations(struct code_search *search, const struct object_symbol *resolver)
{
	struct object *object = search->object;
	u64 end = resolver->address + (resolver->size ?: RESOLVER_LIMIT),
	    pages[AARCH64_REGISTERS] = {};
	struct instruction instruction;
	size_t available;

	for (u64 at = resolver->address; at < end && flow_instruction(object, at, &instruction);
	     at += instruction.length) {
		const u8 *code = object_bytes(object, at, &available);
		u64 taken = object_machine(object) == EM_X86_64 ?
				    x86_address_taken(code, &instruction) :
				    aarch64_address_taken(code, at, pages);

		if (taken && begins_function(object, taken))
			add_function(search, resolver->name, taken, resolver->is_global);
		if (!resolver->size && instruction.kind == INSTRUCTION_RETURN)
			break;
	}
}

/* Compares the names in a mangled C++ symbol, up to its first template argument or parameter. */
static bool demangled_matches(const char *pattern, const char *name)
{
	AUTO_TEXT struct text plain = {};
	char *end;

	if (!starts_with(name, "_Z"))
		return false;
	name += strlen("_Z");
	bool is_nested = name[0] == 'N';

	for (name += strspn(name, "NKL"); isdigit((u8)name[0]) && (is_nested || !plain.length);) {
		size_t length = strtoul(name, &end, 10);

		length = strnlen(end, length);
		text_add_string(&plain, "::");
		text_add(&plain, end, length);
		name = end + length;
	}
	/* A constructor or an operator has no name of its own here, only its class's. */
	if (is_nested && name[0] != 'E' && name[0] != 'I' && name[0] != 'B')
		return false;
	for (const char *rest = text_string(&plain); (rest = strstr(rest, "::"));) {
		rest += strlen("::");
		if (glob_matches(pattern, rest))
			return true;
	}
	return false;
}

/* The name to give the site if @symbol matches, or NULL. */
static const char *match_symbol(const struct code_search *search,
				const struct object_symbol *symbol, bool demangles)
{
	const char *pattern = search->query->function, *name = symbol->name;

	if (!demangles && strncmp(pattern, name, strcspn(pattern, "*?[\\")) != 0)
		return NULL;
	if (streq(pattern, name))
		return name;
	/* The kernel names the padding before each function, too. */
	if (symbol_is_fragment(name) || starts_with(name, "__pfx_") || starts_with(name, "__cfi_"))
		return NULL;
	if (name[symbol_stem_length(name)])
		name = arena_strndup(object_arena(search->object), name, symbol_stem_length(name));
	return glob_matches(pattern, name) || (demangles && demangled_matches(pattern, name)) ?
		       name :
		       NULL;
}

void code_search_symbols(struct code_search *search)
{
	struct error ignored;
	bool demangles = !object_dwarf(search->object, &ignored);
	size_t count;
	const struct object_symbol *symbols = object_symbols(search->object, &count);

	if (search->query->file && is_glob(search->query->function))
		return;
	for (enum object_symbol_kind kind = OBJECT_SYMBOL_FUNCTION; kind <= OBJECT_SYMBOL_IFUNC;
	     kind++) {
		for (const struct object_symbol *symbol = symbols; symbol < symbols + count;
		     symbol++) {
			const char *name = symbol->kind == kind ?
						   match_symbol(search, symbol, demangles) :
						   NULL;
			const struct object_section *section =
				name ? object_section_at(search->object, symbol->address) : NULL;

			if (!section || !section->is_code)
				continue;
			if (kind == OBJECT_SYMBOL_IFUNC)
				add_implementations(search, symbol);
			else
				add_function(search, name, symbol->address, symbol->is_global);
		}
	}
}
