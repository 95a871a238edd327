/* process.data(): a hardware watchpoint in each thread of the target. */
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <pthread.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "provider/place/registers.h"
#include "provider/uprobe/process_files.h"
#include "sys/maps.h"
#include "sys/perf.h"
#include "sys/process.h"

struct data_watch {
	struct perf_event_attr attr; /* its address is the file's own, if it has a program */
	struct object *program;
	int event; /* that waits for the command to start */
};

/* A command's addresses are known only once it has started, so a thread stops it there. */
struct data_starter {
	int pid, ready[2];
	pthread_mutex_t lock;
	VEC(struct data_watch *) watches;
};

static bool find_symbol(struct resolver *resolver, const struct point *point, const char *name,
			struct data_watch *watch, u64 *size, struct error *error)
{
	struct process_files files = {};
	const struct object_symbol *symbol;

	if (!process_files_find(resolver, point, &files, error))
		return false;
	watch->program = files.items[0].object;
	symbol = object_symbol(watch->program, name);
	if (!symbol || symbol->kind == OBJECT_SYMBOL_THREAD_LOCAL)
		return fail(error, "%s has no variable %s that lies at one address",
			    object_path(watch->program), name);
	watch->attr.bp_addr = symbol->address;
	*size = MAX(symbol->size, 1);
	return true;
}

static bool resolve(struct resolver *resolver, const struct point *point, struct sites *sites,
		    struct error *error)
{
	const struct component *data = point_find(point, "data"),
			       *length = point_find(point, "length");
	struct data_watch *watch = arena_new(resolver->arena, struct data_watch);
	struct perf_event_attr *attr = &watch->attr;
	u64 size = 1;

	if (!resolver->target)
		return fail(error, "process.data needs -c or -x");
	*attr = (struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
					  .sample_period = 1,
					  .disabled = true,
					  .inherit = true,
					  .inherit_thread = true,
					  .exclude_kernel = true,
					  .exclude_hv = true,
					  .bp_type = point_find(point, "rw") ? HW_BREAKPOINT_RW :
									       HW_BREAKPOINT_W,
					  .bp_addr = data->number };
	if (data->type == TYPE_STRING &&
	    !find_symbol(resolver, point, data->string, watch, &size, error))
		return false;
	size = length ? (u64)length->number : size;
	if (size < 1 || size > HW_BREAKPOINT_LEN_8)
		return fail(error,
			    "a watchpoint covers 1 to 8 bytes, not %" PRId64 "; give .length(N)",
			    size);
	attr->bp_len = round_up_to_power_of_two(size);
	if (attr->bp_addr % attr->bp_len)
		return fail(error, "a watchpoint of %llu bytes must be aligned to as many",
			    attr->bp_len);

	struct site *site =
		site_add(resolver, sites, &process_data_provider, point_name(resolver, point));

	site->hook = HOOK_PERF_EVENT;
	site->sharing = SHARING_COOKIE;
	site->module = watch->program ? object_path(watch->program) : site->module;
	site->data = watch;
	return true;
}

/* The kernel tells a process where its program's entry point is. */
static struct perf_event_attr placed_in(const struct data_watch *watch, int pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/auxv", pid);
	struct perf_event_attr attr = watch->attr;
	AUTO_TEXT struct text vector = {};

	if (watch->program)
		file_read(path, &vector, IGNORE_ERROR);
	for (size_t at = 0; at + sizeof(Elf64_auxv_t) <= vector.length;
	     at += sizeof(Elf64_auxv_t)) {
		const Elf64_auxv_t *entry = (const Elf64_auxv_t *)(vector.bytes + at);

		if (entry->a_type == AT_ENTRY)
			attr.bp_addr += entry->a_un.a_val -
					elf64_getehdr(object_elf(watch->program))->e_entry;
	}
	return attr;
}

static void *await_command(void *data)
{
	struct data_starter *starter = data;
	int pid = starter->pid, code = ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXEC) ? errno : 0;
	siginfo_t info = {};

	/* Its end is left for the session to see. */
	for (bool goes_on = write(starter->ready[1], &code, sizeof(code)) > 0 && !code; goes_on;) {
		if (waitid(P_PID, pid, &info, WSTOPPED | WEXITED | WNOWAIT) ||
		    info.si_code != CLD_TRAPPED)
			return NULL;
		goes_on = info.si_status >> 8 != PTRACE_EVENT_EXEC;
		if (goes_on)
			ptrace(PTRACE_CONT, pid, 0,
			       (long)(info.si_status >> 8 ? 0 : info.si_status));
	}
	if (code)
		return NULL;
	pthread_mutex_lock(&starter->lock);
	vec_for_each(watch, &starter->watches) {
		struct perf_event_attr attr = placed_in(*watch, pid);

		attr.disabled = false;
		ioctl((*watch)->event, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &attr);
	}
	ptrace(PTRACE_DETACH, pid, 0, 0);
	pthread_mutex_unlock(&starter->lock);
	return NULL;
}

static bool move_at_start(struct resolver *resolver, struct data_watch *watch, struct error *error)
{
	struct data_starter *starter =
		resolver_state(resolver, "data starter", sizeof(*starter), NULL);
	pthread_t thread;
	int code = 0;

	pthread_mutex_lock(&starter->lock);
	vec_push_in(resolver->arena, &starter->watches, watch);
	pthread_mutex_unlock(&starter->lock);
	if (starter->pid)
		return true;
	starter->pid = resolver->target;
	if (pipe2(starter->ready, O_CLOEXEC))
		return fail_errno(error, "cannot watch the command start");
	if (!(code = pthread_create(&thread, NULL, await_command, starter)) &&
	    !pthread_detach(thread) && read(starter->ready[0], &code, sizeof(code)) < 0)
		code = errno;
	close(starter->ready[0]);
	close(starter->ready[1]);
	errno = code;
	return !code || fail_errno(error, "cannot watch the command start");
}

static bool watch_thread(struct attachment *attachment, size_t index, int tid, struct error *error)
{
	struct data_watch *watch = attachment->sites[index]->data;
	bool has_started = !attachment->resolver->command;
	int program = attachment->program(attachment, HOOK_PERF_EVENT, error), link;
	struct perf_event_attr attr = has_started ? placed_in(watch, tid) : watch->attr;

	watch->event = program < 0 ?
			       -1 :
			       perf_open(&attr, tid, -1, attachment->sites[index]->point, error);
	if (watch->event < 0)
		return program >= 0 && error->code == ESRCH;
	watch->attr.size = attr.size;
	attachment->keep(attachment, watch->event);
	if ((link = perf_attach(watch->event, program, index, error)) < 0)
		return false;
	attachment->keep(attachment, link);
	if (has_started)
		return true;
	ioctl(watch->event, PERF_EVENT_IOC_DISABLE, 0);
	return move_at_start(attachment->resolver, watch, error);
}

static bool attach(struct attachment *attachment, struct error *error)
{
	AUTO_VEC struct process_ids threads = process_list_threads(attachment->resolver->target);

	for (size_t i = 0; i < attachment->count; i++)
		vec_for_each(tid, &threads)
			if (!watch_thread(attachment, i, *tid, error))
				return false;
	return true;
}

const struct provider process_data_provider = {
	.forms = (const char *const[]){ "process.data{(n),(s)}{,.length(n)}.{write,rw}", NULL },
	.mechanism = "perf_event",
	.resolve = resolve,
	.hidden = registers_hidden,
	.attach = attach,
};
