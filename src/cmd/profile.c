/* spile profile: runs tapset/profile.stp, and gathers its stacks into a profile. */
#include "output/profile.h"

#include <stdio.h>
#include <unistd.h>

#include "abi/format.h"
#include "abi/routines.h"
#include "base/file.h"
#include "cmd/commands.h"
#include "cmd/script/script.h"
#include "sys/process.h"

static const char usage[] =
	"Usage: spile profile [OPTION...] -o FILE [-x PID | -c COMMAND | -- COMMAND...]\n"
	"\n"
	"Shows where time goes, by user and kernel stack. With no target it takes the whole "
	"system.\n"
	"It ends with the command, after -T, or at Ctrl-C.\n"
	"\n"
	"  -c COMMAND       start a command, and profile it and its descendants\n"
	"  -x PID           profile a running process and its descendants; also -p or --pid\n"
	"  -T TIME          end after this long, as in 10 (seconds), 500ms or 2m; also --duration\n"
	"  -F HZ            samples a second on each CPU: 999 with a target, 99 without\n"
	"  --off-cpu        measure time spent waiting, in place of time spent running\n"
	"  --format FORMAT  html, a flame graph in one page (the default); folded; or pprof\n"
	"  -o FILE          where to write it; - is standard output\n"
	"  -D MAXBACKTRACE=N  the most frames of a user stack (127; in Python and Java, 512)\n"
	"  -W               make a warning, or a lost sample, an error\n"
	"  -v, -h           say more; show this help\n";

/* The default rates are odd, so that samples do not run in step with a program's timers. */
enum {
	TARGET_RATE = 999,
	SYSTEM_RATE = 99,
	HIGHEST_RATE = 100000,

	STACK_CACHE_LIMIT = 1 << 16,
};

static const char *const format_names[] = { "html", "folded", "pprof", NULL };
static void (*const format_writers[])(struct profile *profile, struct text *text) = {
	profile_write_html,
	profile_write_folded,
	profile_write_pprof,
};

/* A thread that is off its CPU. */
struct wait {
	u64 since;
	struct profile_node *stack;
};

struct profiler {
	struct script_options options;
	unsigned format; /* an index of format_names */
	u64 rate;
	struct destination file;

	struct profile profile;
	struct map stacks; /* a cache of their innermost nodes */
	struct map waits;  /* by thread */
	u64 began;
};

/* The arguments of each print statement of tapset/profile.stp. Some have only the first three. */
enum field {
	FIELD_EVENT,
	FIELD_TIME,
	FIELD_THREAD,
	FIELD_NAME,
	FIELD_USER_STACK,
	FIELD_KERNEL_STACK,
};

/* A thread can give itself any name. This escapes it as printf's %#s does. */
static struct profile_node *add_thread_name(struct profile *profile, const char *name)
{
	AUTO_TEXT struct text escaped = {};

	for (; *name; name++) {
		u64 packed = rt_format_byte((u8)*name, 's' | FORMAT_ALTERNATE);

		text_add(&escaped, &packed, PACKED_LENGTH(packed));
	}
	return profile_descend(profile, &profile->root, LAYER_PROCESS,
			       escaped.length ? escaped.bytes : "[unnamed]");
}

/* In place of a stack, the script can give an empty string or the name of one frame. */
static struct profile_node *add_stack(struct profile *profile, struct profile_node *node,
				      enum profile_layer layer, const struct output_value *stack)
{
	if (stack->trace)
		return profile_descend_trace(profile, node, stack->trace);
	if (!*stack->string)
		return node;
	return profile_descend(profile, node, layer,
			       *stack->string == TOKEN_MARK ? "<lost>" : stack->string);
}

static u64 hash_stack(u64 hash, const struct output_value *stack)
{
	return stack->trace ? hash_number(hash, stack->trace->serial) :
			      hash_string(hash, stack->string);
}

/* Most samples repeat a stack. They cost one lookup in the cache, and none for each frame. */
static struct profile_node *find_stack(struct profiler *profiler, const struct output_value *fields)
{
	struct profile *profile = &profiler->profile;
	const struct output_value *user = &fields[FIELD_USER_STACK];
	const struct output_value *kernel = &fields[FIELD_KERNEL_STACK];
	u64 hash = hash_stack(hash_stack(hash_string(0, fields[FIELD_NAME].string), user), kernel);

	if (profiler->stacks.count > STACK_CACHE_LIMIT)
		map_free(&profiler->stacks);

	void **node = map_put_number(&profiler->stacks, hash);

	if (!*node) {
		*node = add_thread_name(profile, fields[FIELD_NAME].string);
		*node = add_stack(profile, *node, LAYER_USER, user);
		*node = add_stack(profile, *node, LAYER_KERNEL, kernel);
	}
	return *node;
}

static void end_wait(struct wait *wait, u64 time)
{
	if (wait && time > wait->since)
		profile_add(wait->stack, (time - wait->since + 500) / 1000);
	free(wait);
}

static void take_event(void *data, const struct output_value *fields)
{
	struct profiler *profiler = data;
	const char *event = fields[FIELD_EVENT].string;
	u64 time = fields[FIELD_TIME].number, thread = fields[FIELD_THREAD].number;

	if (streq(event, "sample")) {
		profile_add(find_stack(profiler, fields), 1);
	} else if (streq(event, "wait")) {
		void **wait = map_put_number(&profiler->waits, thread);

		*wait = *wait ?: xmalloc(sizeof(struct wait));
		*(struct wait *)*wait = (struct wait){ time, find_stack(profiler, fields) };
	} else if (streq(event, "resume")) {
		end_wait(map_remove_number(&profiler->waits, thread), time);
	} else if (streq(event, "begin")) {
		profiler->began = time;
	} else {
		profiler->profile.duration_ns = time - profiler->began;
		map_for_each(entry, &profiler->waits)
			end_wait(entry->value, time);
		map_free(&profiler->waits);
		profile_name_late(&profiler->profile);
		map_free(&profiler->stacks);
	}
}

