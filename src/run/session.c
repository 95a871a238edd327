/* The course of a session: attach, begin, run until something stops it, end. */
#include <signal.h>
#include <time.h>

#include "output/files.h"
#include "output/timing.h"
#include "run/descendants.h"
#include "run/parts.h"
#include "run/peek.h"
#include "run/probed_files.h"
#include "run/signals.h"
#include "runtime/platform.h"
#include "stack/stacks.h"

enum {
	POLL_NS = 20 * 1000 * 1000, /* for output, and for an exit() in the kernel */
	REVIEW_NS = 1000 * 1000 * 1000,
};

bool session_is_running(const struct session *session)
{
	return READ_ONCE(session->control->state) == STATE_RUNNING;
}

void session_fail(struct session *session, const char *format, ...)
{
	AUTO_TEXT struct text message = {};
	va_list arguments;

	va_start(arguments, format);
	text_vprintf(&message, format, arguments);
	va_end(arguments);
	output_flush(&session->output);
	report_error("%s", text_string(&message));
	session->failed = true;
	rt_exit();
}

static void take_records(void *data, const void *records, size_t size)
{
	output_records(&((struct session *)data)->output, records, size);
}

void session_drain(struct session *session)
{
	ring_read(&session->ring, take_records, session);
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

bool session_fire(struct runner *runner)
{
	struct session *session = runner->session;

	if (!session_is_running(session))
		return false;
	if (!runner->plan)
		deltas_merge_running(session);
	session_drain(session);
	if (!session_is_running(session))
		return false;
	programs_start(runner);
	session_drain(session);
	return true;
}

static int compare_sequences(const void *a, const void *b)
{
	const struct runner *first = *(struct runner *const *)a,
			    *second = *(struct runner *const *)b;
	s64 one = runner_site(first)->sequence, other = runner_site(second)->sequence;

	return one != other ? (one > other) - (one < other) : (first > second) - (first < second);
}

/* Runs begin, end or error probes, while no event handler can run. */
static void run_sequence(struct session *session, enum trigger trigger)
{
	VEC(struct runner *) runners = {};

	for_each_runner(runner, session)
		if (runner_site(runner)->trigger == trigger)
			vec_push_in(&session->arena, &runners, runner);
	vec_sort(&runners, compare_sequences);
	vec_for_each(runner, &runners) {
		if (trigger == TRIGGER_BEGIN ?
			    READ_ONCE(session->control->state) == STATE_STOPPING :
			    trigger == TRIGGER_END && session->failed)
			return;
		if (trigger != TRIGGER_BEGIN && !(*runner)->plan)
			deltas_merge_stopped(session);
		programs_start(*runner);
		session_drain(session);
		take_fatal_error(session);
	}
}

static void set_epoch(struct session *session)
{
	u64 before = monotonic_ns();
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);

	u64 after = monotonic_ns(), old = session->control->epoch;
	u64 epoch = wall.tv_sec * 1000000000ULL + wall.tv_nsec - before;

	/*
	 * Only a change of the date moves it, so that intervals never see the error in measuring.
	 */
	if (!old || (u64)llabs((s64)(epoch - old)) > after - before + 1000 * 1000)
		WRITE_ONCE(session->control->epoch, epoch);
}

static void review(void *data)
{
	struct session *session = data;

	set_epoch(session);
	probed_files_review(session);
	losses_tell(session);
	loop_at(&session->loop, monotonic_ns() + REVIEW_NS, review, session);
}

static void read_ring(void *data)
{
	session_drain(data);
}

static void poll_ring(void *data)
{
	struct session *session = data;

	session_drain(session);
	loop_at(&session->loop, monotonic_ns() + POLL_NS, poll_ring, session);
}

static void stop(void *data UNUSED)
{
	rt_exit();
}

/* What was printed before the signal belongs in the old file. */
static void switch_file(void *data)
{
	struct session *session = data;

	signals_answer(SIGUSR2);
	session_drain(session);
	output_switch_file(&session->output);
}

static void run_events(struct session *session, int signal_bell)
{
	const struct session_options *options = session->options;

	if (session->uses_kernel)
		descendants_find(options);
	loop_watch(&session->loop, signal_bell, stop, NULL);
	loop_watch(&session->loop, signals_bell(SIGUSR2), switch_file, session);
	if (options->duration_ns)
		loop_at(&session->loop, monotonic_ns() + options->duration_ns, stop, NULL);
	if (session->uses_kernel) {
		loop_watch(&session->loop, session->ring.fd, read_ring, session);
		poll_ring(session);
	}
	review(session);
	stacks_watch(session->stacks);
	timers_start(session);
	output_flush(&session->output);
	if (options->child) {
		loop_watch(&session->loop, options->child->pidfd, stop, NULL);
		child_start(options->child);
	}
	while (session_is_running(session) && !session->output.failure) {
		loop_turn(&session->loop);
		output_flush(&session->output);
	}
}

