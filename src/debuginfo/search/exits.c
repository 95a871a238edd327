#include "debuginfo/search/exits.h"

#include <gelf.h>

#include "arch/registers.h"
#include "debuginfo/code/function_code.h"
#include "debuginfo/elf/go_table.h"
#include "debuginfo/search/obstacles.h"

enum exit_kind {
	EXIT_NONE,
	EXIT_RETURN,
	EXIT_TAIL_CALL,
	EXIT_UNSURE, /* it may leave, or come back */
};

enum frame_state {
	FRAME_UNKNOWN,
	FRAME_ABSENT, /* the stack is as a call leaves it */
	FRAME_PRESENT,
};

static enum frame_state frame_at(struct object *object, u64 address)
{
	const struct machine *machine = machine_find(object_machine(object));
	const struct go_function *go = go_function_at(object, address);
	AUTO_FREE Dwarf_Frame *frame = go ? NULL : object_frame(object, address);
	Dwarf_Op *rule;
	size_t count;
	s32 size;

	if (go && go_frame_size_at(object, go, address, &size))
		return size ? FRAME_PRESENT : FRAME_ABSENT;
	if (!frame || !machine || dwarf_frame_cfa(frame, &rule, &count))
		return FRAME_UNKNOWN;
	return count == 1 && rule->atom == DW_OP_bregx && rule->number == machine->sp &&
			       rule->number2 == machine->return_address_size ?
		       FRAME_ABSENT :
		       FRAME_PRESENT;
}

/* `jmp *table(,%reg,8)` is a switch if the table leads into the function, and not to functions. */
static bool indexes_own_table(struct object *object, const struct function_code *code,
			      const u8 *jump)
{
	size_t available;
	s32 table;
	u64 first;

	jump += jump[0] == 0x3e;
	jump += (jump[0] & 0xf0) == 0x40;
	if (jump[0] != 0xff || jump[1] != 0x24 || (jump[2] & 0xc7) != 0xc5)
		return false;
	memcpy(&table, jump + 3, sizeof(table));

	const u8 *bytes = object_bytes(object, table, &available);

	return bytes && available >= sizeof(first) && memcpy(&first, bytes, sizeof(first)) &&
	       first != code->ranges.items[0].start && ranges_contain(&code->ranges, first);
}

/* Otherwise, compilers end a switch by loading a table's entry, and adding the table's base. */
static bool is_switch(struct object *object, const struct function_code *code, size_t index)
{
	const struct instruction *jump = &code->flow->instructions.items[index];
	size_t available;
	const u8 *bytes = object_bytes(object, jump->address, &available);

	if (object_machine(object) == EM_X86_64 && indexes_own_table(object, code, bytes))
		return true;
	if (index < 2 || code->flow->is_target[index])
		return false;

	const u8 *add = object_bytes(object, jump[-1].address, &available);
	const u8 *load = object_bytes(object, jump[-2].address, &available);

	if (object_machine(object) == EM_AARCH64)
		return add[3] == 0x8b && (add[0] & 31) == (bytes[0] >> 5 | (bytes[1] & 3) << 3);
	return jump[-1].length == 3 && add[1] == 0x01 && add[2] >= 0xc0 && jump[-2].length >= 4 &&
	       load[1] == 0x63;
}

static enum exit_kind classify(struct object *object, const struct function_code *code,
			       size_t index)
{
	const struct instruction *instruction = &code->flow->instructions.items[index];
	enum instruction_kind kind = instruction->kind;

	if (kind == INSTRUCTION_RETURN)
		return instruction->flags & INSTRUCTION_NO_UPROBE ? EXIT_UNSURE : EXIT_RETURN;
	if (kind == INSTRUCTION_INDIRECT_JUMP)
		return frame_at(object, instruction->address) == FRAME_PRESENT ||
				       is_switch(object, code, index) ?
			       EXIT_NONE :
			       EXIT_UNSURE;
	if ((kind == INSTRUCTION_JUMP || kind == INSTRUCTION_CONDITIONAL) &&
	    !ranges_contain(&code->ranges, instruction->target))
		return kind == INSTRUCTION_JUMP &&
				       frame_at(object, instruction->address) != FRAME_PRESENT ?
			       EXIT_TAIL_CALL :
			       EXIT_UNSURE;
	if (flow_continues(code->flow, instruction) && !instruction_is_call(kind) &&
	    kind != INSTRUCTION_NOP &&
	    !ranges_contain(&code->ranges, instruction->address + instruction->length))
		return EXIT_UNSURE;
	return EXIT_NONE;
}

static struct code_site *add_site(const struct code_site *entry, u64 address, enum moment moment,
				  struct code_sites *sites)
{
	struct code_site *site = code_site_copy(entry);

	site->address = address;
	site->moment = moment;
	site->entry = entry;
	site->needs_entry = entry->caller;
	site->begins_call = site->changed_memory = false;
	site->repeats.count = site->changed_registers = 0;
	site->refusal = NULL;
	if (moment != MOMENT_RETURNED || object_kind(site->object) != OBJECT_PROGRAM)
		obstacles_check(site);
	site->refusal = site->refusal ?: entry->refusal;
	site->takes_breakpoint = false;
	vec_push(sites, site);
	return site;
}

/* Adds the function's returns and tail calls, and gives the worst kind of exit that it has. */
static enum exit_kind add_own_exits(const struct code_site *entry, u64 start,
				    struct code_sites *sites)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct function_code code = function_code_read(entry->object, start, &arena);
	enum exit_kind worst = EXIT_NONE;

	if (!code.flow)
		return EXIT_UNSURE;
	for (size_t i = 0; i < code.flow->instructions.count; i++) {
		const struct instruction *instruction = &code.flow->instructions.items[i];
		enum exit_kind kind = classify(entry->object, &code, i);

		if (kind == EXIT_RETURN || kind == EXIT_TAIL_CALL)
			add_site(entry, instruction->address,
				 kind == EXIT_RETURN ? MOMENT_RETURNING : MOMENT_LEAVING, sites);
		worst = MAX(worst, kind);
	}
	return worst;
}

static bool is_entered_by_call(struct object *object, u64 address)
{
	GElf_Ehdr header;

	return frame_at(object, address) != FRAME_PRESENT &&
	       (!gelf_getehdr(object_elf(object), &header) || header.e_entry != address);
}

bool exits_find(const struct code_site *entry, bool only_own, struct code_sites *sites,
		struct error *error)
{
	struct object *object = entry->object;
	u64 start = code_site_function(entry);
	size_t before = sites->count;

	if (object_kind(object) != OBJECT_PROGRAM) {
		add_site(entry, start, MOMENT_RETURNED, sites);
		return true;
	}

	enum exit_kind worst = add_own_exits(entry, start, sites);

	if (only_own && worst == EXIT_UNSURE) {
		add_site(entry, start, MOMENT_RETURNED, sites)->refusal =
			"it may leave by an indirect or conditional jump, which only a script can "
			"follow";
	} else if (!only_own && worst > EXIT_RETURN) {
		sites->count = before;
		if (!is_entered_by_call(object, start))
			return fail(error, "no call enters %s, so it has no return",
				    entry->function);
		add_site(entry, start, MOMENT_RETURNED, sites);
	}
	return sites->count > before || fail(error, "%s never returns", entry->function);
}
