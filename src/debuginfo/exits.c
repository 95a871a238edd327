#include "debuginfo/exits.h"

#include <gelf.h>

#include "arch/registers.h"
#include "debuginfo/obstacles.h"

enum {
	FOLLOWED_LIMIT = 64 /* functions in one chain of tail calls */
};

enum exit_kind {
	EXIT_RETURN,
	EXIT_TAIL_CALL,
	EXIT_INDIRECT, /* a tail call through a pointer, or else a switch */
	EXIT_OTHER,    /* a jump to code that has no name, or no jump at all */
};

struct exit {
	enum exit_kind kind;
	const struct instruction *instruction;
};

struct exits {
	struct exit *items;
	size_t count, capacity;
};

bool exits_must_avoid_trampolines(struct object *object)
{
	static const char *const marks[] = { "libstdc++", "libc++", "_Unwind_Resume" };
	const struct object_section *names = object_section(object, ".dynstr");

	/*
	 * The C library has tables for thread cancellation, but throws nothing of its own accord.
	 */
	if (object_section(object, ".gopclntab") || object_section(object, ".go.buildinfo"))
		return true;
	for (size_t i = 0; names && names->bytes && i < ARRAY_SIZE(marks); i++) {
		if (memmem(names->bytes, names->size, marks[i], strlen(marks[i])))
			return true;
	}
	return object_symbol(object, "__gxx_personality_v0") ||
	       object_symbol(object, "rust_eh_personality");
}

/* Whether the stack at @address is as a call leaves it. Without frame rules, that is assumed. */
static bool has_no_frame(struct object *object, u64 address)
{
	const struct machine *machine = machine_find(object_machine(object));
	AUTO_FREE Dwarf_Frame *frame = object_frame(object, address);
	Dwarf_Op *rule;
	size_t count;

	if (!frame || !machine || dwarf_frame_cfa(frame, &rule, &count))
		return true;
	return count == 1 && rule->atom == DW_OP_bregx && rule->number == machine->sp &&
	       rule->number2 == machine->return_address_size;
}

/* The code of the function that begins at @entry; none if its extent is unknown. */
static struct ranges find_extent(struct object *object, u64 entry)
{
	struct arena *arena = object_arena(object);
	const struct object_symbol *symbol = object_symbol_at(object, entry);
	struct body *body = body_at(object, entry);
	struct ranges ranges = {};

	if (body && body->function->entry == entry)
		return body->function->ranges;
	if (!symbol || symbol->address != entry)
		return ranges;
	vec_push_in(arena, &ranges, (struct range){ entry, entry + symbol->size });
	if ((symbol = object_symbol(object, arena_printf(arena, "%s.cold", symbol->name))))
		vec_push_in(arena, &ranges,
			    (struct range){ symbol->address, symbol->address + symbol->size });
	return ranges;
}

static void classify(struct object *object, const struct flow *flow, const struct ranges *ranges,
		     const struct instruction *instruction, struct exits *exits)
{
	enum instruction_kind kind = instruction->kind;

	if (kind == INSTRUCTION_RETURN) {
		vec_push(exits, (struct exit){ EXIT_RETURN, instruction });
	} else if (kind == INSTRUCTION_INDIRECT_JUMP) {
		if (has_no_frame(object, instruction->address))
			vec_push(exits, (struct exit){ EXIT_INDIRECT, instruction });
	} else if ((kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CONDITIONAL) &&
		   !ranges_contain(ranges, instruction->target)) {
		vec_push(exits, (struct exit){ has_no_frame(object, instruction->address) ?
						       EXIT_TAIL_CALL :
						       EXIT_OTHER,
					       instruction });
	} else if (flow_continues(flow, instruction) && !instruction_is_call(kind) &&
		   kind != INSTRUCTION_NOP && kind != INSTRUCTION_SYSCALL &&
		   !ranges_contain(ranges, instruction->address + instruction->length)) {
		vec_push(exits, (struct exit){ EXIT_OTHER, instruction });
	}
}

/* Adds the ways out of the function at @entry. Fails if its code cannot be made out. */
static bool find_exits(struct object *object, u64 entry, struct exits *exits)
{
	struct ranges ranges = find_extent(object, entry);
	const struct flow *flow = flow_decode(object, &ranges);

	for (size_t i = 0; flow && i < flow->instructions.count; i++)
		classify(object, flow, &ranges, &flow->instructions.items[i], exits);
	return flow != NULL;
}

