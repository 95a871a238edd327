/*
 * The map in which @entry values wait for their call's return. Calls that never return, such as
 * exit(), leave theirs behind, so it is swept now and then.
 */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "run/parts.h"

enum {
	MOST_CALLS = 64 * 1024,
	SWEEP_EVERY_MS = 2000,
};

/* The kernel's PROC_PID_INIT_INO. Only there are the keys' thread IDs spile's own. */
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
	int map = session->world.maps[MAP_entries];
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

	/* With no way to tell which calls are over, all go. Those that do return are counted. */
	if (kept.count > MOST_CALLS / 2 && (!can_ask || session->control->losses[LOSS_ENTRY])) {
		session->control->entries_dropped = true;
		vec_for_each(dropped, &kept)
			if (!dropped->is_precious)
				bpf_map_delete_elem(map, dropped);
	}
	vec_free(&kept);
	loop_at(&session->loop, monotonic_ns() + SWEEP_EVERY_MS * 1000000ULL, sweep, session);
}

int entries_create(struct session *session, struct error *error)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	int map = bpf_map_create(BPF_MAP_TYPE_HASH, "spile_entries", sizeof(struct entry_key),
				 session->program->entry_size, MOST_CALLS, &options);

	if (map < 0)
		bpf_refused("make a map for @entry values", error);
	else
		loop_at(&session->loop, monotonic_ns() + SWEEP_EVERY_MS * 1000000ULL, sweep,
			session);
	return map;
}
