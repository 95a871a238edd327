#include "path/within/gates.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/diag.h"
#include "patch/plan/record.h"
#include "path/tracer/lifeline.h"
#include "path/tracer/machine.h"

#define POST_NAME "spile-gates"
#define GATE_AT(label) ((u64)(gate_##label - gate_start))

static void release_area(struct gate_area *area)
{
	if (!area || --area->users)
		return;
	patch_stubs_free(&area->stubs);
	free(area);
}

static void release_post(struct space_gates *gates)
{
	if (gates->post && !--gates->post->users) {
		lifeline_unmap(gates->post->page, LIFELINE_PAGE);
		free(gates->post);
	}
	gates->post = NULL;
}

void gates_free(struct space_gates *gates)
{
	vec_for_each(module, &gates->modules)
		release_area(module->area);
	vec_free(&gates->modules);
	release_post(gates);
}

/* Tells the space what the translator must not see, and where it is to read the clock. */
static void describe(const struct space_gates *gates)
{
	struct traced_space *space = gates->space;

	space->patches.count = space->timed.count = 0;
	space->is_unwatched = true;
	vec_for_each(module, &gates->modules) {
		vec_for_each(function, &module->file->functions)
			vec_push(&space->timed, (struct range){ function->start + module->bias,
								function->end + module->bias });
		if (!module->area || gates->is_open)
			continue;
		vec_for_each(write, &module->area->stubs.writes) {
			vec_push(&space->patches, (struct hidden_patch){ .address = write->address,
									 .size = write->size });
			memcpy(vec_last(&space->patches)->original, write->original, write->size);
		}
	}
	vec_sort_by(&space->patches, address);
	vec_sort_by(&space->timed, start);
}

void gates_copy(struct space_gates *copy, const struct space_gates *gates)
{
	*copy = (struct space_gates){ copy->space,	  gates->post,	  {},
				      gates->has_scanned, gates->is_open, gates->has_old_post };
	if (copy->post)
		copy->post->users++;
	vec_for_each(module, &gates->modules) {
		vec_push(&copy->modules, *module);
		if (module->area)
			module->area->users++;
	}
	describe(copy);
}

static u64 stubs_start(const struct gate_area *area)
{
	return area->start + GATE_AT(end);
}

/* The last mark of the instruction is past its gate. */
static u64 bypass_in(const struct gate_area *area, u64 address)
{
	const struct patch_mark *found = NULL;

	vec_for_each(mark, &area->stubs.marks)
		if (mark->address == address && (mark->is_covered || mark->kind == MARK_PROBED))
			found = mark;
	return found ? stubs_start(area) + found->offset : 0;
}

u64 gates_bypass(const struct space_gates *gates, u64 address)
{
	u64 found = 0;

	vec_for_each(module, &gates->modules)
		if (module->area && !gates->is_open && !found)
			found = bypass_in(module->area, address);
	return found;
}

const struct patch_spot *gates_at(const struct space_gates *gates, u64 address, u64 *bias)
{
	vec_for_each(module, &gates->modules) {
		const struct patch_spots *spots = &module->file->plan.spots;

		vec_for_each(spot, spots) {
			*bias = module->bias;
			if (spot->before + module->bias == address ||
			    spot->address + module->bias == address)
				return spot;
		}
	}
	return NULL;
}

/* No thread may be among bytes that are about to change. */
static void hold_threads(const struct space_gates *gates, struct tracer *tracer,
			 const struct task *task, const struct gate_area *area, bool is_removal)
{
	map_for_each(entry, tracer_tasks(tracer)) {
		struct task *other = entry->value;
		u64 pc, to = 0;

		if (other->space != gates->space || (other != task && !task_hold(other)))
			continue;
		pc = machine_pc(other);
		vec_for_each(write, &area->stubs.writes) {
			if (is_removal && pc == write->address)
				to = write->origin;
			else if (!is_removal && pc > write->address &&
				 pc < write->address + write->size)
				to = bypass_in(area, pc);
		}
		if (to) {
			machine_set_pc(other, to);
			task_write_registers(other);
		}
	}
}

static bool is_in_place(const struct space_gates *gates, const struct patch_write *write,
			const u8 *wanted)
{
	u8 bytes[sizeof(write->original)];

	return space_read(gates->space, write->address, bytes, write->size) &&
	       memcmp(bytes, wanted, write->size) == 0;
}

