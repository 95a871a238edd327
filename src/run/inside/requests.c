/* Answers the threads that are waiting for spile (struct agent_request). */
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "run/inside/inside.h"
#include "runtime/platform.h"

enum {
	/* Until a delta array is merged, different tokens for one text each take up an entry. */
	TRACES_BETWEEN_MERGES = 256
};

static void *string_in(const struct inside_process *process, ref place)
{
	return process_heap(process, place & SETTING(word_mask));
}

/* The strings that a routine takes and gives are copied through spile's own heap. */
static u64 serve_routine(const struct waiting_thread *thread)
{
	struct inside_process *process = thread->process;
	enum routine_id id = thread->request.kind;
	ref copy = process->inside->string_copy;
	struct string *string = heap_at(copy);
	u64 size = STRING_PLACE(SETTING(string_size)), arguments[5], result = 0;
	bool gives_string = id == RT_stack_token || id == RT_stack_format;

	memcpy(arguments, thread->request.arguments, sizeof(arguments));
	if (id == RT_stack_parse) {
		memcpy(string, string_in(process, arguments[2]), size);
		string_repair(string, true);
		arguments[2] = copy;
	}
	if (gives_string)
		arguments[1] = copy;
	if (id == RT_task_name || (!thread_routine(thread, id, arguments, &result) &&
				   !stack_routine(thread, id, arguments, &result)))
		return process_disown(process);
	if (gives_string)
		memcpy(string_in(process, thread->request.arguments[1]), string,
		       sizeof(*string) + string->length + 1);
	return result;
}

/* The site's index is used to look up its constants. In a caller, the cookie is no index. */
static bool is_sound_cookie(const struct active_handler *handler, u64 cookie)
{
	return cookie < handler->compiled->sites.count ||
	       first_site(handler)->pairing == PAIRING_CALLER;
}

static bool serve_run(const struct waiting_thread *thread)
{
	struct inside_process *process = thread->process;
	struct inside_session *inside = process->inside;
	u64 index = thread->request.arguments[0], cookie = thread->request.arguments[1];
	struct inside_handler *handler =
		index < inside->handlers.count ? inside->handlers.items[index] : NULL;
	bool is_own = process->pid == getpid();

	if (!handler || handler->active->compiled->ir.waits ||
	    (first_site(handler->active)->trigger == TRIGGER_KERNEL) == is_own ||
	    !is_sound_cookie(handler->active, cookie))
		return process_disown(process);
	if (!is_own && !session_is_running(inside->session))
		return false;

	if (!handler->why_relayed && (!handler->group || loans_lend(process, handler->group)))
		return true;
	if (handler->prints)
		executors_drain(inside->session);
	relay_run(handler, thread, cookie);
	return false;
}

static u64 serve(const struct waiting_thread *thread)
{
	u64 kind = thread->request.kind;

	if (kind == REQUEST_RUN)
		return serve_run(thread);
	if (kind == REQUEST_FACT)
		return thread_fact(thread, thread->request.arguments[0]);
	return kind < ROUTINE_COUNT ? serve_routine(thread) : process_disown(thread->process);
}

static void answer(struct agent_request *posted, u64 result)
{
	WRITE_ONCE(posted->result, result);
	__atomic_store_n(&posted->state, REQUEST_ANSWERED, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&posted->is_asleep, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &posted->state, FUTEX_WAKE, 1);
}

static bool serve_slot(struct inside_process *process, u64 slot, bool may_run)
{
	struct agent_request *posted = &process->memory->slots[slot].request;
	struct waiting_thread thread = { process, .slot = slot };

	if (!may_run && READ_ONCE(posted->kind) == REQUEST_RUN)
		return false;
	__sync_fetch_and_and(&process->memory->posted[slot / 64], ~(1ULL << slot % 64));
	if (!__sync_bool_compare_and_swap(&posted->state, REQUEST_POSTED, REQUEST_TAKEN))
		return false;
	memcpy(&thread.request, posted, sizeof(*posted));
	__asm__ volatile("" ::: "memory"); /* from here on, only the copy may be read */
	thread_identify(&thread);
	answer(posted, may_run || thread.request.kind != REQUEST_RUN ? serve(&thread) : true);
	return true;
}

static bool serve_process(struct inside_process *process, bool may_run)
{
	bool has_served = false;

	for (u64 word = 0; word < slot_count(process->inside) / 64; word++) {
		u64 bits = __atomic_load_n(&process->memory->posted[word], __ATOMIC_SEQ_CST);

		for (; bits && !process->is_wild; bits &= bits - 1)
			has_served |=
				serve_slot(process, word * 64 + __builtin_ctzll(bits), may_run);
	}
	return has_served;
}

bool requests_serve_running(struct inside_process *process)
{
	return serve_process(process, false);
}

bool requests_serve(struct inside_session *inside)
{
	bool has_served = false;

	inside->is_serving = true;
	vec_for_each(process, &inside->processes)
		has_served |= serve_process(*process, true);
	inside->is_serving = false;
	if (inside->new_traces >= TRACES_BETWEEN_MERGES) {
		inside->new_traces = 0;
		executors_gather(inside->session);
	}
	return has_served;
}
