#include "debuginfo/search/obstacles.h"

#include "debuginfo/search/placement.h"

enum {
	JUMP_ENTRY_SIZE = 16,
	STATIC_CALL_SIZE = 8,
	EXCEPTION_ENTRY_SIZE = 12,
};

/* The kernel's own lists of code that kprobes leave alone. */
static const struct {
	const char *section, *start, *end;
} forbidden_text[] = {
	{ ".kprobes.text", "__kprobes_text_start", "__kprobes_text_end" },
	{ ".noinstr.text", "__noinstr_text_start", "__noinstr_text_end" },
	{ ".entry.text", "__entry_text_start", "__entry_text_end" },
	{ ".irqentry.text", "__irqentry_text_start", "__irqentry_text_end" },
	{ ".cpuidle.text", "__cpuidle_text_start", "__cpuidle_text_end" },
	{ ".hyp.text", "__hyp_text_start", "__hyp_text_end" },
	{ ".idmap.text", "__idmap_text_start", "__idmap_text_end" },
};

enum patch_table {
	TABLE_JUMPS,
	TABLE_STATIC_CALLS,
	TABLE_EXCEPTIONS,
	TABLE_COUNT
};

/* Each entry of these begins with a relative pointer to an instruction. */
static const struct {
	const char *section, *start, *end;
	size_t entry_size;
} tables[TABLE_COUNT] = {
	{ "__jump_table", "__start___jump_table", "__stop___jump_table", JUMP_ENTRY_SIZE },
	{ ".static_call_sites", "__start_static_call_sites", "__stop_static_call_sites",
	  STATIC_CALL_SIZE },
	{ "__ex_table", "__start___ex_table", "__stop___ex_table", EXCEPTION_ENTRY_SIZE },
};

struct kernel_text {
	struct range forbidden[ARRAY_SIZE(forbidden_text)];
	struct map forbidden_functions;
	struct map entries[TABLE_COUNT]; /* from an instruction to its entry's bytes */
	struct range table_ranges[TABLE_COUNT];
	bool has_ftrace;
	u64 ftrace_hook; /* what an x86 function calls first; 0 from a module */
};

static void note_bound(struct range *range, const struct object_symbol *symbol, const char *start,
		       const char *end)
{
	if (streq(symbol->name, start))
		range->start = symbol->address;
	else if (streq(symbol->name, end))
		range->end = symbol->address;
}

static void read_symbols(struct object *object, struct kernel_text *text)
{
	size_t count;
	const struct object_symbol *symbols = object_symbols(object, &count);

	for (const struct object_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		const char *name = symbol->name;

		if (name[0] != '_')
			continue;
		/* NOKPROBE_SYMBOL() makes these. The table that they form needs relocating. */
		if (starts_with(name, "_kbl_addr_"))
			*map_put(&text->forbidden_functions, name + strlen("_kbl_addr_")) = text;
		if (streq(name, "__fentry__"))
			text->ftrace_hook = symbol->address;
		/* Tens of thousands of labels are for exported symbols, and begin with "__k". */
		if (symbol->size || (starts_with(name, "__k") && name[3] != 'p') ||
		    starts_with(name, "__crc"))
			continue;
		text->has_ftrace |= streq(name, "__start_mcount_loc");
		for (size_t i = 0; i < ARRAY_SIZE(forbidden_text); i++)
			note_bound(&text->forbidden[i], symbol, forbidden_text[i].start,
				   forbidden_text[i].end);
		for (size_t i = 0; i < TABLE_COUNT; i++)
			note_bound(&text->table_ranges[i], symbol, tables[i].start, tables[i].end);
	}
}

static void note_section(struct object *object, const char *name, struct range *range)
{
	const struct object_section *section = object_section(object, name);

	if (section)
		*range = (struct range){ section->address, section->address + section->size };
}

static u64 follow_pointer(const u8 *bytes, u64 address)
{
	s32 distance;

	memcpy(&distance, bytes, sizeof(distance));
	return address + distance;
}

