#include "why/inquiry/watch.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/registers.h"
#include "base/diag.h"
#include "path/kernel/pages.h"
#include "sys/process.h"

enum {
	PROBE_LIMIT = 256, /* the kernel takes some milliseconds to remove each */
	SIGHTING_LIMIT = 1 << 20,
	WAITING_LIMIT = 4 << 20, /* sightings, in the calls that nobody has taken yet */
	CALL_WEIGHT = 16,	 /* in sightings */
	READ_PAUSE_US = 5000,
};

struct thread {
	struct watched_call *call; /* that it is making, or NULL */
	struct watched_call *spare;
};

struct watch {
	const bool *errors;
	struct ftrace ftrace;
	char event[48];
	bool is_started, is_reading;
	pthread_t reader;
	struct map tried; /* addresses for probes */

	/* The reader and the main thread share the rest. */
	pthread_mutex_t lock;
	bool must_stop;
	struct pages pages;
	struct map threads;
	struct watched_call *waiting, **waiting_end; /* oldest first */
	size_t waiting_weight;
	u64 lost_until;
	u64 probes[PROBE_LIMIT], armed_at[PROBE_LIMIT];
	size_t probe_count;
};

static void clear_call(struct watched_call *call)
{
	vec_for_each(sighting, &call->call.sightings)
		free((void *)sighting->hit);
	call->call.sightings.count = 0;
}

void watched_call_free(struct watched_call *call)
{
	if (!call)
		return;
	clear_call(call);
	vec_free(&call->call.sightings);
	free(call);
}

static struct watched_call *unlink_call(struct watch *watch, struct watched_call **link)
{
	struct watched_call *call = *link;

	*link = call->next;
	if (!*link)
		watch->waiting_end = link;
	watch->waiting_weight -= call->call.sightings.count + CALL_WEIGHT;
	return call;
}

static struct watched_call *start_call(struct watch *watch, struct thread *thread,
				       const struct traced *record)
{
	struct watched_call *call = thread->call ?: thread->spare ?: xcalloc(1, sizeof(*call));

	clear_call(call);
	*call = (struct watched_call){
		.call = { .sightings = call->call.sightings, .probes = watch->probes },
		.coverage = record->time < watch->lost_until ? COVERAGE_OVERRUN : COVERAGE_WHOLE,
		.tid = record->tid,
		.began = record->time,
	};
	while (call->call.probe_count < watch->probe_count &&
	       watch->armed_at[call->call.probe_count] < record->time)
		call->call.probe_count++;
	thread->spare = NULL;
	return thread->call = call;
}

/* A seccomp filter refuses a call before the event for its entry, so that has only an exit. */
static void end_call(struct watch *watch, struct thread *thread, const struct traced *record,
		     bool is_new_thread)
{
	u64 error = -record->fields[0];
	struct watched_call *call = thread->call;

	if (!call) {
		call = start_call(watch, thread, record);
		call->coverage = is_new_thread ? COVERAGE_LATE : call->coverage;
	}
	thread->call = NULL;
	if (error >= ERROR_LIMIT || !watch->errors[error]) {
		thread->spare = call;
		return;
	}
	call->call.error = error;
	call->ended = record->time;
	*watch->waiting_end = call;
	watch->waiting_end = &call->next;
	watch->waiting_weight += call->call.sightings.count + CALL_WEIGHT;
	while (watch->waiting && watch->waiting_weight > WAITING_LIMIT)
		watched_call_free(unlink_call(watch, &watch->waiting));
}

/* The probe's fields are in the order of a snapshot's. */
static void add_hit(struct watched_call *call, const struct traced *record)
{
	struct snapshot *hit;

	if (record->fields[0] >= call->call.probe_count)
		return;
	hit = xcalloc(1, sizeof(*hit));
	memcpy(hit, record->rest, offsetof(struct snapshot, known));
	hit->known = UINT32_MAX;
	hit->is_observed = true;
	vec_push(&call->call.sightings,
		 (struct sighting){ call->call.probes[record->fields[0]], 0, hit });
}

static void take_loss(struct watch *watch, const struct traced *record)
{
	watch->lost_until = MAX(watch->lost_until, record->fields[0]);
	map_for_each(entry, &watch->threads) {
		struct thread *thread = entry->value;

		if (!thread->call)
			start_call(watch, thread,
				   &(struct traced){ record->time, .tid = entry->number });
		thread->call->coverage = COVERAGE_OVERRUN;
	}
}

