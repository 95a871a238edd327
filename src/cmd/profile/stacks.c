/* spile stacks: takes each thread's stacks once, with tapset/profile.stp, and groups equal ones. */
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/search.h"
#include "cmd/profile/commands.h"
#include "cmd/profile/samples.h"
#include "cmd/script/script.h"
#include "runtime/platform.h"
#include "stack/trace/format.h"
#include "sys/process.h"

static const char usage[] =
	"Usage: spile stacks [OPTION...] PID\n"
	"\n"
	"Prints the kernel and user stack of every thread of a process, with equal ones grouped.\n"
	"The process is not stopped.\n"
	"\n"
	"  --lines            add source lines and inlined functions\n"
	"  -D MAXBACKTRACE=N  the most frames of a user stack (127; in Python and Java, 512)\n"
	"  -v, -h             say more; show this help\n";

enum {
	PATIENCE_NS = 2000 * 1000 * 1000, /* for a thread that is hard to catch */
	THREADS_IN_HANDLER = 64,
};

struct taken_thread {
	u64 tid;
	const char *name;
};

/* The threads that have one stack. */
struct thread_group {
	const char *stack;
	bool is_running;
	VEC(struct taken_thread) threads;
};

struct thread_census {
	struct arena arena;
	struct script_options options;
	bool shows_lines, has_begun;
	struct map wanted; /* the threads whose stacks have not come yet */
	struct map by_stack;
	VEC(struct thread_group *) groups;
};

static void add_stack(const struct thread_census *census, const struct output_value *stack,
		      struct text *text)
{
	if (stack->trace)
		trace_format(text, stack->trace, census->shows_lines ? FORM_LINES : FORM_SIMPLE,
			     stack->trace->origin.kernel);
	else if (*stack->string)
		text_add_string(text, "<lost>\n");
}

static void take_event(void *data, const struct output_value *fields)
{
	struct thread_census *census = data;
	bool is_running = streq(fields[SAMPLE_EVENT].string, "sample");
	u64 tid = fields[SAMPLE_THREAD].number;
	AUTO_TEXT struct text stack = {};

	census->has_begun = true;
	if (!map_remove_number(&census->wanted, tid))
		return;
	add_stack(census, &fields[SAMPLE_KERNEL_STACK], &stack);
	add_stack(census, &fields[SAMPLE_USER_STACK], &stack);

	void **known =
		map_put_number(&census->by_stack, hash_string(is_running, text_string(&stack)));
	struct thread_group *group = *known;

	if (!group) {
		*known = group = arena_new(&census->arena, struct thread_group);
		group->stack = arena_strdup(&census->arena, text_string(&stack));
		group->is_running = is_running;
		vec_push_in(&census->arena, &census->groups, group);
	}
	vec_push_in(&census->arena, &group->threads,
		    (struct taken_thread){
			    tid, arena_strdup(&census->arena, fields[SAMPLE_NAME].string) });
	if (!census->wanted.count)
		rt_exit();
}

static bool is_alive(int tid)
{
	AUTO_FREE char *state = process_status(tid, "State");

	return state && !strpbrk(state, "ZX");
}

static void write_script(struct thread_census *census, struct text *script)
{
	AUTO_VEC struct process_ids threads = process_list_threads(census->options.target.pid);

	text_add_string(script, "probe perf.sw.cpu_clock.hz(499).process { __stacks_take(1) }\n"
				"probe kernel.trace(\"sched_switch\") {\n"
				"__stacks_take($preempt || !task_state($prev)) }\n"
				"probe begin { __profile_note(\"begin\", 0)\n");
	vec_for_each(tid, &threads) {
		if (!is_alive(*tid))
			continue;
		if (census->wanted.count % THREADS_IN_HANDLER == 0)
			text_add_string(script, "} probe begin, timer.ms(20) {\n");
		text_printf(script, "__stacks_find(%d)\n", *tid);
		map_add_number(&census->wanted, *tid);
	}
	text_add_string(script, "}\n");
}