static void read_table(struct object *object, struct kernel_text *text, enum patch_table table)
{
	const struct range *range = &text->table_ranges[table];
	size_t size, stride = tables[table].entry_size;
	const u8 *bytes = object_bytes(object, range->start, &size);

	text->entries[table].arena = object_arena(object);
	for (size_t at = 0; at + stride <= MIN(size, range->end - range->start); at += stride)
		*map_put_number(&text->entries[table],
				follow_pointer(bytes + at, range->start + at)) =
			(void *)(bytes + at);
}

static const struct kernel_text *kernel_text(struct object *object)
{
	void **state = object_state(object, "kernel text", NULL);

	if (*state)
		return *state;
	struct kernel_text *text = *state = arena_new(object_arena(object), struct kernel_text);

	text->forbidden_functions.arena = object_arena(object);
	read_symbols(object, text);
	text->has_ftrace |= object_section(object, "__mcount_loc") ||
			    object_section(object, "__patchable_function_entries");
	for (size_t i = 0; i < ARRAY_SIZE(forbidden_text); i++)
		note_section(object, forbidden_text[i].section, &text->forbidden[i]);
	for (enum patch_table table = 0; table < TABLE_COUNT; table++) {
		note_section(object, tables[table].section, &text->table_ranges[table]);
		read_table(object, text, table);
	}
	return text;
}

/* Where ftrace would patch the function at @entry, or 0 if it is marked notrace. */
static u64 find_ftrace_hook(struct object *object, u64 entry)
{
	struct instruction first;

	if (!flow_first_instruction(object, entry, &first))
		return 0;
	bool calls_hook =
		first.kind == INSTRUCTION_CALL && first.target == kernel_text(object)->ftrace_hook;

	return first.kind == INSTRUCTION_NOP || calls_hook ? first.address : 0;
}

bool obstacles_is_ftrace_entry(const struct code_site *site)
{
	const struct object_symbol *symbol = object_symbol_at(site->object, site->address);

	return symbol && symbol->address == site->address &&
	       find_ftrace_hook(site->object, site->address);
}

/* The kernel judges a clone or a cold part by the function that it is named after. */
static bool is_notrace(struct object *object, const struct object_symbol *symbol, const char *stem)
{
	struct instruction first;

	if (!kernel_text(object)->has_ftrace ||
	    !flow_instruction(object, symbol->address, &first) ||
	    find_ftrace_hook(object, symbol->address))
		return false;
	const struct object_symbol *whole =
		streq(stem, symbol->name) ? NULL : object_symbol(object, stem);

	return !whole || !find_ftrace_hook(object, whole->address);
}

static bool is_forbidden(const struct kernel_text *text, u64 address, const char *stem)
{
	const struct ranges ranges = { (struct range *)text->forbidden, ARRAY_SIZE(text->forbidden),
				       0 };

	return ranges_contain(&ranges, address) || map_get(&text->forbidden_functions, stem);
}

static const char *instruction_refusal(struct object *object, u64 address)
{
	const struct kernel_text *text = kernel_text(object);
	struct instruction instruction;

	if (map_get_number(&text->entries[TABLE_JUMPS], address))
		return "the instruction there is a jump label, which the kernel patches";
	if (map_get_number(&text->entries[TABLE_STATIC_CALLS], address))
		return "the instruction there is a static call, which the kernel patches";
	if (object_machine(object) == EM_AARCH64 &&
	    map_get_number(&text->entries[TABLE_EXCEPTIONS], address))
		return "the instruction there is expected to fault, so it cannot be stepped";
	if (flow_instruction(object, address, &instruction) && instruction.kind == INSTRUCTION_TRAP)
		return "the instruction there is the trap of a BUG or a WARN";
	return NULL;
}

