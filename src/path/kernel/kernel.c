/*
 * The source for the kernel's side of the traced threads: its calls, from the function graph
 * tracer, and the branches of chosen functions, from kprobes. It resumes no thread, and so is used
 * beside other sources.
 */
#include "base/diag.h"
#include "base/map.h"
#include "path/kernel/visits.h"
#include "path/progress.h"
#include "path/tracer/tracer.h"
#include "sys/process.h"

struct kernel_recorder {
	struct path_writer *writer;
	const struct kernel_options *options;
	const struct tracer *tracer;

	struct ftrace ftrace;
	struct ftrace site_tracer; /* if calls are recorded */
	struct call_sites call_sites;
	struct pages pages;
	struct kernel_sites sites;
	struct visit_rules rules;
	struct map visitors, expected; /* by tid */
	u64 lost_until, loss_count;
};

/* @line is "NAME" or "NAME [MODULE]", and is cut up. Marks in @used each pattern that matches. */
static bool is_traced(const struct kernel_options *options, char *line, bool *used)
{
	char *rest = line, *name = strsep(&rest, " ");
	const char *module = rest && rest[0] == '[' ? strsep(&rest, "]") + 1 : NULL;
	bool wanted = visits_need(name);

	if (!options->calls)
		return wanted;
	for (size_t i = 0; i < options->call_patterns.count; i++)
		if (kernel_pattern_matches(options->call_patterns.items[i], module, name))
			wanted = used[i] = true;
	vec_for_each(pattern, &options->branch_patterns)
		wanted |= kernel_pattern_matches(*pattern, module, name);
	return wanted;
}

/* The kernel looks up every function for each name that it is given, but takes line numbers too. */
static bool narrow_graph(struct kernel_recorder *recorder, struct error *error)
{
	const struct names *patterns = &recorder->options->call_patterns;
	AUTO_FREE bool *used = xcalloc(patterns->count + 1, sizeof(*used));
	AUTO_TEXT struct text functions = {}, numbers = {};
	size_t number = 1;

	if (recorder->options->calls && !patterns->count)
		return true;
	if (!tracefs_read("available_filter_functions", &functions, error))
		return false;
	for (char *rest = functions.bytes; rest && *rest; number++)
		if (is_traced(recorder->options, strsep(&rest, "\n"), used))
			text_printf(&numbers, "%zu\n", number);
	for (size_t i = 0; i < patterns->count; i++)
		if (!used[i])
			return fail(error, "no kernel function that ftrace can trace matches '%s'",
				    patterns->items[i]);
	if (!numbers.length)
		return fail(error,
			    "ftrace can trace none of the kernel's fault and interrupt handlers");
	return ftrace_set(&recorder->ftrace, "set_ftrace_filter", text_string(&numbers), "",
			  error) &&
	       (!recorder->options->calls || ftrace_set(&recorder->site_tracer, "set_ftrace_filter",
							text_string(&numbers), "", error));
}

static bool want_event(struct kernel_recorder *recorder, enum traced_kind kind, const char *event,
		       const char *const *fields, struct error *error)
{
	return ftrace_read_layout(event, fields, &recorder->pages.layouts[kind], error) &&
	       (starts_with(event, "ftrace/") || ftrace_enable(&recorder->ftrace, event, error));
}

/* Only x86-64 has the fault's tracepoint, and only it has a translator with memory to fault on. */
static bool want_events(struct kernel_recorder *recorder, struct error *error)
{
	return want_event(recorder, TRACED_ENTRY, "ftrace/funcgraph_entry",
			  FTRACE_FIELDS("func", "depth"), error) &&
	       want_event(recorder, TRACED_EXIT, "ftrace/funcgraph_exit",
			  FTRACE_FIELDS("func", "depth", "overrun"), error) &&
	       want_event(recorder, TRACED_CALL, "ftrace/function",
			  FTRACE_FIELDS("ip", "parent_ip"), error) &&
	       want_event(recorder, TRACED_SYSCALL_ENTRY, "raw_syscalls/sys_enter",
			  FTRACE_FIELDS("id"), error) &&
	       want_event(recorder, TRACED_SYSCALL_EXIT, "raw_syscalls/sys_exit",
			  FTRACE_FIELDS("id"), error) &&
	       (DECODE_HOST != EM_X86_64 ||
		want_event(recorder, TRACED_FAULT, "exceptions/page_fault_user",
			   FTRACE_FIELDS("address"), error));
}

static bool want_branches(struct kernel_recorder *recorder, struct error *error)
{
	const struct names *patterns = &recorder->options->branch_patterns;
	struct kernel_sites *sites = &recorder->sites;

	return !patterns->count ||
	       (sites_choose(sites, recorder->rules.image, patterns, error) &&
		sites_arm(sites, recorder->rules.image, &recorder->ftrace, error) &&
		want_event(recorder, TRACED_PROBE, sites->event, FTRACE_FIELDS("site", "value"),
			   error));
}

/*
 * The kernel calls the tracer that was started last first, and records of one time are taken in the
 * order that their buffers were opened. So a call's site comes just before the call.
 */
static bool start_tracers(struct kernel_recorder *recorder, struct error *error)
{
	return ftrace_start(&recorder->ftrace, error) &&
	       (!recorder->options->calls ||
		(ftrace_start(&recorder->site_tracer, error) &&
		 pages_open(&recorder->pages, &recorder->site_tracer, error))) &&
	       pages_open(&recorder->pages, &recorder->ftrace, error);
}

