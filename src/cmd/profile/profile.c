/* spile profile: runs tapset/profile.stp, and gathers its stacks into a profile. */
#include <stdio.h>
#include <unistd.h>

#include "abi/format.h"
#include "abi/routines.h"
#include "cmd/profile/commands.h"
#include "cmd/profile/result.h"
#include "cmd/profile/samples.h"
#include "cmd/script/script.h"
#include "sys/process.h"

static const char usage[] =
	"Usage: spile profile [OPTION...] -o FILE [-x PID | -c COMMAND | -- COMMAND...]\n"
	"       spile profile --diff BEFORE AFTER -o FILE\n"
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
	"  --cgroup PATH    only the tasks in this cgroup and below it\n"
	"  --container ID   only those of the container whose ID begins so\n"
	"  --diff           draw what grew and what shrank between two saved profiles\n"
	"  -o FILE          where to write it: .html, .folded or .pb.gz; - is standard output\n"
	"  --format FORMAT  html, folded or pprof, whatever the suffix\n"
	"  -D MAXBACKTRACE=N  the most frames of a user stack (127; in Python and Java, 512)\n"
	"  -W               make a warning, or a lost sample, an error\n"
	"  -v, -h           say more; show this help\n";

/* The default rates are odd, so that samples do not run in step with a program's timers. */
enum {
	TARGET_RATE = 999,
	SYSTEM_RATE = 99,
	HIGHEST_RATE = 100000,

	STACK_CACHE_LIMIT = 1 << 16,
	THREADS_IN_HANDLER = 64,
};

/* A thread that is off its CPU. */
struct wait {
	u64 since;
	struct profile_node *stack;
};

struct profiler {
	struct script_options options;
	u64 rate;
	struct profile_result result;
	bool is_comparison;
	const char *operands[2];

	struct profile profile;
	struct map stacks; /* a cache of their innermost nodes */
	struct map waits;  /* by thread */
	u64 began;
	bool has_ended;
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
	const struct output_value *user = &fields[SAMPLE_USER_STACK];
	const struct output_value *kernel = &fields[SAMPLE_KERNEL_STACK];
	u64 hash = hash_stack(hash_stack(hash_string(0, fields[SAMPLE_NAME].string), user), kernel);

	if (profiler->stacks.count > STACK_CACHE_LIMIT)
		map_free(&profiler->stacks);

	void **node = map_put_number(&profiler->stacks, hash);

	if (!*node) {
		*node = add_thread_name(profile, fields[SAMPLE_NAME].string);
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
	const char *event = fields[SAMPLE_EVENT].string;
	u64 time = fields[SAMPLE_TIME].number, thread = fields[SAMPLE_THREAD].number;

	if (profiler->has_ended)
		return;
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
		profiler->profile.heading.duration_ns = time - profiler->began;
		map_for_each(entry, &profiler->waits)
			end_wait(entry->value, time);
		map_free(&profiler->waits);
		profile_name(&profiler->profile);
		profiler->has_ended = true;
	}
}

/* A thread that sleeps through the whole profile never hits the scheduler's tracepoint. */
static void add_waiting_threads(int target, struct text *script)
{
	AUTO_VEC struct process_ids processes =
		target ? process_list_family((int)process_status_number(target, "Tgid")) :
			 process_list_ids();
	size_t count = 0;

	vec_for_each(pid, &processes) {
		AUTO_VEC struct process_ids threads = process_list_threads(*pid);

		vec_for_each(thread, &threads) {
			if (count++ % THREADS_IN_HANDLER == 0)
				text_add_string(script, "} probe begin {\n");
			text_printf(script, "__profile_found(%d)\n", *thread);
		}
	}
}