/* The stubs stay, since a thread or one of its signal frames may be in them. */
void gates_remove(struct space_gates *gates, struct tracer *tracer, struct task *task)
{
	vec_for_each(module, &gates->modules) {
		if (!module->area || gates->is_open)
			continue;
		hold_threads(gates, tracer, task, module->area, true);
		for (size_t i = module->area->stubs.writes.count; i--;) {
			const struct patch_write *write = &module->area->stubs.writes.items[i];

			if (is_in_place(gates, write, write->patched))
				space_write(gates->space, write->address, write->original,
					    write->size);
		}
	}
	gates->is_open = true;
	describe(gates);
}

static bool make_post(struct space_gates *gates, struct injection *injection, struct error *error)
{
	struct gate_post post = { .users = 1 };
	AUTO_CLOSE int fd = inject_shared_memory(injection, POST_NAME, LIFELINE_PAGE,
						 PROT_READ | PROT_WRITE, &post.address, error);

	if (fd < 0)
		return false;
	if (!(post.page = lifeline_map(fd, LIFELINE_PAGE, post.address)))
		return fail_errno(error, "memory cannot be shared with it");
	gates->post = xmalloc(sizeof(post));
	*gates->post = post;
	return true;
}

static bool map_area(struct space_gates *gates, struct gated_module *module, struct task *task,
		     struct gate_area *area, struct error *error)
{
	const struct patch_plan *plan = &module->file->plan;
	struct patch_placement placement = { .bias = module->bias };
	AUTO_TEXT struct text code = {};
	struct injection injection;
	bool is_mapped;
	u64 size;

	patch_stubs_make(&area->stubs, plan, &placement);
	size = ROUND_UP(GATE_AT(end) + area->stubs.size, getpagesize());
	patch_stubs_free(&area->stubs);

	task_begin_injection(task, &injection);
	is_mapped = gates->post || make_post(gates, &injection, error);
	area->start = patch_stubs_find_room(task->tid, &module->file->plan, module->bias, size);
	is_mapped = is_mapped &&
		    ((area->start &&
		      inject(&injection, SYS_mmap, area->start, size, PROT_READ | PROT_EXEC,
			     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE,
			     -1) == (s64)area->start) ||
		     fail(error, "no code can be mapped within a jump of its own"));
	task_end_injection(task, &injection);

	placement = (struct patch_placement){ stubs_start(area), module->bias,
					      area->start + GATE_AT(enter) };
	patch_stubs_make(&area->stubs, plan, &placement);
	if (!is_mapped)
		return false;
	text_add(&code, &gates->post->address, sizeof(u64));
	text_add(&code, gate_start + sizeof(u64), GATE_AT(end) - sizeof(u64));
	text_add(&code, area->stubs.bytes, area->stubs.size);
	return space_write(gates->space, area->start, code.bytes, code.length) ||
	       fail_errno(error, "its code cannot be written");
}

/* A jump that a killed recorder left leads to stubs that still work. It is written over. */
static bool is_replaceable(const struct space_gates *gates, const struct patch_write *write)
{
	struct instruction instruction;
	u8 bytes[sizeof(write->original)];

	return is_in_place(gates, write, write->original) ||
	       (space_read(gates->space, write->address, bytes, write->size) &&
		decode_instruction(DECODE_HOST, bytes, write->size, write->address, &instruction) &&
		instruction.kind == INSTRUCTION_JUMP && instruction.length == write->size &&
		gates->has_old_post);
}

static bool install(struct space_gates *gates, struct gated_module *module, struct tracer *tracer,
		    struct task *task, struct error *error)
{
	struct gate_area *area;

	if (module->file->obstacle)
		return fail(error, "%s", module->file->obstacle);
	if (!task_may_be_injected(task))
		return fail(error, "it has a seccomp filter");
	area = module->area = xcalloc(1, sizeof(*area));
	area->users = 1;
	if (!map_area(gates, module, task, area, error))
		return false;
	if (!gates->has_scanned)
		hold_threads(gates, tracer, task, area, false);
	vec_for_each(write, &area->stubs.writes)
		if (!is_replaceable(gates, write))
			return fail(error, "something else has changed its code at 0x%" PRIx64,
				    write->address);
	vec_for_each(write, &area->stubs.writes)
		if (!space_write(gates->space, write->address, write->patched, write->size))
			return fail_errno(error, "its code cannot be written");
	return true;
}