static bool start(struct kernel_recorder *recorder, struct error *error)
{
	u64 size = recorder->options->buffer_size ?: ftrace_default_buffer_size();
	struct ftrace *ftrace = &recorder->ftrace;
	struct progress_line progress = progress_start(true);
	bool started;

	if (!ftrace_claim(ftrace, FTRACE_GRAPH, size, error) ||
	    (recorder->options->calls &&
	     !ftrace_claim(&recorder->site_tracer, FTRACE_FUNCTION, size / 2, error)) ||
	    !(recorder->call_sites.image = recorder->rules.image =
		      kernel_image_create(recorder->writer, error)) ||
	    !narrow_graph(recorder, error) || !want_events(recorder, error) ||
	    !want_branches(recorder, error))
		return false;
	progress.next_time = 0;
	progress_show(&progress, "switching ftrace on");
	started = start_tracers(recorder, error);
	progress_clear(&progress);
	return started;
}

/* Restores tracefs, and reports what was lost. */
static void destroy(void *state)
{
	struct kernel_recorder *recorder = state;
	struct progress_line progress = progress_start(true);

	map_for_each(entry, &recorder->visitors)
		visitor_destroy(entry->value);
	if (recorder->loss_count)
		report_warning("the kernel's trace buffer overran %" PRIu64
			       " times, which left gaps\n"
			       "Choose fewer functions, or raise --kernel-buffer.",
			       recorder->loss_count);
	sites_report_misses(&recorder->sites);
	pages_close(&recorder->pages);
	progress.next_time = 0;
	progress_show(&progress, "restoring tracefs");
	ftrace_release(&recorder->site_tracer);
	ftrace_release(&recorder->ftrace);
	progress_clear(&progress);
	sites_free(&recorder->sites);
	call_sites_free(&recorder->call_sites);
	kernel_image_destroy(recorder->rules.image);
	map_free(&recorder->visitors);
	map_free(&recorder->expected);
	free(recorder);
}

static void take_loss(struct kernel_recorder *recorder, const struct traced *record)
{
	if (record->time >= recorder->lost_until) {
		recorder->loss_count++;
		map_for_each(entry, &recorder->visitors)
			visitor_take(entry->value, record);
	}
	recorder->lost_until = MAX(recorder->lost_until, record->fields[0]);
}

/* Moves what the kernel has seen into the recording. */
static void read_records(void *state)
{
	struct kernel_recorder *recorder = state;

	pages_read(&recorder->pages);
	for (const struct traced *record; (record = pages_next(&recorder->pages));) {
		struct visitor *visitor = map_get_number(&recorder->visitors, record->tid);

		/* While one CPU was losing records, the other CPUs' are incomplete too. */
		if (record->kind == TRACED_LOST)
			take_loss(recorder, record);
		else if (!visitor || record->time < recorder->lost_until)
			continue;
		else if (record->kind == TRACED_FAULT)
			visitor->fault_is_recorders =
				tracer_owns(recorder->tracer, record->tid, record->fields[0]);
		else
			visitor_take(visitor, record);
	}
}

static void follow(struct kernel_recorder *recorder, const char *tids)
{
	struct error error;

	if (!ftrace_follow(&recorder->ftrace, tids, &error) ||
	    (recorder->options->calls && !ftrace_follow(&recorder->site_tracer, tids, &error)))
		report_warning("the kernel's side of some threads is not recorded: %s", error.text);
}

/* Follows all the threads that a process has now, which is quicker than one at a time. */
static void expect_process(struct kernel_recorder *recorder, int pid)
{
	AUTO_VEC struct process_ids threads = process_list_threads(pid);
	AUTO_TEXT struct text tids = {};

	vec_for_each(tid, &threads) {
		text_printf(&tids, "%d ", *tid);
		map_add_number(&recorder->expected, *tid);
	}
	if (threads.count)
		follow(recorder, text_string(&tids));
}

static void *create(const struct source_setup *setup, struct error *error)
{
	const struct kernel_options *options = &setup->options->kernel;
	struct kernel_recorder *recorder = xcalloc(1, sizeof(*recorder));

	*recorder = (struct kernel_recorder){
		.writer = setup->writer,
		.options = options,
		.tracer = setup->tracer,
		.rules = { NULL, &recorder->sites, options->calls, &options->call_patterns,
			   &options->branch_patterns, &recorder->call_sites },
		.site_tracer.lock_fd = -1,
	};
	if (!start(recorder, error)) {
		destroy(recorder);
		return NULL;
	}
	if (setup->options->pid)
		expect_process(recorder, setup->options->pid);
	return recorder;
}

static void thread_ends(void *state, struct task *task)
{
	struct kernel_recorder *recorder = state;

	read_records(recorder);
	visitor_destroy(map_remove_number(&recorder->visitors, task->tid));
}

static void thread_starts(void *state, struct task *task)
{
	struct kernel_recorder *recorder = state;
	AUTO_FREE char *number = xasprintf("%d", task->tid);

	/* This drops what the thread did before it was recorded. */
	thread_ends(recorder, task);
	/* ftrace itself follows the children of a thread that it follows. */
	if (!map_remove_number(&recorder->expected, task->tid) && !task->parent)
		follow(recorder, number);
	*map_put_number(&recorder->visitors, task->tid) =
		visitor_create(&recorder->rules, recorder->writer, task->pid, task->tid);
}

static void syscall_enters(void *state, struct task *task, long number)
{
	struct kernel_recorder *recorder = state;
	struct visitor *visitor = map_get_number(&recorder->visitors, task->tid);

	read_records(recorder);
	if (visitor)
		visitor->announced = number;
}

const struct path_source kernel_source = {
	.is_wanted = record_wants_kernel,
	.reveals_kernel = true,
	.create = create,
	.destroy = destroy,
	.thread_starts = thread_starts,
	.thread_ends = thread_ends,
	.syscall_enters = syscall_enters,
	.tick = read_records,
	.tick_ns = 5 * 1000 * 1000,
};
