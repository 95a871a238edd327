#include "sys/tracee.h"

#include <unistd.h>

bool tracee_seize(int tid, long options)
{
	options |= PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |
		   PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT;
	return ptrace(PTRACE_SEIZE, tid, 0, options) == 0;
}

/* Whether a thread that could not be seized is dead, or is traced by this thread already. */
static bool can_skip(int pid, int tid, int code, struct error *error)
{
	AUTO_FREE char *state = process_status(tid, "State");
	long tracer = process_status_number(tid, "TracerPid");

	if (code == ESRCH || !state || state[0] == 'Z' || state[0] == 'X' || tracer == gettid())
		return true;
	if (tracer)
		return fail(error, "cannot attach to process %d: process %ld is already tracing it",
			    pid, tracer);
	error_set(error, code, "cannot attach to process %d", pid);
	if (code == EPERM)
		error_append(error,
			     "\nIt must be your own, and kernel.yama.ptrace_scope must allow it.");
	return false;
}

bool tracee_seize_threads(int pid, long options, struct process_ids *tids, struct error *error)
{
	AUTO_VEC struct process_ids threads = process_list_threads(pid);

	vec_for_each(tid, &threads) {
		if (tracee_seize(*tid, options)) {
			vec_push(tids, *tid);
		} else if (!can_skip(pid, *tid, errno, error)) {
			return false;
		}
	}
	return threads.count ||
	       fail(error, "cannot attach to process %d: there is no such process", pid);
}

unsigned long tracee_event_message(int tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return message;
}