/* Notes the module, if the mapping has its code that needs gates. */
static void note_mapping(struct space_gates *gates, struct chosen_files *chosen, int tid,
			 const struct maps_entry *mapping)
{
	const struct chosen_file *file =
		mapping->executable ? chosen_file(chosen, tid, mapping) : NULL;
	u64 address, offset, bias;

	gates->has_old_post |= !gates->post && strstr(mapping->path, POST_NAME);
	if (!file || !file->plan.spots.count)
		return;
	address = file->plan.spots.items[0].address;
	if (!object_file_offset(file->object, address, &offset) ||
	    offset - mapping->offset >= mapping->end - mapping->start)
		return;
	bias = mapping->start + (offset - mapping->offset) - address;
	vec_for_each(module, &gates->modules) {
		if (module->file == file && module->bias == bias) {
			module->is_mapped = true;
			return;
		}
	}
	vec_push(&gates->modules, (struct gated_module){ file, bias, NULL, true });
}

/* A library can be unloaded, and loaded again at the same place, between two looks. */
static bool is_gone(const struct space_gates *gates, const struct gated_module *module)
{
	const struct patch_write *write = module->area ? module->area->stubs.writes.items : NULL;

	return !module->is_mapped ||
	       (write && !gates->is_open && is_in_place(gates, write, write->original));
}

static void read_modules(struct space_gates *gates, struct chosen_files *chosen, int tid)
{
	AUTO_TEXT struct text maps = {};
	struct maps_entry mapping;

	vec_for_each(module, &gates->modules)
		module->is_mapped = false;
	maps_read(tid, &maps, IGNORE_ERROR);
	for (char *rest = maps.bytes; rest && maps_next(&rest, &mapping);)
		note_mapping(gates, chosen, tid, &mapping);
	vec_for_each(module, &gates->modules) {
		if (is_gone(gates, module)) {
			release_area(module->area);
			module->area = NULL;
		}
	}
	vec_retain(module, &gates->modules, module->is_mapped);
}

void gates_scan(struct space_gates *gates, struct chosen_files *chosen, struct tracer *tracer,
		struct task *task)
{
	struct error error;

	read_modules(gates, chosen, task->tid);
	vec_for_each(module, &gates->modules) {
		if (module->area || gates->is_open || install(gates, module, tracer, task, &error))
			continue;
		if (!task->is_dying)
			report_warning("process %d never runs natively, which is slow: %s",
				       task->pid, error.text);
		gates_remove(gates, tracer, task);
		map_for_each(entry, tracer_tasks(tracer))
			if (((struct task *)entry->value)->space == gates->space)
				task_interrupt(entry->value);
	}
	gates->has_scanned = true;
	describe(gates);
}

/* Takes back what the gate and its stub have pushed, and gives the address in the stub. */
static u64 pop_registers(const struct traced_space *space, struct user_regs_struct *registers)
{
#ifdef __aarch64__
	unsigned long long *const saved[] = { &registers->regs[0],  &registers->regs[1],
					      &registers->regs[2],  &registers->regs[3],
					      &registers->regs[8],  &registers->regs[17],
					      &registers->regs[16], &registers->regs[30] };
	u64 caller = registers->regs[30], size = 48 + 64;
#else
	unsigned long long caller = 0, *const saved[] = { &registers->r11,    &registers->r10,
							  &registers->r8,     &registers->rdi,
							  &registers->rsi,    &registers->rdx,
							  &registers->rcx,    &registers->rax,
							  &registers->eflags, &caller };
	u64 size = sizeof(saved);

	registers->orig_rax = -1;
#endif
	u64 words[ARRAY_SIZE(saved)];

	if (!space_read(space, registers->TRACEE_SP, words, sizeof(words)))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(saved); i++)
		*saved[i] = words[i];
	registers->TRACEE_SP += size;
	return caller;
}

void gates_back_out(const struct space_gates *gates, struct task *task)
{
	vec_for_each(module, &gates->modules) {
		const struct gate_area *area = module->area;
		struct user_regs_struct registers = task->registers;
		u64 caller;

		if (!area || machine_pc(task) - area->start - GATE_AT(waiting) >=
				     GATE_AT(leaving) - GATE_AT(waiting))
			continue;
		caller = pop_registers(gates->space, &registers);
		vec_for_each(mark, &area->stubs.marks) {
			if (mark->kind != MARK_CALLED || stubs_start(area) + mark->offset != caller)
				continue;
			registers.TRACEE_SP +=
				DECODE_HOST == EM_X86_64 && !mark->is_go ? X86_RED_ZONE : 0;
			task->registers = registers;
			machine_set_pc(task, mark->address);
		}
	}
}