static void check_kernel(struct code_site *site)
{
	struct object *object = site->object;
	struct arena *arena = object_arena(object);
	const struct object_section *section = object_section_at(object, site->address);
	const struct object_symbol *symbol = object_symbol_at(object, site->address);

	if (!section || !symbol) {
		site->refusal = "it is outside every function";
		return;
	}
	const char *stem = arena_strndup(arena, symbol->name, strcspn(symbol->name, "."));

	if (object_kind(object) == OBJECT_KERNEL && !streq(section->name, ".text")) {
		site->is_freed = true;
		site->refusal = arena_printf(arena, "%s is in %s, which is freed after boot", stem,
					     section->name);
	} else if (is_forbidden(kernel_text(object), site->address, stem)) {
		site->refusal = arena_printf(arena, "the kernel forbids probes in %s", stem);
	} else {
		site->refusal =
			is_notrace(object, symbol, stem) ?
				arena_printf(arena, "%s is marked notrace, so kprobes refuse it",
					     stem) :
				instruction_refusal(object, site->address);
		site->takes_breakpoint = site->refusal != NULL;
	}
}

void obstacles_check(struct code_site *site)
{
	if (object_kind(site->object) == OBJECT_PROGRAM)
		placement_check(site);
	else
		check_kernel(site);
}

/* Whether control, starting from @from, can leave the function without passing @through. */
static bool can_avoid(const struct flow *flow, size_t from, size_t through)
{
	AUTO_FREE bool *stops = xcalloc(flow->instructions.count, sizeof(bool));
	AUTO_FREE bool *reached = xcalloc(flow->instructions.count, sizeof(bool));

	stops[through] = reached[from] = true;
	flow_follow(flow, from, stops, reached);
	for (size_t i = 0; i < flow->instructions.count; i++) {
		const struct instruction *instruction = &flow->instructions.items[i];
		bool jumps_within = instruction->kind == INSTRUCTION_JUMP &&
				    flow_find(flow, instruction->target) >= 0;

		if (reached[i] && i != through && !flow_continues(flow, instruction) &&
		    !jumps_within)
			return true;
	}
	return false;
}

/* Whether the two ways out of the jump label at @label, and nothing else, meet just after it. */
static bool rejoins(const struct flow *flow, u64 entry, size_t label, size_t other)
{
	AUTO_FREE bool *stops = xcalloc(flow->instructions.count, sizeof(bool));
	AUTO_FREE bool *reached = xcalloc(flow->instructions.count, sizeof(bool));

	stops[label] = stops[other] = true;
	flow_follow_all(flow, entry, stops, reached);
	return !flow->is_target[other] && !reached[label + 1] && !can_avoid(flow, other, label + 1);
}

/* Moves a site from a tracepoint's jump label to the next instruction, which always runs too. */
static void move_past_jump_label(struct code_site *site)
{
	struct object *object = site->object;
	const struct kernel_text *text = kernel_text(object);
	const u8 *entry = map_get_number(&text->entries[TABLE_JUMPS], site->address);
	const struct flow *flow =
		entry && site->moment == MOMENT_INSIDE ? body_flow(site->body) : NULL;
	size_t size;

	if (!flow)
		return;
	u64 table = text->table_ranges[TABLE_JUMPS].start;
	u64 field = table + (entry - object_bytes(object, table, &size)) + sizeof(s32);
	ssize_t label = flow_find(flow, site->address);
	ssize_t other = flow_find(flow, follow_pointer(entry + sizeof(s32), field));

	if (label >= 0 && other >= 0 && (size_t)label + 1 < flow->instructions.count &&
	    flow->instructions.items[label].kind == INSTRUCTION_NOP &&
	    rejoins(flow, site->body->function->entry, label, other)) {
		site->moved = flow->instructions.items[label].length;
		site->address = site->values_address = flow->instructions.items[label + 1].address;
		site->view = 0;
	}
}

void obstacles_avoid(struct code_site *site)
{
	if (object_kind(site->object) == OBJECT_PROGRAM) {
		placement_choose(site);
	} else {
		move_past_jump_label(site);
		check_kernel(site);
	}
}
