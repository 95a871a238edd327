/* The course of a session: attach, begin, run until something stops it, end. */
#include <signal.h>

#include "base/duration.h"
#include "run/peek.h"
#include "run/signals.h"
#include "run/state.h"
#include "runtime/platform.h"
#include "stack/stacks.h"

enum {
	POLL_NS = 20 * 1000 * 1000, /* for output, and for an exit() in the kernel */
	CHECK_NS = 1000 * 1000 * 1000,
};

void *session_state(struct session *session, const void *key, size_t size)
{
	void **state = map_put_number(&session->states, (uintptr_t)key);

	return *state = *state ?: arena_alloc(&session->arena, size);
}

bool session_is_running(const struct session *session)
{
	return READ_ONCE(session->control->state) == STATE_RUNNING;
}

void session_fail(struct session *session, const char *format, ...)
{
	AUTO_TEXT struct text message = FORMAT_ARGUMENTS(format);

	output_flush(&session->output);
	report_error_to(session->diagnostics, "%s", text_string(&message));
	session->failed = true;
	rt_exit();
}

/* Shows the error that has stopped the session, if one has, and makes room for another. */
static void take_fatal_error(struct session *session)
{
	struct control *control = session->control;

	if (!control->fatal_position)
		return;
	output_error(&session->output, control->fatal_position,
		     ((const struct string *)heap_at(control->fatal_message))->text);
	control->fatal_position = 0;
	control->errors = session->options->limits.errors;
	session->failed = true;
}

bool session_fire(struct active_handler *handler)
{
	struct session *session = handler->session;

	if (!session_is_running(session))
		return false;
	if (!handler->executor->is_concurrent)
		executors_gather(session);
	executors_drain(session);
	if (!session_is_running(session))
		return false;
	handler->executor->start(handler);
	executors_drain(session);
	return true;
}

static int compare_sequences(const void *a, const void *b)
{
	const struct active_handler *first = *(struct active_handler *const *)a,
				    *second = *(struct active_handler *const *)b;
	s64 one = first_site(first)->sequence, other = first_site(second)->sequence;

	return one != other ? (one > other) - (one < other) : (first > second) - (first < second);
}

/* Runs begin, end or error probes, while no event handler can run. */
static void run_sequence(struct session *session, enum trigger trigger)
{
	VEC(struct active_handler *) handlers = {};

	vec_for_each(handler, &session->handlers)
		if (first_site(handler)->trigger == trigger)
			vec_push_in(&session->arena, &handlers, handler);
	vec_sort(&handlers, compare_sequences);
	vec_for_each(handler, &handlers) {
		if (trigger == TRIGGER_BEGIN &&
		    READ_ONCE(session->control->state) == STATE_STOPPING)
			return;
		if (trigger == TRIGGER_END && session->failed)
			return;
		if (trigger != TRIGGER_BEGIN && !(*handler)->executor->is_concurrent)
			deltas_merge_stopped(session);
		(*handler)->executor->start(*handler);
		executors_drain(session);
		take_fatal_error(session);
	}
}

static void set_epoch(struct session *session)
{
	u64 before = monotonic_ns();
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);

	u64 after = monotonic_ns(), old = session->control->epoch;
	u64 epoch = timespec_ns(wall) - before;

	/* Only a step of the wall clock changes it, so a reading's error skews no interval. */
	if (!old || (u64)llabs((s64)(epoch - old)) > after - before + 1000 * 1000)
		WRITE_ONCE(session->control->epoch, epoch);
}

static void check_periodically(void *data)
{
	struct session *session = data;

	set_epoch(session);
	probed_files_check(session);
	losses_report(session);
	executors_advise(session);
	loop_at(&session->loop, monotonic_ns() + CHECK_NS, check_periodically, session);
}

static void poll_output(void *data)
{
	struct session *session = data;

	executors_drain(session);
	loop_at(&session->loop, monotonic_ns() + POLL_NS, poll_output, session);
}

static void stop(void *data UNUSED)
{
	rt_exit();
}

/* Stopping at once would let only some probes see the command's last events. */
static void stop_after_child(void *child)
{
	child_await_last_switch(child);
	rt_exit();
}

/* What was printed before the signal belongs in the old file. */
static void switch_file(void *data)
{
	struct session *session = data;

	signals_consume(SIGUSR2);
	executors_drain(session);
	output_switch_file(&session->output);
}

static void start_events(struct session *session)
{
	const struct session_options *options = session->options;

	descendants_find(session);
	executors_begin_events(session);
	if (options->handles_signals) {
		loop_watch(&session->loop, session->stop_signal, stop, NULL);
		loop_watch(&session->loop, signals_watch(SIGUSR2), switch_file, session);
	}
	if (options->duration_ns)
		loop_at(&session->loop, monotonic_ns() + options->duration_ns, stop, NULL);
	if (session->is_concurrent)
		poll_output(session);
	check_periodically(session);
	stacks_watch(session->stacks);
	timers_start(session);
	output_flush(&session->output);
	if (options->has_begun)
		options->has_begun();
	if (options->child) {
		loop_watch(&session->loop, options->child->pidfd, stop_after_child, options->child);
		child_start(options->child);
	}
}

