#include "sys/kprobe.h"

#include <bpf/bpf.h>
#include <linux/hw_breakpoint.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "sys/kallsyms.h"
#include "sys/perf.h"
#include "sys/tracefs.h"
#include "sys/tracefs_undo.h"

enum {
	X86_SAVED_SP = 152 /* in struct pt_regs */
};

bool kprobe_is_supported(struct error *error)
{
	return perf_source_type("kprobe") >= 0 ||
	       fail(error, "this kernel has no kprobes, so its functions cannot be probed: it was "
			   "built without CONFIG_KPROBE_EVENTS\n"
			   "tracepoints still work; list them with spile -l 'kernel.trace(\"*\")'");
}

/* A kprobe's event on one CPU runs its program on all of them. */
static int attach(struct perf_event_attr *attr, int cpu, const char *what, int program, u64 cookie,
		  struct error *error)
{
	attr->disabled = true;

	AUTO_CLOSE int event = perf_open(attr, -1, cpu, what, error);

	return event < 0 ? -1 : perf_attach(event, program, cookie, error);
}

int kprobe_attach(int program, u64 address, u64 cookie, struct error *error)
{
	struct perf_event_attr attr = { .type = perf_source_type("kprobe"),
					.kprobe_addr = address };

	return attach(&attr, sched_getcpu(), "a kprobe", program, cookie, error);
}

int kprobe_attach_multi(int program, const u64 *addresses, const u64 *cookies, size_t count,
			bool is_return)
{
	LIBBPF_OPTS(bpf_link_create_opts, options,
		    .kprobe_multi = { .flags = is_return ? BPF_F_KPROBE_MULTI_RETURN : 0,
				      .cnt = count,
				      .addrs = (const unsigned long *)addresses,
				      .cookies = (const __u64 *)cookies });
	int link = bpf_link_create(program, 0, BPF_TRACE_KPROBE_MULTI, &options);

	return MAX(link, -1);
}

static int load_multi(const struct bpf_insn *code, size_t count)
{
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_KPROBE_MULTI);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", code, count, &options);
}

/* A kernel that has such links rejects an empty list with EINVAL. */
bool kprobe_has_multi(void)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	AUTO_CLOSE int program = load_multi(code, ARRAY_SIZE(code));

	return program >= 0 && kprobe_attach_multi(program, NULL, NULL, 0, false) < 0 &&
	       errno == EINVAL;
}

/* If the stack pointer is right, the word below it is the address that was just returned to. */
bool kprobe_multi_passes_stack(void)
{
	struct kallsyms *kallsyms = kallsyms_running(IGNORE_ERROR);
	const struct kernel_symbol *function =
		kallsyms ? kallsyms_find(kallsyms, "__x64_sys_getsid") : NULL;
	const struct kernel_symbol *trampoline =
		kallsyms ? kallsyms_find(kallsyms, "return_to_handler") : NULL;
	AUTO_CLOSE int map =
		bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(u32), sizeof(u64), 1, NULL);
	const struct bpf_insn code[] = {
		/* bpf_probe_read_kernel(the map's value, 8, context->sp - 8) */
		{ BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_3, BPF_REG_1, .off = X86_SAVED_SP },
		{ BPF_ALU64 | BPF_SUB | BPF_K, BPF_REG_3, .imm = sizeof(u64) },
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = map },
		{},
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_2, .imm = sizeof(u64) },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, .imm = 0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int program = function && trampoline ? load_multi(code, ARRAY_SIZE(code)) : -1;
	AUTO_CLOSE int link =
		program < 0 ? -1 : kprobe_attach_multi(program, &function->address, NULL, 1, true);
	u64 word = 0;

	return link >= 0 && getsid(0) >= 0 && !bpf_map_lookup_elem(map, &(u32){ 0 }, &word) &&
	       word == trampoline->address;
}

struct perf_event_attr kprobe_breakpoint(u64 address)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
#ifdef __aarch64__
		.bp_len = HW_BREAKPOINT_LEN_4,
#else
		.bp_len = sizeof(long),
#endif
		.sample_period = 1,
	};
}

static bool start_group(struct kprobe_events *events, struct error *error)
{
	events->undo = tracefs_undo_start(-1, error);
	if (!events->undo)
		return false;
	/* A process in another PID namespace may have the same number. */
	snprintf(events->group, sizeof(events->group), "spile_%d_%x", getpid(),
		 (u32)monotonic_ns());
	tracefs_undo_add(events->undo, UNDO_REMOVE_GROUP, "kprobe_events", events->group);
	return true;
}

int kprobe_events_attach(struct kprobe_events *events, int program, const char *place,
			 unsigned instances, u64 cookie, struct error *error)
{
	if (!events->undo && !start_group(events, error))
		return -1;

	const char *group = events->group;
	/* kprobe_profile leaves out the group, so the name repeats it. */
	AUTO_FREE char *name = xasprintf("%s/%s_%zu", group, group, events->count++);
	AUTO_FREE char *definition = instances ? xasprintf("r%u:%s %s\n", instances, name, place) :
						 xasprintf("p:%s %s\n", name, place);
	AUTO_FREE char *path = xasprintf("events/%s/id", name);
	AUTO_TEXT struct text id = {};

	if (!tracefs_append("kprobe_events", definition, error) || !tracefs_read(path, &id, error))
		return -1;

	struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
					.config = strtoull(text_string(&id), NULL, 10) };

	return attach(&attr, sched_getcpu(), "a kprobe", program, cookie, error);
}

/* A line reads "EVENT HITS MISSES". */
void kprobe_events_count_misses(const struct kprobe_events *events, u64 *misses)
{
	AUTO_TEXT struct text profile = {};

	memset(misses, 0, events->count * sizeof(*misses));
	if (!events->count || !tracefs_read("kprobe_profile", &profile, IGNORE_ERROR) ||
	    !profile.length)
		return;
	for (char *at = profile.bytes; (at = strstr(at, events->group));) {
		size_t index = strtoul(at + strlen(events->group) + strlen("_"), &at, 10);

		strtoull(at, &at, 10);
		if (index < events->count)
			misses[index] = strtoull(at, &at, 10);
	}
}

void kprobe_events_finish(struct kprobe_events *events)
{
	if (events->undo)
		tracefs_undo_hand_over(events->undo);
	*events = (struct kprobe_events){};
}

u64 kprobe_count_misses(int link)
{
	/* As of Linux 6.7, whose headers the build may not have. */
	struct {
		u32 type, id, program, padding;
		union {
			struct {
				u64 addresses, sizes, missed;
			} multi;
			struct {
				u64 type, name, sizes, address, missed;
			} event;
		};
	} info = {};
	u32 size = sizeof(info);

	if (bpf_obj_get_info_by_fd(link, &info, &size))
		return 0;
	return info.type == BPF_LINK_TYPE_KPROBE_MULTI ? info.multi.missed : info.event.missed;
}