static void write_script(const struct profiler *profiler, struct text *script)
{
	const struct target_args *target = &profiler->options.target;
	bool has_target = target->command || target->pid;

	text_add_string(script, "probe begin { __profile_note(\"begin\", 0)\n");
	if (profiler->profile.heading.is_off_cpu && !target->command)
		add_waiting_threads(target->pid, script);
	text_add_string(script, "}\nprobe end, error { __profile_note(\"end\", 0) }\n");
	if (profiler->profile.heading.is_off_cpu)
		text_printf(script,
			    "probe kernel.trace(\"sched_switch\") { if (%s) __profile_leave() }\n"
			    "probe kernel.trace(\"sched_switch\").task(\"next\") {\n"
			    "__profile_resume(tid()) }",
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
		{ "--off-cpu", ARG_FLAG(&profiler->profile.heading.is_off_cpu) },
		{ "--diff", ARG_FLAG(&profiler->is_comparison) },
		{ "--cgroup", ARG_TEXT(&options->confinement.cgroup) },
		{ "--container", ARG_TEXT(&options->confinement.container) },
		{ "--format", ARG_CHOICE(&profiler->result.format, profile_format_names) },
		{ "-o", ARG_TEXT(&profiler->result.path) },
		{ "-D", ARG_CALL(required_argument, options_take_limit, &options->limits) },
		{ "-v", ARG_COUNT(&process_diagnostics.verbosity) },
		{ "-W", ARG_FLAG(&process_diagnostics.warnings_are_errors) },
		{},
	};
	enum args_outcome outcome = args_parse(
		(struct args_syntax){ "spile profile", usage, rows, true }, arena, argc, argv);

	/* A command takes all that follows it, but the two files of --diff do not. */
	if (outcome == ARGS_READY && profiler->is_comparison && argc - optind >= 2) {
		profiler->operands[0] = argv[optind];
		profiler->operands[1] = argv[optind + 1];
		optind += 2;
		outcome = args_parse((struct args_syntax){ "spile profile", usage, rows, true },
				     arena, argc, argv);
	}
	if (outcome != ARGS_READY)
		return outcome;
	if (!target_finish(&options->target, arena, argv + optind))
		return ARGS_REFUSED;
	if (profiler->is_comparison &&
	    (!profiler->operands[0] || options->target.command || options->target.pid))
		report_error("--diff takes two saved profiles, and no target");
	else if (!profiler->result.path)
		report_error("there is nowhere to write the profile: give -o FILE%s",
			     optind < argc ? ", before the command" : "");
	else if (profiler->rate && profiler->profile.heading.is_off_cpu)
		report_error("--off-cpu times every wait, so it takes no -F");
	else if (result_choose_format(&profiler->result))
		return ARGS_READY;
	return ARGS_REFUSED;
}

/* A profile is written even if the command failed. With none, an older file is left as it was. */
static bool run_and_save(struct profiler *profiler)
{
	struct profile *profile = &profiler->profile;
	CLEANUP(profile_free) struct profile functions = {};
	bool succeeded = script_run(&profiler->options);

	if (!profiler->has_ended)
		return false;
	if (!profile->root.weight.total)
		report_warning("the profile is empty: nothing %s for long enough",
			       profile->heading.is_off_cpu ? "waited" : "ran");
	if (profiler->result.format != PROFILE_PPROF) {
		profile_by_function(profile, &functions);
		profile = &functions;
	}
	return result_save(&profiler->result, profile) && succeeded &&
	       !process_diagnostics.error_count;
}

static const char *choose_title(const struct script_options *options, struct arena *arena)
{
	AUTO_FREE char *name = process_status(options->target.pid, "Name");

	if (options->target.pid)
		return arena_printf(arena, "%s, process %d", name ?: "?", options->target.pid);
	if (!options->target.command && options->confinement.container)
		return arena_printf(arena, "Container %s", options->confinement.container);
	return options->target.command ?: options->confinement.cgroup ?: "The whole system";
}

static bool run(struct profiler *profiler)
{
	struct script_options *options = &profiler->options;
	const struct target_args *target = &options->target;
	struct profile *profile = &profiler->profile;
	AUTO_TEXT struct text script = {};

	if (profiler->is_comparison)
		return result_compare(&profiler->result, profiler->operands[0],
				      profiler->operands[1]);
	if (!profiler->rate)
		profiler->rate = target->command || target->pid ? TARGET_RATE : SYSTEM_RATE;
	profile->heading.period_ns = 1000000000 / profiler->rate;
	profile->heading.title = choose_title(options, &profile->arena);
	write_script(profiler, &script);
	options->text = script.bytes;
	options->sink = (struct output_sink){ take_event, .data = profiler };
	options->result_path = profiler->result.path;
	options->result = streq(options->result_path, "-") ? NULL : &profiler->result.file;
	return options_are_consistent(options) && run_and_save(profiler);
}

int command_profile(int argc, char **argv)
{
	struct profiler profiler = { .options = options_defaults(),
				     .result.format = PROFILE_BY_SUFFIX };
	enum args_outcome outcome = parse(&profiler, argc, argv);
	int status = outcome == ARGS_READY ? !run(&profiler) : (int)outcome;

	destination_abandon(&profiler.result.file);
	map_free(&profiler.stacks);
	profile_free(&profiler.profile);
	return status;
}