/* False if the -c command has failed. Ctrl-C reaches it too, and does not count. */
static bool check_child(struct session *session)
{
	struct child *child = session->options->child;
	struct error error;

	if (!child || !child_has_ended(child) || child_reap(child, &error) || signals_were_caught())
		return true;
	output_flush(&session->output);
	if (error.code)
		report_error_to(session->diagnostics, "%s", error.text);
	else
		report_warning_to(session->diagnostics, "%s", error.text);
	return false;
}

/* While `begin` runs, probes are attached but idle, and its output is kept until they are live. */
static void run_begin(struct session *session)
{
	set_epoch(session);
	descendants_find(session);
	probed_files_watch(session);
	run_sequence(session, TRIGGER_BEGIN);
	if (__sync_bool_compare_and_swap(&session->control->state, STATE_STARTING, STATE_RUNNING))
		start_events(session);
}

static bool run_end(struct session *session)
{
	rt_exit();
	heap_await_handlers(session);
	executors_end_events(session);
	executors_drain(session);
	take_fatal_error(session);
	thread_arrays_finish(session);
	stacks_normalize_globals(session->stacks);
	deltas_merge_stopped(session);
	executors_advise(session);

	bool child_succeeded = check_child(session);

	run_sequence(session, TRIGGER_END);
	if (session->failed)
		run_sequence(session, TRIGGER_ERROR);
	if (session->program->is_timed)
		timing_report(session);
	probed_files_check(session);
	losses_report(session);
	output_flush(&session->output);
	stacks_report_losses(session->stacks);
	return child_succeeded && !session->failed;
}

static bool set_up(struct session *session, struct span *place, struct error *error)
{
	struct stacks_options options = {
		.program = session->program,
		.image = &session->image,
		.runtime = &session->runtime,
		.maps = session->maps[MAP_heap] >= 0 ? session->maps : NULL,
		.traces = &session->output.traces,
		.resolver = session->options->resolver,
		.loop = &session->loop,
		.frame_limit = session->options->limits.backtrace,
		.ring_size = session->options->ring_size ? session->runtime.settings.ring_size : 0,
		.session = session,
		.await_handlers = heap_await_handlers,
		.drain_output = executors_drain,
		.merge_deltas = deltas_merge_running,
	};

	/* An earlier file is left alone until the session is sure to run. */
	return stacks_create(&options, &session->stacks, error) && executors_open(session, error) &&
	       attach_all(session, place, error) &&
	       output_files_begin(session->options->files, error);
}

static struct session *session_new(const struct program *program,
				   const struct session_options *options)
{
	struct session *session = xcalloc(1, sizeof(*session));

	session->program = program;
	session->options = options;
	session->diagnostics = options->resolver->diagnostics;
	session->states.arena = &session->arena;
	session->output = (struct output){
		.program = program,
		.diagnostics = session->diagnostics,
		.files = options->files,
		.json = options->json,
		.sink = options->sink,
	};
	session->runtime.output = (struct runtime_output){ &session->output, output_records };
	session->runtime.host =
		(struct runtime_host){ options->resolver, peek_memory, peek_task, peek_jiffies, 0 };
	memset(session->maps, -1, sizeof(session->maps));
	return session;
}

static void session_free(struct session *session)
{
	executors_close(session);
	detach_all(session);
	stacks_destroy(session->stacks);
	heap_destroy(session);
	vec_free(&session->held_output.batches);
	text_free(&session->held_output.bytes);
	loop_free(&session->loop);
	arena_free(&session->arena);
	free(session);
}

static bool compile(struct session *session)
{
	if (!executors_plan(session) || !heap_plan(session))
		return false;
	vec_for_each(handler, &session->handlers)
		if (handler->executor->compile)
			handler->executor->compile(handler);
	return true;
}

bool session_check(const struct program *program, const struct session_options *options)
{
	struct session *session = session_new(program, options);
	USE_RUNTIME(&session->runtime);
	bool compiled = compile(session);

	session_free(session);
	return compiled;
}

/* Returns whether all output was written. */
static bool finish(struct session *session)
{
	bool is_written = output_finish(&session->output);

	if (session->options->handles_signals)
		signals_release();
	session_free(session);
	return is_written;
}

struct session *session_begin(const struct program *program, const struct session_options *options)
{
	struct session *session = session_new(program, options);
	USE_RUNTIME(&session->runtime);
	struct span place = NOWHERE_IN(session->diagnostics);
	struct error error;

	if (!compile(session) || !heap_create(session)) {
		session_free(session);
		return NULL;
	}
	if (options->handles_signals)
		session->stop_signal = signals_catch(session->control);
	output_begin(&session->output);
	diag_verbose(1, "Pass 5: starting run.");
	if (!set_up(session, &place, &error)) {
		diag_error("ERROR", place, "%s", error.text);
		finish(session);
		return NULL;
	}
	run_begin(session);
	return session;
}

bool session_step(struct session *session)
{
	USE_RUNTIME(&session->runtime);

	if (!session_is_running(session) || session->output.failure)
		return false;
	loop_turn(&session->loop);
	output_flush(&session->output);
	return true;
}

bool session_end(struct session *session)
{
	USE_RUNTIME(&session->runtime);
	const struct diagnostics *diagnostics = session->diagnostics;
	bool succeeded = run_end(session);

	succeeded &= finish(session);
	return succeeded && !(diagnostics->warnings_are_errors && diagnostics->error_count);
}

bool session_run(const struct program *program, const struct session_options *options)
{
	struct session *session = session_begin(program, options);

	while (session && session_step(session))
		continue;
	return session && session_end(session);
}
