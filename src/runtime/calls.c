/* Pairs each call's return with its entry (abi/calls.h). Only the kernel's events have calls. */
#include "runtime/platform.h"

#ifdef __bpf__

/*
 * How long threads wait for spile to take up a request, and then to finish. Placing a uprobe takes
 * an RCU grace period, which lasts seconds if hundreds of waiting threads crowd the CPUs.
 */
#define IDLE_TIMEOUT_NS 2000000000ULL
#define BUSY_TIMEOUT_NS 15000000000ULL

enum {
	MAP_ONLY_NEW = 1, /* BPF_NOEXIST */
	RING_WAKE = 2,	  /* BPF_RB_FORCE_WAKEUP */
};

extern char link_entries[], link_callers[], link_caller_ring[];

INLINE u8 *may_have_calls(u32 process)
{
	return &heap_control()->may_have_calls[process % sizeof(heap_control()->may_have_calls)];
}

INLINE struct entry_key key_of(u64 probe, u64 call, u64 flags)
{
	bool is_process = flags & ENTRY_ANY_THREAD;
	u32 owner = bpf_get_current_pid_tgid() >> (is_process ? 32 : 0);

	if (is_process && !*may_have_calls(owner))
		*may_have_calls(owner) = true;
	return (struct entry_key){ owner, (flags & (ENTRY_OPTIONAL | ENTRY_KEPT)) == ENTRY_OPTIONAL,
				   is_process, probe, call };
}

ROUTINE rt_entry_save(u64 probe, u64 call, u64 flags, ref place)
{
	struct entry_key key = key_of(probe, call, flags);

	if (bpf_map_update_elem(link_entries, &key, heap_at(place), 0)) {
		bpf_map_delete_elem(link_entries, &key); /* or an older call's would be taken */
		count_loss(LOSS_ENTRY, 1);
	}
	return 0;
}

ROUTINE rt_entry_take(u64 probe, u64 call, u64 flags, ref place, u64 size)
{
	struct entry_key key = key_of(probe, call, flags);
	void *values = bpf_map_lookup_elem(link_entries, &key);

	/* A call that began before the session is not one that the script could have seen. */
	if (!values) {
		if (!(flags & ENTRY_OPTIONAL))
			count_loss(LOSS_ENTRY, READ_ONCE(heap_control()->entries_dropped));
		return false;
	}
	copy_bytes(heap_at(place), values, size);
	if (!(flags & ENTRY_KEPT))
		bpf_map_delete_elem(link_entries, &key);
	return true;
}

struct family {
	u32 parent, child;
};

static long inherit(void *map UNUSED, const struct entry_key *key, const void *values,
		    const struct family *family)
{
	struct entry_key copy = *key;

	if (copy.is_process && copy.thread == family->parent) {
		copy.thread = family->child;
		if (bpf_map_update_elem(link_entries, &copy, values, 0))
			count_loss(LOSS_ENTRY, 1);
	}
	return REPEAT_CONTINUE;
}

/* A call that is pending at a fork returns in the child too. */
ROUTINE rt_entries_inherit(u64 pid_address, u64 tgid_address)
{
	struct family family = { bpf_get_current_pid_tgid() >> 32, 0 };
	u32 thread;

	if (*may_have_calls(family.parent) &&
	    !bpf_probe_read_kernel(&thread, sizeof(thread), (const void *)pid_address) &&
	    !bpf_probe_read_kernel(&family.child, sizeof(thread), (const void *)tgid_address) &&
	    thread == family.child) {
		*may_have_calls(family.child) = true;
		bpf_for_each_map_elem(link_entries, inherit, &family, 0);
	}
	return 0;
}

INLINE u64 caller_key(u64 handler, u64 address)
{
	return mix(mix(SETTING(seed), bpf_get_current_pid_tgid() >> 32 << 32 | handler), address);
}

/* Whether the probe has gone with its file. A page that cannot be read is only swapped out. */
INLINE bool is_stale(const struct caller *caller)
{
	const struct caller_service *service = &heap_control()->callers;
	u32 code;

	return caller->breakpoint &&
	       !bpf_probe_read_user(&code, sizeof(code), (const void *)caller->breakpoint) &&
	       (code & service->breakpoint_mask) != service->breakpoint;
}