/* Rare stacks come first, since a pool of idle threads is seldom what is sought. */
static int compare_groups(const void *left, const void *right)
{
	const struct thread_group *a = *(struct thread_group *const *)left;
	const struct thread_group *b = *(struct thread_group *const *)right;

	return compare_u64(a->threads.count, b->threads.count) ?:
		       compare_u64(a->threads.items[0].tid, b->threads.items[0].tid);
}

static void add_group(const struct thread_group *group, struct text *text)
{
	text_printf(text, "%zu thread%s %s:", group->threads.count,
		    group->threads.count == 1 ? "" : "s",
		    group->is_running ? "running" : "waiting");
	vec_for_each(thread, &group->threads) {
		text_printf(text, "%s %" PRIu64 " (", thread == group->threads.items ? "" : ",",
			    thread->tid);
		text_add_printable(text, thread->name, strlen(thread->name));
		text_add_char(text, ')');
	}
	text_add_char(text, '\n');
	for (const char *line = group->stack; *line; line = strchr(line, '\n') + 1)
		text_printf(text, "    %.*s\n", (int)strcspn(line, "\n"), line);
}

static void show(struct thread_census *census)
{
	AUTO_TEXT struct text text = {};
	u64 missed = 0;

	vec_for_each(group, &census->groups)
		vec_sort_by(&(*group)->threads, tid);
	vec_sort(&census->groups, compare_groups);
	vec_for_each(group, &census->groups) {
		text_add_string(&text, text.length ? "\n" : "");
		add_group(*group, &text);
	}
	if (!file_write_all(STDOUT_FILENO, text.bytes, text.length))
		report_error("cannot write standard output: %s", strerror(errno));
	map_for_each(entry, &census->wanted)
		missed += is_alive((int)entry->number);
	if (missed)
		report_loss_to(&process_diagnostics, "threads", missed,
			       "the stacks of %" PRIu64 " threads could not be taken", missed);
}

static enum args_outcome parse(struct thread_census *census, int argc, char **argv)
{
	struct target_args *target = &census->options.target;
	const struct arg_row rows[] = {
		{ "-x -p --pid", ARG_PID(&target->pid) },
		{ "--lines", ARG_FLAG(&census->shows_lines) },
		{ "-D", ARG_CALL(required_argument, options_take_limit, &census->options.limits) },
		{ "-v", ARG_COUNT(&process_diagnostics.verbosity) },
		{},
	};
	enum args_outcome outcome =
		args_parse((struct args_syntax){ "spile stacks", usage, rows, false },
			   &census->arena, argc, argv);
	char *end = "";

	if (outcome != ARGS_READY)
		return outcome;

	long pid = target->pid ?: optind < argc ? strtol(argv[optind++], &end, 10) : 0;

	if (pid < 1 || pid > INT32_MAX || *end || optind < argc)
		report_error("spile stacks takes the ID of one process");
	else if (!(target->pid = (int)process_status_number((int)pid, "Tgid")))
		report_error("there is no process %ld", pid);
	else
		return ARGS_READY;
	return ARGS_REFUSED;
}

int command_stacks(int argc, char **argv)
{
	struct thread_census census = { .options = options_defaults() };
	enum args_outcome outcome = parse(&census, argc, argv);
	AUTO_TEXT struct text script = {};

	census.wanted.arena = census.by_stack.arena = &census.arena;
	if (outcome == ARGS_READY) {
		write_script(&census, &script);
		census.options.text = script.bytes;
		census.options.target.duration_ns = PATIENCE_NS;
		census.options.sink = (struct output_sink){ take_event, .data = &census };
		script_run(&census.options);
	}
	if (census.has_begun)
		show(&census);
	arena_free(&census.arena);
	return outcome == ARGS_READY ? process_diagnostics.error_count != 0 : (int)outcome;
}
