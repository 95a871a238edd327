/* Describes a waiting thread from /proc, in spile's own namespaces. */
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "run/inside/inside.h"
#include "runtime/string.h"
#include "sys/process.h"

enum {
	STAT_CPU = 39
};

static bool has_thread(int pid, int tid)
{
	return tid > 0 && (tgkill(pid, tid, 0) == 0 || errno == EPERM);
}

static int find_contained(struct inside_process *process, int inner)
{
	int known = (int)(intptr_t)map_get_number(&process->threads, inner);

	if (has_thread(process->pid, known))
		return known;

	AUTO_VEC struct process_ids threads = process_list_threads(process->pid);

	map_free(&process->threads);
	vec_for_each(tid, &threads)
		*map_put_number(&process->threads, process_inner_id(*tid)) = (void *)(intptr_t)*tid;
	return (int)(intptr_t)map_get_number(&process->threads, inner);
}

/* A child of vfork() runs in its parent's memory. */
static int find_borrower(const struct inside_process *process, int inner)
{
	AUTO_VEC struct process_list all = {};

	if (!process->is_contained)
		return process_status_number(inner, "PPid") == process->pid ? inner : 0;
	process_list_all(&all);
	vec_for_each(child, &all)
		if (child->parent == process->pid && process_inner_id(child->pid) == inner)
			return child->pid;
	return 0;
}

/* The process says which thread it is, but cannot pass for a thread of another. */
void thread_identify(struct waiting_thread *thread)
{
	struct inside_process *process = thread->process;
	int inner = (int)thread->request.thread;

	thread->pid = process->pid;
	if (process->is_contained)
		thread->tid = find_contained(process, inner);
	else
		thread->tid = has_thread(process->pid, inner) ? inner : 0;
	if (thread->tid)
		return;

	int borrower = find_borrower(process, inner);

	/* One that has run another program is a stranger, who may have more privilege. */
	if (borrower && process_shares_memory(process->pid, borrower))
		thread->pid = borrower;
	thread->tid = thread->pid;
}

/* The group's ID above the user's. Column 0 has the real ones, and 1 the effective. */
static u64 read_ids(int tid, int column)
{
	u64 ids = 0;

	for (int i = 0; i < 2; i++) {
		AUTO_FREE char *field = process_status(tid, i ? "Uid" : "Gid");
		char *rest = field;
		u32 id = 0;

		for (int at = 0; rest && at <= column; at++)
			id = strtoul(rest, &rest, 10);
		ids = ids << 32 | id;
	}
	return ids;
}

static void read_name(int tid, ref place)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/comm", tid);
	AUTO_TEXT struct text name = {};

	file_read(path, &name, IGNORE_ERROR);
	store_string(place, text_string(&name), name.length ? name.length - 1 : 0, 0);
}

/* Without the kernel's probe on forks, the set has only those that have had an agent. */
static bool is_descendant(const struct session *session, u64 pid)
{
	for (long at = pid < PID_LIMIT ? (long)pid : 0; at > 1 && !rt_is_descendant(pid);) {
		at = process_status_number((int)at, "PPid");
		if (session->options->resolver->lacks_privilege && rt_is_descendant(at))
			return true;
	}
	return rt_is_descendant(pid);
}

bool thread_routine(const struct waiting_thread *thread, enum routine_id id, const u64 *arguments,
		    u64 *result)
{
	switch (id) {
	case RT_pid_tgid:
		*result = (u64)thread->pid << 32 | thread->tid;
		return true;
	case RT_uid_gid:
		*result = read_ids(thread->tid, 0);
		return true;
	case RT_cpu:
		*result = process_stat_field(thread->pid, thread->tid, STAT_CPU);
		return true;
	case RT_task_name:
		read_name(thread->tid, arguments[0]);
		return true;
	case RT_is_descendant:
		*result = arguments[0] == (u64)thread->pid ||
			  is_descendant(thread->process->inside->session, arguments[0]);
		return true;
	default:
		return false;
	}
}

u64 thread_fact(const struct waiting_thread *thread, enum thread_fact fact)
{
	const struct agent_constants *constants = &thread->process->constants;

	switch (fact) {
	case FACT_PARENT:
		return process_status_number(thread->tid, "PPid");
	case FACT_EFFECTIVE_IDS:
		return read_ids(thread->tid, 1);
	case FACT_PROGRAM_INODE:
		return constants->program_inode;
	case FACT_PROGRAM_CODE:
		return constants->program_code;
	case FACT_PROGRAM_HEADERS:
		return constants->program_headers;
	case FACT_THREAD_POINTER:
		return thread->request.thread_pointer;
	}
	return 0;
}