/* A thread that sleeps through the whole profile never hits the scheduler's tracepoint. */
static void add_waiting_threads(int target, struct text *script)
{
	struct process_list processes = {};
	VEC(int) family = {};

	process_list_all(&processes);
	vec_push(&family, (int)process_status_number(target, "Tgid"));
	text_add_string(script, "probe begin {\n");
	for (size_t i = 0; i < family.count && i < processes.count; i++) {
		struct process_ids threads = process_list_threads(family.items[i]);

		vec_for_each(thread, &threads)
			text_printf(script, "__profile_found(%d)\n", *thread);
		vec_free(&threads);
		vec_for_each(process, &processes) {
			if (process->parent == family.items[i] && process->pid != getpid())
				vec_push(&family, process->pid);
		}
	}
	text_add_string(script, "}\n");
	vec_free(&family);
	vec_free(&processes);
}

static void write_script(const struct profiler *profiler, struct text *script)
{
	bool has_target = profiler->options.target.command || profiler->options.target.pid;

	text_add_string(script, "probe begin { __profile_note(\"begin\", 0) }\n"
				"probe end, error { __profile_note(\"end\", 0) }\n");
	if (profiler->profile.is_off_cpu && profiler->options.target.pid)
		add_waiting_threads(profiler->options.target.pid, script);
	if (profiler->profile.is_off_cpu)
		text_printf(script,
			    "probe kernel.trace(\"sched_switch\") { __profile_switch(%s, "
			    "task_tid($next)) }",
			    has_target ? "target_set_pid(pid())" : "1");
	else
		text_printf(script,
			    "probe perf.sw.cpu_clock.hz(%" PRIu64 ")%s { __profile_sample() }",
			    profiler->rate, has_target ? ".process" : "");
}

static enum args_outcome parse(struct profiler *profiler, int argc, char **argv)
{
	struct script_options *options = &profiler->options;
	struct arena *arena = &profiler->profile.arena;
	const struct arg_row rows[] = {
		TARGET_ROWS(&options->target, "-x -p --pid"),
		{ "-F", ARG_NUMBER(&profiler->rate, 1, HIGHEST_RATE) },
		{ "--off-cpu", ARG_FLAG(&profiler->profile.is_off_cpu) },
		{ "--format", ARG_CHOICE(&profiler->format, format_names) },
		{ "-o", ARG_TEXT(&options->result_path) },
		{ "-D", ARG_CALL(required_argument, options_take_limit, &options->limits) },
		{ "-v", ARG_COUNT(&process_diagnostics.verbosity) },
		{ "-W", ARG_FLAG(&process_diagnostics.warnings_are_errors) },
		{},
	};
	enum args_outcome outcome = args_parse(
		(struct args_syntax){ "spile profile", usage, rows, true }, arena, argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	if (!target_finish(&options->target, arena, argv + optind))
		return ARGS_REFUSED;
	if (!options->result_path)
		report_error("there is nowhere to write the profile: give -o FILE%s",
			     optind < argc ? ", before the command" : "");
	else if (profiler->rate && profiler->profile.is_off_cpu)
		report_error("--off-cpu times every wait, so it takes no -F");
	else
		return ARGS_READY;
	return ARGS_REFUSED;
}

static bool save(struct destination *file, const struct text *text, struct error *error)
{
	if (!file->path)
		return file_write_all(STDOUT_FILENO, text->bytes, text->length) ||
		       fail_errno(error, "cannot write standard output");
	if (!destination_prepare(file, error))
		return false;
	if (!file_write_all(file->fd, text->bytes, text->length))
		return fail_errno(error, "cannot write %s", file->path);
	return destination_finish(file, error);
}

/* A profile is written even if the command failed. With none, an older file is left as it was. */
static bool run_and_save(struct profiler *profiler)
{
	AUTO_TEXT struct text text = {};
	struct error error;
	bool succeeded = script_run(&profiler->options);

	if (!profiler->began)
		return false;
	if (!profiler->profile.root.total)
		report_warning("the profile is empty: nothing %s for long enough",
			       profiler->profile.is_off_cpu ? "waited" : "ran");
	format_writers[profiler->format](&profiler->profile, &text);
	if (!save(&profiler->file, &text, &error))
		report_error("%s", error.text);
	return succeeded && !process_diagnostics.error_count;
}

static bool run(struct profiler *profiler)
{
	struct script_options *options = &profiler->options;
	const struct target_args *target = &options->target;
	struct profile *profile = &profiler->profile;
	AUTO_TEXT struct text script = {};

	if (!profiler->rate)
		profiler->rate = target->command || target->pid ? TARGET_RATE : SYSTEM_RATE;
	profile->period_ns = 1000000000 / profiler->rate;
	profile->title = target->pid ? arena_printf(&profile->arena, "Process %d", target->pid) :
				       (target->command ?: "The whole system");
	write_script(profiler, &script);
	options->text = script.bytes;
	options->sink = (struct output_sink){ take_event, profiler };
	options->result = streq(options->result_path, "-") ? NULL : &profiler->file;
	return options_are_consistent(options) && run_and_save(profiler);
}

int command_profile(int argc, char **argv)
{
	struct profiler profiler = { .options = options_defaults() };
	enum args_outcome outcome = parse(&profiler, argc, argv);
	int status = outcome == ARGS_READY ? !run(&profiler) : (int)outcome;

	destination_abandon(&profiler.file);
	map_free(&profiler.stacks);
	profile_free(&profiler.profile);
	return status;
}
