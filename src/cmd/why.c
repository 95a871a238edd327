/*
 * spile why: runs tapset/why.stp to learn which system calls fail, while why/inquiry watches what
 * the kernel does in them.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/near.h"
#include "cmd/commands.h"
#include "cmd/script/script.h"
#include "provider/decoder/syscall_table.h"
#include "run/signals.h"
#include "runtime/platform.h"
#include "why/inquiry/report.h"

static const char usage[] =
	"Usage: spile why [OPTION...] (-- COMMAND... | -c COMMAND | -x PID)\n"
	"\n"
	"Shows, for each system call that fails, the kernel function that made the error and the\n"
	"test that decided it. It ends with the command or the process, after -T, or at Ctrl-C.\n"
	"\n"
	"  -c COMMAND          start a command, and watch it and its descendants\n"
	"  -x PID              watch a running process and its descendants; also -p or --pid\n"
	"  -T TIME             end after this long, as in 10 (seconds) or 2m; also --duration\n"
	"  -e ERRNO,...        only these errors, such as EINVAL or 22; also --errno\n"
	"  --syscall NAME,...  only these system calls; a name may have a *\n"
	"  --rerun             start the command again, up to three times, to observe the tests\n"
	"  -s FOLDER           where the kernel's source is, to show its text; also --source\n"
	"  --json              print a line of JSON for each failure\n"
	"  --kernel-buffer SIZE\n"
	"                      the size of each CPU's trace buffer (16M)\n"
	"  -D LIMIT=N          MAXBACKTRACE, for user stacks (127); MAXSTRINGLEN, for arguments "
	"(512)\n"
	"  -v, -h              say more; show this help\n";

enum {
	RERUN_LIMIT = 3,

	/* ERESTARTSYS and its kin: the call is made again, or a signal's handler makes it EINTR. */
	FIRST_RESTART = 512,
	LAST_RESTART = 516,
};

/* The arguments of each print statement of tapset/why.stp. "begin" has only the first two. */
enum field {
	FIELD_EVENT,
	FIELD_PID,
	FIELD_TID,
	FIELD_BEGAN,
	FIELD_ENDED,
	FIELD_PROCESS,
	FIELD_SYSCALL,
	FIELD_ARGUMENTS,
	FIELD_ERROR,
	FIELD_ERROR_NAME,
	FIELD_STACK,
};

struct inquiry {
	struct arena arena;
	struct script_options options;
	struct names error_names, syscalls;
	bool errors[ERROR_LIMIT];
	bool may_rerun, is_json;
	const char *source_folder;
	u64 buffer_size;

	int output;
	bool has_begun;
	struct kernel_memory memory;
	struct failures failures;
};

static int error_number(const char *name, struct near *near)
{
	static const char *const aliases[][2] = { { "EWOULDBLOCK", "EAGAIN" },
						  { "ENOTSUP", "EOPNOTSUPP" },
						  { "EDEADLOCK", "EDEADLK" },
						  { "ENOTSUPP", "524" } };
	char *end;

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcasecmp(name, aliases[i][0]))
			name = aliases[i][1];

	long number = strtol(name, &end, 10);

	if (!*end)
		return number > 0 && number < ERROR_LIMIT ? number : 0;
	for (int error = 1; error < FIRST_RESTART; error++) {
		const char *known = strerrorname_np(error);

		if (known && !strcasecmp(known, name))
			return error;
		if (known)
			near_offer(near, known);
	}
	return 0;
}

static bool choose_errors(struct inquiry *inquiry)
{
	for (int error = 1; !inquiry->error_names.count && error < ERROR_LIMIT; error++)
		inquiry->errors[error] = error < FIRST_RESTART || error > LAST_RESTART;
	vec_for_each(name, &inquiry->error_names) {
		struct near near = { .wanted = *name };
		int error = error_number(*name, &near);

		if (!error) {
			report_error("there is no errno %s%s", *name, near_advice(&near));
			return false;
		}
		inquiry->errors[error] = true;
	}
	return true;
}

/* A pattern becomes part of a probe point, where the only wildcard is the star. */
static bool names_syscall(const char *pattern, const struct syscall_row *row)
{
	if (strpbrk(pattern, "?[\\"))
		return false;
	return glob_matches(pattern, syscall_row_name(row)) ||
	       (*pattern && streq(pattern, syscall_row_alias(row)));
}

static bool check_syscalls(const struct inquiry *inquiry)
{
	vec_for_each(name, &inquiry->syscalls) {
		struct near near = { .wanted = *name };
		bool is_known = false;

		for (size_t i = 0; i < syscall_row_count; i++) {
			is_known |= names_syscall(*name, &syscall_rows[i]);
			near_offer(&near, syscall_row_name(&syscall_rows[i]));
		}
		if (!is_known) {
			report_error("there is no system call %s%s", *name, near_advice(&near));
			return false;
		}
	}
	return true;
}