/* Compilers end a switch by adding a table's entry to its base, or by indexing it in the jump. */
static bool is_switch(struct object *object, const struct instruction *jump)
{
	size_t available;
	const u8 *code = object_bytes(object, jump->address, &available);
	const u8 *before = object_bytes(object, jump->address - 4, &available);

	if (!before)
		return false;
	if (object_machine(object) == EM_AARCH64)
		return before[3] == 0x8b;
	return code[0] == 0x3e ||
	       (code[0] == 0xff && code[1] == 0x24 && (code[2] & 0xc7) == 0xc5) ||
	       ((before[1] & 0xf8) == 0x48 && before[2] == 0x01 && before[3] >= 0xc0);
}

static void add_site(const struct code_site *entry, u64 address, enum moment moment, bool is_shared,
		     struct code_sites *sites)
{
	struct code_site *site = code_site_copy(entry);

	site->address = address;
	site->moment = moment;
	site->entry = entry;
	site->needs_entry = is_shared || entry->caller;
	site->refusal = NULL;
	obstacles_check(site);
	site->refusal = site->refusal ?: entry->refusal;
	site->takes_breakpoint = false;
	vec_push(sites, site);
}

/* Returns whether every way out has led to a return instruction. */
static bool follow_exits(const struct code_site *entry, u64 start, struct exits *exits,
			 struct code_sites *sites)
{
	struct object *object = entry->object;
	u64 followed[FOLLOWED_LIMIT] = { start };
	size_t own = exits->count, count = 1;
	bool is_whole = true;

	for (size_t i = 0; i < exits->count; i++) {
		const struct exit exit = exits->items[i];
		const struct instruction *instruction = exit.instruction;
		bool is_known = false;

		if (exit.kind == EXIT_RETURN)
			add_site(entry, instruction->address, MOMENT_RETURNING, i >= own, sites);
		if (exit.kind == EXIT_INDIRECT && !is_switch(object, instruction)) {
			add_site(entry, instruction->address, MOMENT_LEAVING, i >= own, sites);
			is_whole = false;
		}
		is_whole &= exit.kind != EXIT_OTHER;
		if (exit.kind != EXIT_TAIL_CALL)
			continue;
		for (size_t j = 0; j < count; j++)
			is_known |= followed[j] == instruction->target;
		if (is_known)
			continue;
		if (count < FOLLOWED_LIMIT && find_exits(object, instruction->target, exits)) {
			followed[count++] = instruction->target;
			continue;
		}
		if (instruction->kind == INSTRUCTION_JUMP)
			add_site(entry, instruction->address, MOMENT_LEAVING, i >= own, sites);
		is_whole = false;
	}
	return is_whole;
}

/* A trampoline replaces the word at the top of the stack, which had better be a return address. */
static bool is_entered_by_call(struct object *object, u64 address)
{
	GElf_Ehdr header;

	return has_no_frame(object, address) &&
	       (!gelf_getehdr(object_elf(object), &header) || header.e_entry != address);
}

bool exits_find(const struct code_site *entry, enum trampolines trampolines,
		struct code_sites *sites, struct error *error)
{
	struct object *object = entry->object;
	u64 start = entry->body ? entry->body->function->entry : entry->values_address;
	struct exits exits = {};
	size_t before = sites->count;

	if (object_kind(object) != OBJECT_PROGRAM) {
		add_site(entry, start, MOMENT_RETURNED, false, sites);
		return true;
	}
	bool is_decoded = find_exits(object, start, &exits), only_returns = is_decoded;

	vec_for_each(exit, &exits)
		only_returns &= exit->kind == EXIT_RETURN;

	bool is_whole = (only_returns || trampolines != TRAMPOLINES_FOR_TAIL_CALLS) &&
			follow_exits(entry, start, &exits, sites) && is_decoded;

	if (!is_whole && trampolines != TRAMPOLINES_NEVER && is_entered_by_call(object, start)) {
		sites->count = before;
		add_site(entry,
			 entry->moment == MOMENT_ENTRY && !entry->caller ? entry->address : start,
			 MOMENT_RETURNED, false, sites);
	}
	vec_free(&exits);
	/* Whichever way a call leaves, that must take away what its entry noted. */
	for (size_t i = before; i < sites->count; i++)
		sites->items[i]->needs_entry = (*vec_last(sites))->needs_entry;
	if (sites->count > before)
		return true;
	if (!is_decoded && trampolines == TRAMPOLINES_NEVER)
		return fail(error,
			    "the return instructions of %s cannot be found, and a trampoline "
			    "would break the program's exceptions",
			    entry->function);
	return fail(error, "%s never returns", entry->function);
}