ROUTINE rt_caller_ask(u64 handler, u64 address, u64 thread)
{
	const struct caller_service *service = &heap_control()->callers;
	struct caller_request request = { caller_key(handler, address), handler, address, thread };
	struct caller *caller = bpf_map_lookup_elem(link_callers, &request.key);

	if (caller && READ_ONCE(caller->state) != CALLER_ASKED && !is_stale(caller))
		return 0;
	if (!caller || caller->breakpoint) {
		struct caller asked = { .address = address, .since = bpf_ktime_get_ns() };

		if (!bpf_map_update_elem(link_callers, &request.key, &asked,
					 caller ? 0 : MAP_ONLY_NEW) &&
		    bpf_ringbuf_output(link_caller_ring, &request, sizeof(request), RING_WAKE))
			bpf_map_delete_elem(link_callers, &request.key);
	}
	return thread == service->own_threads[0] || thread == service->own_threads[1] ? 0 :
											request.key;
}

static long await_answer(u64 round UNUSED, const u64 *key)
{
	struct control *control = heap_control();
	u64 now = bpf_ktime_get_ns(), is_answering = READ_ONCE(control->callers.is_answering);
	u64 wanted = *key, answers = READ_ONCE(control->callers.answers);
	struct caller *caller = bpf_map_lookup_elem(link_callers, &wanted);
	char byte;

	if (!caller)
		return REPEAT_STOP;
	if (READ_ONCE(caller->state) != CALLER_ASKED) {
		if (is_stale(caller)) /* the kernel has left the probe out of this mapping */
			*caller = (struct caller){ .state = CALLER_REFUSED };
		return REPEAT_STOP;
	}
	if (caller->answers != answers) {
		caller->answers = answers;
		caller->since = now;
	}
	if (now > caller->since + (is_answering ? BUSY_TIMEOUT_NS : IDLE_TIMEOUT_NS))
		WRITE_ONCE(control->callers.is_late, true);

	/*
	 * BPF cannot sleep. But to look up a page that is mapped gives the CPU to any task that
	 * wants it, as spile or the kernel's RCU thread may, even if the kernel does not preempt.
	 */
	bpf_copy_from_user_task(&byte, sizeof(byte), (const void *)caller->address,
				bpf_get_current_task_btf(), 0);
	return READ_ONCE(control->callers.is_late) || READ_ONCE(control->state) != STATE_RUNNING;
}

/* It runs after the handler has let go of its frame, so no one waits for it in turn. */
ROUTINE rt_caller_wait(u64 key)
{
	if (key)
		repeat(REPEAT_LIMIT, await_answer, key);
	return 0;
}

INLINE struct entry_key chain_key(u64 handler, u64 call)
{
	return key_of(CHAIN_PROBE(handler), call, ENTRY_ANY_THREAD | ENTRY_OPTIONAL);
}

ROUTINE rt_chain_push(u64 handler, u64 call, u64 address, ref place)
{
	u64 wanted = caller_key(handler, address);
	const struct caller *caller = bpf_map_lookup_elem(link_callers, &wanted);

	if (!caller || READ_ONCE(caller->state) != CALLER_PROBED) {
		count_loss(LOSS_RETURN, 1);
		return 0;
	}

	struct entry_key key = chain_key(handler, call), lower = key;
	const struct chained_call *latest = bpf_map_lookup_elem(link_entries, &key);
	struct chained_call *own = heap_at(place);

	own->earlier = latest ? latest->earlier + 1 : 0;
	lower.probe += own->earlier;
	if ((latest && bpf_map_update_elem(link_entries, &lower, latest, 0)) ||
	    bpf_map_update_elem(link_entries, &key, own, 0))
		count_loss(LOSS_ENTRY, 1);
	return 0;
}

ROUTINE rt_chain_pop(u64 handler, u64 call, ref place, u64 size)
{
	struct entry_key key = chain_key(handler, call), lower = key;
	const struct chained_call *latest = bpf_map_lookup_elem(link_entries, &key);

	if (!latest)
		return false;
	copy_bytes(heap_at(place), latest, size);
	lower.probe += latest->earlier;

	const void *next = latest->earlier ? bpf_map_lookup_elem(link_entries, &lower) : 0;

	if (next && bpf_map_update_elem(link_entries, &key, next, 0)) {
		count_loss(LOSS_ENTRY, lower.probe - key.probe);
		bpf_map_delete_elem(link_entries, &key);
	}
	bpf_map_delete_elem(link_entries, &lower);
	return true;
}

static long drop_earlier(u64 round, const struct entry_key *key)
{
	struct entry_key lower = *key;

	lower.probe += (u32)round + 1;
	bpf_map_delete_elem(link_entries, &lower);
	return REPEAT_CONTINUE;
}

ROUTINE rt_chain_drop(u64 handler, u64 call)
{
	struct entry_key key = chain_key(handler, call);
	const struct chained_call *latest = bpf_map_lookup_elem(link_entries, &key);

	if (latest) {
		bpf_loop(latest->earlier, drop_earlier, &key, 0);
		bpf_map_delete_elem(link_entries, &key);
	}
	return 0;
}

#endif