static enum args_outcome parse(struct inquiry *inquiry, int argc, char **argv)
{
	struct target_args *target = &inquiry->options.target;
	const struct arg_row rows[] = {
		TARGET_ROWS(target, "-x -p --pid"),
		{ "-e --errno", ARG_LIST(&inquiry->error_names) },
		{ "--syscall", ARG_LIST(&inquiry->syscalls) },
		{ "--rerun", ARG_FLAG(&inquiry->may_rerun) },
		{ "-s --source", ARG_TEXT(&inquiry->source_folder) },
		{ "--json", ARG_FLAG(&inquiry->is_json) },
		{ "--kernel-buffer", ARG_SIZE(&inquiry->buffer_size, 16 << 10, 4ULL << 30) },
		{ "-D", ARG_CALL(required_argument, options_take_limit, &inquiry->options.limits) },
		{ "-v", ARG_COUNT(&process_diagnostics.verbosity) },
		{},
	};
	enum args_outcome outcome =
		args_parse((struct args_syntax){ "spile why", usage, rows, true }, &inquiry->arena,
			   argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	if (!target_finish(target, &inquiry->arena, argv + optind) || !choose_errors(inquiry) ||
	    !check_syscalls(inquiry))
		return ARGS_REFUSED;
	if (!target->command && !target->pid)
		report_error("there is nothing to watch: give a command after --, or -x PID");
	else if (inquiry->may_rerun && target->pid)
		report_error(
			"--rerun needs a command: under -x, spile waits for a failure to recur");
	else if (inquiry->source_folder && access(inquiry->source_folder, X_OK))
		report_error("cannot read %s: %s", inquiry->source_folder, strerror(errno));
	else
		return ARGS_READY;
	return ARGS_REFUSED;
}

static void add_probe(const struct inquiry *inquiry, const char *suffix, const char *body,
		      struct text *script)
{
	for (size_t i = 0; i < MAX(inquiry->syscalls.count, 1); i++)
		text_printf(script, "%s syscall.%s%s?", i ? "," : "probe",
			    inquiry->syscalls.count ? inquiry->syscalls.items[i] : "*", suffix);
	text_printf(script, " { if (!target_set_pid(pid())) next\n%s }\n", body);
}

static void write_script(const struct inquiry *inquiry, struct text *script)
{
	AUTO_TEXT struct text on_return = {};

	text_add_string(&on_return, "error = errno_p(retval)\nif (");
	if (!inquiry->error_names.count)
		text_printf(&on_return, "error && (error < %d || error > %d) || ", FIRST_RESTART,
			    LAST_RESTART);
	for (int error = 1; inquiry->error_names.count && error < ERROR_LIMIT; error++)
		if (inquiry->errors[error])
			text_printf(&on_return, "error == %d || ", error);
	text_add_string(&on_return, "0) __why_fail(name, error)\n__why_leave()");

	text_add_string(script, "probe begin { __why_begin() }\n");
	if (inquiry->options.target.pid)
		text_add_string(script, "probe process.end { if (pid() == target()) exit() }\n");
	add_probe(inquiry, "", "__why_enter(argstr)", script);
	add_probe(inquiry, ".return", on_return.bytes, script);
}

/* An exec's arguments and environment are long, and may hold secrets. */
static char *shorten_arguments(const struct inquiry *inquiry, const struct output_value *fields)
{
	const char *text = fields[FIELD_ARGUMENTS].string;
	const char *list =
		starts_with(fields[FIELD_SYSCALL].string, "execve") ? strstr(text, ", [") : NULL;

	if (list)
		return xasprintf("%.*s, ...", (int)(list - text), text);
	return xasprintf("%s%s", text,
			 strlen(text) + 1 == inquiry->options.limits.string_size ? "..." : "");
}

static void begin(struct inquiry *inquiry, int pid)
{
	struct error error;

	inquiry->has_begun = watch_begin(inquiry->failures.watch, pid, &error);
	if (!inquiry->has_begun) {
		report_error("%s", error.text);
		rt_exit();
	} else if (inquiry->options.target.pid && !inquiry->is_json) {
		fprintf(stderr, "Watching process %d. Ctrl-C shows the answers.\n", pid);
	}
}

static void take_event(void *data, const struct output_value *fields)
{
	struct inquiry *inquiry = data;

	if (streq(fields[FIELD_EVENT].string, "begin")) {
		begin(inquiry, fields[FIELD_PID].number);
		return;
	}

	AUTO_FREE char *arguments = shorten_arguments(inquiry, fields);
	const struct occurrence occurrence = {
		.syscall = fields[FIELD_SYSCALL].string,
		.arguments = arguments,
		.error_name = fields[FIELD_ERROR_NAME].string,
		.process = fields[FIELD_PROCESS].string,
		.error = fields[FIELD_ERROR].number,
		.pid = fields[FIELD_PID].number,
		.tid = fields[FIELD_TID].number,
		.began = fields[FIELD_BEGAN].number,
		.ended = fields[FIELD_ENDED].number,
		.stack = fields[FIELD_STACK].trace,
	};

	failures_add(&inquiry->failures, &occurrence);
}

static void write_message(void *inquiry, const char *bytes, size_t size)
{
	file_write_all(((const struct inquiry *)inquiry)->output, bytes, size);
}

static void direct_messages(struct inquiry *inquiry)
{
	if (inquiry->is_json)
		process_diagnostics.json =
			(struct diag_sink){ .write = write_message, .data = inquiry };
}

/* The command is expected to fail, so only an error of spile's own counts. */
static bool run_once(struct inquiry *inquiry)
{
	inquiry->has_begun = false;
	script_run(&inquiry->options);
	direct_messages(inquiry);
	watch_end(inquiry->failures.watch);
	failures_explain(&inquiry->failures);
	return inquiry->has_begun && !process_diagnostics.error_count;
}

static bool gather(struct inquiry *inquiry)
{
	struct failures *failures = &inquiry->failures;

	failures->mode = inquiry->options.target.pid ? FAILURES_LIVE : FAILURES_FIRST_RUN;
	if (!run_once(inquiry))
		return inquiry->has_begun;
	failures->mode = FAILURES_RERUN;
	for (int run = 1; inquiry->may_rerun && run <= RERUN_LIMIT; run++) {
		if (signals_were_caught() || !failures_probe(failures))
			break;
		if (!inquiry->is_json)
			fprintf(stderr, "Running the command again, with kprobes on its tests.\n");
		if (!run_once(inquiry))
			break;
	}
	return true;
}

static const char *how_to_narrow(const struct inquiry *inquiry)
{
	if (inquiry->options.target.pid)
		return "A recurrence may tell which, if spile watches for longer.";
	return inquiry->may_rerun ? NULL : "--rerun can tell which, by running the command again.";
}

static void show(struct inquiry *inquiry)
{
	struct kernel_source source;
	const struct why_report report = { &source, inquiry->is_json, how_to_narrow(inquiry) };
	bool is_written = true;

	if (!inquiry->failures.all.count && !inquiry->is_json)
		fprintf(stderr, "No system call failed%s.\n",
			inquiry->error_names.count || inquiry->syscalls.count ? " in that way" :
										"");
	kernel_source_open(&source, &inquiry->memory, inquiry->source_folder);
	for (size_t i = 0; is_written && i < inquiry->failures.all.count; i++) {
		AUTO_TEXT struct text text = {};

		why_report_add(&report, inquiry->failures.all.items[i], &text);
		is_written = file_write_all(inquiry->output, text.bytes, text.length);
	}
	if (!is_written)
		report_error("cannot write standard output: %s", strerror(errno));
	kernel_source_close(&source);
}

static void run(struct inquiry *inquiry)
{
	AUTO_TEXT struct text script = {};
	struct failures *failures = &inquiry->failures;
	struct error error;
	bool has_answers = false;

	write_script(inquiry, &script);
	inquiry->options.text = script.bytes;
	inquiry->options.sink = (struct output_sink){ take_event, inquiry, .shows_cuts = true };
	if (!options_are_consistent(&inquiry->options))
		return;

	/* What the command prints would spoil the JSON, so it goes to standard error. */
	if (inquiry->is_json) {
		inquiry->output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
		dup2(STDERR_FILENO, STDOUT_FILENO);
	}
	direct_messages(inquiry);
	failures->memory = &inquiry->memory;
	failures->watch = watch_create(inquiry->errors, inquiry->buffer_size, &error);
	if (failures->watch && kernel_memory_open(&inquiry->memory, &error))
		has_answers = gather(inquiry);
	else
		report_error("%s", error.text);
	watch_destroy(failures->watch);
	if (has_answers)
		show(inquiry);
	failures_free(failures);
	kernel_memory_close(&inquiry->memory);
}

int command_why(int argc, char **argv)
{
	struct inquiry inquiry = { .options = options_defaults(), .output = STDOUT_FILENO };
	enum args_outcome outcome = parse(&inquiry, argc, argv);

	if (outcome == ARGS_READY)
		run(&inquiry);
	process_diagnostics.json = (struct diag_sink){};
	arena_free(&inquiry.arena);
	return outcome == ARGS_READY ? process_diagnostics.error_count != 0 : (int)outcome;
}
