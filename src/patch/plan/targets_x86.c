/*
 * Finds where control may enter x86-64 code from afar. Decoding a large program takes seconds, so
 * this looks at every byte instead, as if an instruction began there. That finds all that decoding
 * would, and a few false targets, each of which only rules out one way of patching.
 */
#include <gelf.h>

#include "base/search.h"
#include "patch/plan/code.h"

/* An address that a `lea` computes from %rip. */
struct code_reference {
	u64 to, from;
};

struct references VEC_OF(struct code_reference);

enum {
	LABEL_LIMIT = 8 /* of one function, that are tried as the base of a table */
};

bool patch_code_is_target(const struct patch_code *code, u64 address)
{
	const struct patch_section *section = patch_code_section(code, address);
	u64 offset = section ? address - section->start : 0;

	return section && section->targets && section->targets[offset / 8] >> offset % 8 & 1;
}

void patch_code_mark(struct patch_code *code, u64 address)
{
	const struct patch_section *section = patch_code_section(code, address);

	if (section && section->targets)
		section->targets[(address - section->start) / 8] |=
			1 << (address - section->start) % 8;
}

static s32 read_s32(const u8 *bytes)
{
	s32 number;

	memcpy(&number, bytes, sizeof(number));
	return number;
}

static bool holds(const struct patch_function *function, u64 address)
{
	return function && address >= function->start && address < function->end;
}

/* Each round takes the four bytes at .operand for the end of an instruction. */
static void scan_code(struct patch_code *code, struct object *object,
		      const struct patch_section *section, struct references *references)
{
	const struct object_symbol *resumer =
		code->has_go ? object_symbol(object, "runtime.deferreturn") : NULL;
	const struct patch_function *function = NULL;
	bool is_fixed = object_is_fixed(object);

	for (u64 at = 1; at + 4 <= section->end - section->start; at++) {
		const u8 *operand = section->bytes + at;
		u8 last = operand[-1], before = at > 1 ? operand[-2] : 0;
		u64 here = section->start + at, target = here + 4 + read_s32(operand);

		if (is_fixed)
			patch_code_mark(code, (u32)read_s32(operand));
		if (last == 0xe8) {
			patch_code_mark(code, target);
			/* After a panic is recovered from, Go goes on at this call. */
			if (resumer && target == resumer->address)
				patch_code_mark(code, here - 1);
		} else if (last == 0xe9 || (before == 0x0f && (last & 0xf0) == 0x80) ||
			   (before == 0xc7 && last == 0xf8)) {
			if (!holds(function, here))
				function = patch_code_function(code, here);
			if (!holds(function, target))
				patch_code_mark(code, target);
		} else if (before == 0x8d && (last & 0xc7) == 0x05) {
			patch_code_mark(code, target);
			vec_push(references, (struct code_reference){ target, here });
		}
	}
}

/* Pointers, tables of addresses, and the addends of the relocations that make both. */
static void scan_data(struct patch_code *code, struct object *object)
{
	GElf_Shdr header;
	u64 word;

	for (Elf_Scn *each = NULL; (each = elf_nextscn(object_elf(object), each));) {
		const struct object_section *section =
			gelf_getshdr(each, &header) && header.sh_flags & SHF_ALLOC ?
				object_section_at(object, header.sh_addr) :
				NULL;

		if (!section || !section->bytes)
			continue;
		for (u64 at = -section->address % 8; at + 8 <= section->size; at += 8) {
			memcpy(&word, section->bytes + at, sizeof(word));
			patch_code_mark(code, word);
		}
	}
}

/*
 * A table of 32-bit distances from @base does not say how long it is. It is read for as long as it
 * leads into code; but from @next on, where something else seems to begin, only into one function.
 */
static void scan_table(struct patch_code *code, struct object *object, u64 table, u64 base,
		       u64 next)
{
	const struct patch_function *first = NULL;
	size_t available;
	const u8 *bytes = object_bytes(object, table, &available);

	for (size_t at = 0; at + 4 <= available; at += 4) {
		u64 target = base + read_s32(bytes + at);

		if (!patch_code_section(code, target) ||
		    (table + at >= next && !holds(first, target)))
			return;
		first = first ?: patch_code_function(code, target);
		patch_code_mark(code, target);
	}
}

/* A function that takes the address of one of its labels may keep distances from that. */
static void scan_label_tables(struct patch_code *code, struct object *object,
			      const struct patch_function *function,
			      const struct code_reference *first, const struct code_reference *end)
{
	CLEANUP(map_free) struct map labels = {};

	for (const struct code_reference *label = first; label < end; label++) {
		if (!holds(function, label->to) || label->to == function->start ||
		    labels.count == LABEL_LIMIT || !map_add_number(&labels, label->to))
			continue;
		for (const struct code_reference *table = first; table < end; table++)
			if (!patch_code_section(code, table->to))
				scan_table(code, object, table->to, label->to, table->to + 4);
	}
}

static void scan_tables(struct patch_code *code, struct object *object,
			struct references *references)
{
	size_t first = 0;

	vec_for_each(function, &code->functions) {
		while (first < references->count && references->items[first].from < function->start)
			first++;

		size_t end = first;

		while (end < references->count && references->items[end].from < function->end)
			end++;
		if (end > first)
			scan_label_tables(code, object, function, references->items + first,
					  references->items + end);
	}
	vec_sort_by(references, to);
	for (size_t i = 0; i < references->count; i++) {
		u64 table = references->items[i].to;
		u64 next = i + 1 < references->count ? references->items[i + 1].to : UINT64_MAX;

		if (table != next && table % 4 == 0)
			scan_table(code, object, table, table, next);
	}
}

void patch_code_find_targets(struct patch_code *code, struct object *object)
{
	AUTO_VEC struct references references = {};

	vec_for_each(section, &code->sections)
		scan_code(code, object, section, &references);
	scan_data(code, object);
	scan_tables(code, object, &references);
}