/* Whether the command has done well so far. Ctrl-C reaches it too, and is no fault of its own. */
static bool judge_child(struct session *session)
{
	struct child *child = session->options->child;
	struct error error;

	if (!child || !child_has_ended(child) || child_reap(child, &error) || signals_were_caught())
		return true;
	output_flush(&session->output);
	if (error.code)
		report_error("%s", error.text);
	else
		report_warning("%s", error.text);
	return false;
}

static void report_timing(struct session *session)
{
	AUTO_TEXT struct text report = {};

	timing_report(session->program, &report);
	output_print(&session->output, &report);
}

/*
 * Probes are armed but mute during `begin`, and its output waits: what it announces is then true.
 */
static bool run(struct session *session, int signal_bell)
{
	set_epoch(session);
	if (session->uses_kernel)
		descendants_find(session->options);
	probed_files_watch(session);
	run_sequence(session, TRIGGER_BEGIN);
	if (__sync_bool_compare_and_swap(&session->control->state, STATE_STARTING, STATE_RUNNING))
		run_events(session, signal_bell);
	rt_exit();
	heap_await_handlers(session);
	session_drain(session);
	take_fatal_error(session);
	stacks_normalize_globals(session->stacks);
	deltas_merge_stopped(session);

	bool child_did_well = judge_child(session);

	run_sequence(session, TRIGGER_END);
	if (session->failed)
		run_sequence(session, TRIGGER_ERROR);
	if (session->program->is_timed)
		report_timing(session);
	probed_files_review(session);
	losses_tell(session);
	output_flush(&session->output);
	stacks_report_losses(session->stacks);
	return child_did_well && !session->failed;
}

/* An earlier file is left alone until the session is sure to run. */
static bool begin_files(struct session *session)
{
	struct error error;

	if (session->options->files && !output_files_begin(session->options->files, &error)) {
		report_error("%s", error.text);
		return false;
	}
	return true;
}

static void await_handlers(void *session)
{
	heap_await_handlers(session);
}

static void merge_deltas(void *session)
{
	deltas_merge_running(session);
}

static bool create_stacks(struct session *session)
{
	struct stacks_options options = {
		.program = session->program,
		.image = &session->image,
		.runtime = &session->runtime,
		.maps = session->uses_kernel ? session->world.maps : NULL,
		.resolver = session->options->resolver,
		.diagnostics = session->output.diagnostics,
		.loop = &session->loop,
		.frame_limit = session->options->limits.backtrace,
		.data = session,
		.await_handlers = await_handlers,
		.drain_output = read_ring,
		.merge_deltas = merge_deltas,
	};
	bool is_created = stacks_create(&options, &session->stacks);

	session->output.traces = stacks_traces(session->stacks);
	session->world.settings = session->runtime.settings;
	return is_created;
}

static bool prepare(struct session *session, const struct program *program,
		    const struct session_options *options)
{
	*session = (struct session){
		.program = program,
		.options = options,
		.output = { .program = program,
			    .diagnostics = &diag_settings,
			    .files = options->files,
			    .fd = options->output,
			    .name = options->output_name,
			    .json = options->json,
			    .sink = options->sink },
	};
	memset(session->world.maps, -1, sizeof(session->world.maps));
	if (!programs_plan(session) || !heap_plan(session))
		return false;
	programs_compile(session);
	return true;
}

bool session_check(const struct program *program, const struct session_options *options)
{
	struct session session;
	bool prepared = prepare(&session, program, options);

	arena_free(&session.arena);
	return prepared;
}

bool session_run(const struct program *program, const struct session_options *options)
{
	struct session session;

	USE_RUNTIME(&session.runtime);

	bool succeeded = prepare(&session, program, options) && heap_create(&session);

	if (succeeded) {
		int signal_bell = signals_catch(session.control);

		output_begin(&session.output);
		session.runtime.host = (struct runtime_host){ options->resolver, peek_memory,
							      peek_task, peek_jiffies };
		session.runtime.output = (struct runtime_output){ &session, take_records };
		diag_verbose(1, "Pass 5: starting run.");
		succeeded = create_stacks(&session) && callers_start(&session) &&
			    attach_all(&session) && begin_files(&session) &&
			    run(&session, signal_bell);
		succeeded &= output_finish(&session.output);
		signals_release();
	}
	callers_stop(&session);
	detach_all(&session);
	programs_close(&session);
	stacks_destroy(session.stacks);
	heap_destroy(&session);
	loop_free(&session.loop);
	arena_free(&session.arena);
	return succeeded && !(diag_settings.warnings_are_errors && diag_error_count());
}