static void take_record(struct watch *watch, const struct traced *record)
{
	struct thread *thread = map_get_number(&watch->threads, record->tid);
	struct watched_call *call = thread ? thread->call : NULL;
	bool is_new_thread = !thread;

	if (record->kind == TRACED_SYSCALL_ENTRY || record->kind == TRACED_SYSCALL_EXIT) {
		if (!thread)
			*map_put_number(&watch->threads, record->tid) = thread =
				xcalloc(1, sizeof(*thread));
		if (record->kind == TRACED_SYSCALL_EXIT)
			end_call(watch, thread, record, is_new_thread);
		else
			memcpy(start_call(watch, thread, record)->call.arguments, record->rest,
			       SYSCALL_ARGUMENTS * sizeof(u64));
	} else if (record->kind == TRACED_LOST) {
		take_loss(watch, record);
	} else if (!call || call->coverage != COVERAGE_WHOLE || record->is_in_interrupt) {
		return;
	} else if (call->call.sightings.count == SIGHTING_LIMIT) {
		call->coverage = COVERAGE_TOO_LONG;
		clear_call(call);
	} else if (record->kind == TRACED_PROBE) {
		add_hit(call, record);
	} else {
		vec_push(&call->call.sightings,
			 (struct sighting){ record->fields[0], record->fields[1], NULL });
	}
}

static void read_records(struct watch *watch)
{
	pages_read(&watch->pages);
	for (const struct traced *record; (record = pages_next(&watch->pages));)
		take_record(watch, record);
}

static void forget_thread(struct thread *thread)
{
	watched_call_free(thread->call);
	watched_call_free(thread->spare);
	free(thread);
}

/* A thread that has ended is left in its last call, with all that that did. */
static void forget_dead_threads(struct watch *watch)
{
	AUTO_VEC struct process_ids dead = {};

	map_for_each(entry, &watch->threads)
		if (kill(entry->number, 0) < 0 && errno == ESRCH)
			vec_push(&dead, entry->number);
	read_records(watch);
	vec_for_each(tid, &dead)
		forget_thread(map_remove_number(&watch->threads, *tid));
}

/* The buffer must be emptied even while the main thread loads a library's unwind tables. */
static void *keep_reading(void *data)
{
	struct watch *watch = data;
	size_t thread_limit = 64;

	for (bool must_stop = false; !must_stop; usleep(READ_PAUSE_US)) {
		pthread_mutex_lock(&watch->lock);
		read_records(watch);
		if (watch->threads.count > thread_limit) {
			forget_dead_threads(watch);
			thread_limit = 2 * watch->threads.count + 64;
		}
		must_stop = watch->must_stop;
		pthread_mutex_unlock(&watch->lock);
	}
	return NULL;
}

static bool want_event(struct watch *watch, enum traced_kind kind, const char *event,
		       const char *const *fields, struct error *error)
{
	return ftrace_read_layout(event, fields, &watch->pages.layouts[kind], error) &&
	       (kind == TRACED_CALL || ftrace_enable(&watch->ftrace, event, error));
}

struct watch *watch_create(const bool *errors, u64 buffer_size, struct error *error)
{
	struct watch *watch = xcalloc(1, sizeof(*watch));

	watch->errors = errors;
	watch->waiting_end = &watch->waiting;
	watch->pages.keeps_rest[TRACED_SYSCALL_ENTRY] = watch->pages.keeps_rest[TRACED_PROBE] =
		true;
	pthread_mutex_init(&watch->lock, NULL);
	snprintf(watch->event, sizeof(watch->event), "spile_why/test_%d", getpid());
	if (ftrace_claim(&watch->ftrace, FTRACE_FUNCTION,
			 buffer_size ?: ftrace_default_buffer_size(), error) &&
	    want_event(watch, TRACED_CALL, "ftrace/function", FTRACE_FIELDS("ip", "parent_ip"),
		       error) &&
	    want_event(watch, TRACED_SYSCALL_ENTRY, "raw_syscalls/sys_enter",
		       FTRACE_FIELDS("args[6]"), error) &&
	    want_event(watch, TRACED_SYSCALL_EXIT, "raw_syscalls/sys_exit", FTRACE_FIELDS("ret"),
		       error))
		return watch;
	watch_destroy(watch);
	return NULL;
}

void watch_destroy(struct watch *watch)
{
	if (!watch)
		return;
	watch_end(watch);
	pages_close(&watch->pages);
	ftrace_release(&watch->ftrace);
	map_free(&watch->tried);
	pthread_mutex_destroy(&watch->lock);
	free(watch);
}

/* Follows the threads of @pid's family that are not in @followed yet. ftrace adds later ones. */
static bool follow_family(struct watch *watch, int pid, struct map *followed, struct error *error)
{
	AUTO_VEC struct process_ids family = process_list_family(pid);
	AUTO_TEXT struct text tids = {};

	vec_for_each(member, &family) {
		AUTO_VEC struct process_ids threads = process_list_threads(*member);

		vec_for_each(tid, &threads)
			if (map_add_number(followed, *tid))
				text_printf(&tids, "%d ", *tid);
	}
	return !tids.length || ftrace_follow(&watch->ftrace, text_string(&tids), error);
}

