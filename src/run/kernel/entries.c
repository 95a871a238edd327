/*
 * The map that keeps @entry values until their call returns. Those of a call that never returns,
 * such as exit(), would stay for ever, so the map is swept now and then.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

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

bool entries_create(struct session *session, struct error *error)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	int *map = &session->maps[MAP_entries];

	if (!session->program->entry_size)
		return true;
	*map = bpf_map_create(BPF_MAP_TYPE_HASH, "spile_entries", sizeof(struct entry_key),
			      session->program->entry_size, MOST_CALLS, &options);
	loop_at(&session->loop, monotonic_ns() + SWEEP_EVERY_MS * 1000000ULL, sweep, session);
	return *map >= 0 || bpf_refused("make a map for @entry values", error);
}
