/*
 * The map that keeps @entry values until their call returns. Those of a call that never returns,
 * such as exit(), would stay for ever, so the map is swept now and then.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "bpf/assembler.h"
#include "provider/place/kernel_types.h"
#include "run/kernel/kernel.h"

enum {
	MOST_CALLS = 64 * 1024,
	SWEEP_EVERY_MS = 2000,
};

/* The kernel's PROC_PID_INIT_INO. Elsewhere, spile cannot look up the keys' thread IDs. */
static bool is_in_first_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == 0xeffffffc;
}

static bool has_ended(u64 thread)
{
	return kill((int)thread, 0) < 0 && errno == ESRCH;
}

static void sweep(void *data)
{
	struct session *session = data;
	int map = session->maps[MAP_entries];
	bool can_ask = is_in_first_pid_namespace();
	VEC(struct entry_key) kept = {};
	struct entry_key key, *previous = NULL;

	/* A key that is deleted meanwhile makes the walk begin again, hence the bound. */
	for (int i = 0; i < MOST_CALLS && bpf_map_get_next_key(map, previous, &key) == 0; i++) {
		if (can_ask && key.thread && has_ended(key.thread)) {
			bpf_map_delete_elem(map, &key);
		} else {
			vec_push(&kept, key);
			previous = vec_last(&kept);
		}
	}

	/* If it cannot tell which calls are over, it drops all. Any that return count as lost. */
	if (kept.count > MOST_CALLS / 2 && (!can_ask || session->control->losses[LOSS_ENTRY])) {
		session->control->entries_dropped = true;
		vec_for_each(dropped, &kept)
			if (!dropped->is_precious)
				bpf_map_delete_elem(map, dropped);
	}
	vec_free(&kept);
	loop_at(&session->loop, monotonic_ns() + SWEEP_EVERY_MS * 1000000ULL, sweep, session);
}

/* A program for sched_process_fork, whose second argument is the new task. */
static struct bpf_function write_fork_program(struct arena *arena, u32 pid, u32 tgid)
{
	struct assembler as = { .arena = arena };

	asm_load(&as, R1, R1, sizeof(u64));
	asm_move(&as, R2, R1);
	asm_alu_constant(&as, BPF_ADD, R1, (s32)pid);
	asm_alu_constant(&as, BPF_ADD, R2, (s32)tgid);
	asm_call(&as, RT_entries_inherit);
	asm_return(&as, 0);
	return asm_finish(&as, "spile_fork", "c:l");
}

static bool follow_forks(struct session *session, struct error *error)
{
	struct resolver *resolver = session->options->resolver;
	struct bpf_code code = {};
	u32 pid, tgid;

	if (!kernel_offset(resolver, "task_struct", "pid", &pid) ||
	    !kernel_offset(resolver, "task_struct", "tgid", &tgid))
		return fail(error, "cannot follow calls across fork without the kernel's BTF");
	vec_push_in(&session->arena, &code.functions,
		    write_fork_program(&session->arena, pid, tgid));

	struct bpf_linked linked =
		bpf_link(&session->arena, &code, &session->runtime.settings, session->maps);
	AUTO_CLOSE int program = bpf_load(&linked, HOOK_RAW_TRACEPOINT, error);

	if (program < 0)
		return false;

	int link = bpf_raw_tracepoint_open("sched_process_fork", program);

	if (link < 0)
		return bpf_refused("follow calls across fork", error);
	attach_keep(session, (struct probe_link){ link, false });
	return true;
}

bool entries_create(struct session *session, struct error *error)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	int *map = &session->maps[MAP_entries];

	if (!session->program->entry_size)
		return true;
	*map = bpf_map_create(BPF_MAP_TYPE_HASH, "spile_entries", sizeof(struct entry_key),
			      session->program->entry_size, MOST_CALLS, &options);
	loop_at(&session->loop, monotonic_ns() + SWEEP_EVERY_MS * 1000000ULL, sweep, session);
	if (*map < 0)
		return bpf_refused("make a map for @entry values", error);
	vec_for_each(handler, &session->handlers)
		if (first_site(handler)->calls_migrate)
			return follow_forks(session, error);
	return true;
}