bool watch_begin(struct watch *watch, int pid, struct error *error)
{
	CLEANUP(map_free) struct map followed = {};
	sigset_t all, old;

	if (!watch->is_started && !(ftrace_start(&watch->ftrace, error) &&
				    pages_open(&watch->pages, &watch->ftrace, error)))
		return false;
	watch->is_started = true;

	/* The second round finds the threads that were made during the first. */
	for (int round = 0; round < 2; round++)
		if (!follow_family(watch, pid, &followed, error))
			return false;
	watch->must_stop = false;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	errno = pthread_create(&watch->reader, NULL, keep_reading, watch);
	watch->is_reading = !errno || fail_errno(error, "cannot start a thread");
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return watch->is_reading;
}

void watch_end(struct watch *watch)
{
	if (!watch->is_reading)
		return;
	pthread_mutex_lock(&watch->lock);
	watch->must_stop = true;
	pthread_mutex_unlock(&watch->lock);
	pthread_join(watch->reader, NULL);
	watch->is_reading = false;
	while (watch->waiting)
		watched_call_free(unlink_call(watch, &watch->waiting));
	map_for_each(entry, &watch->threads)
		forget_thread(entry->value);
	map_free(&watch->threads);
}

/* Of the thread's calls that have ended by @time, only the last can be the one. */
static struct watched_call *find_call(struct watch *watch, u32 tid, u64 time)
{
	struct watched_call *found = NULL;

	for (struct watched_call **link = &watch->waiting; *link && (*link)->ended <= time;) {
		if ((*link)->tid != tid) {
			link = &(*link)->next;
			continue;
		}
		watched_call_free(found);
		found = unlink_call(watch, link);
	}
	return found;
}

struct watched_call *watch_take(struct watch *watch, u32 tid, u64 began, u64 ended)
{
	pthread_mutex_lock(&watch->lock);
	if (watch->pages.read_until < ended)
		read_records(watch);

	struct watched_call *call = find_call(watch, tid, ended);

	pthread_mutex_unlock(&watch->lock);
	if (call && call->ended >= began)
		return call;
	watched_call_free(call);
	call = xcalloc(1, sizeof(*call));
	call->coverage = COVERAGE_OVERRUN;
	return call;
}

/* The kernel tells the probes of one event apart by their arguments, so each has a number. */
static bool define_probe(struct watch *watch, u64 address, struct error *error)
{
	const struct machine *machine = machine_host();
	AUTO_FREE char *removal = xasprintf("-:%s\n", watch->event);
	AUTO_TEXT struct text line = {};

	text_printf(&line, "p:%s 0x%" PRIx64 " site=\\%zu:u64", watch->event, address,
		    watch->probe_count);
	for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
		text_printf(&line, " r%u=%%%s:u64", i, machine->registers[i].event_name);
	text_printf(&line, " state=%%%s:u64 words=+0(%%sp):u64[%d]\n",
		    DECODE_HOST == EM_AARCH64 ? "pstate" : "flags", SNAPSHOT_STACK_WORDS);
	if (!watch->probe_count)
		tracefs_undo_add(watch->ftrace.undo, UNDO_APPEND, "kprobe_events", removal);
	return tracefs_append("kprobe_events", text_string(&line), error);
}

static bool enable_probes(struct watch *watch, struct error *error)
{
	struct ftrace_layout layout;

	if (!ftrace_read_layout(watch->event, FTRACE_FIELDS("site", "r0"), &layout, error))
		return false;
	layout.size = layout.fields[1].offset + offsetof(struct snapshot, known);
	pthread_mutex_lock(&watch->lock);
	watch->pages.layouts[TRACED_PROBE] = layout;
	pthread_mutex_unlock(&watch->lock);
	return ftrace_enable(&watch->ftrace, watch->event, error);
}

bool watch_probe(struct watch *watch, u64 address)
{
	struct error error;

	if (watch->probe_count == PROBE_LIMIT || !map_add_number(&watch->tried, address))
		return false;
	if (!define_probe(watch, address, &error) ||
	    (!watch->probe_count && !enable_probes(watch, &error))) {
		diag_verbose(1, "no kprobe at %#" PRIx64 ": %s", address, error.text);
		return false;
	}
	pthread_mutex_lock(&watch->lock);
	watch->probes[watch->probe_count] = address;
	watch->armed_at[watch->probe_count++] = monotonic_ns();
	pthread_mutex_unlock(&watch->lock);
	return true;
}
