/* `spile doctor`: what this machine can do, and the fix for what it cannot. It changes nothing. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "arch/decode.h"
#include "base/diag.h"
#include "base/file.h"
#include "base/json.h"
#include "cmd/args/args.h"
#include "cmd/commands.h"
#include "debuginfo/elf/objects.h"
#include "sys/capabilities.h"
#include "sys/http.h"
#include "sys/kallsyms.h"
#include "sys/packages.h"
#include "sys/perf.h"
#include "sys/tracefs.h"
#include "sys/uprobe.h"

static const char usage[] =
	"Usage: spile doctor [--json]\n"
	"Says what this machine can do, and gives the fix for each thing that is missing.\n"
	"The exit status is 1 if no script can probe anything here.\n";

struct examination {
	struct arena *arena;
	struct objects *objects;
	const char *state, *fix; /* of the current check; .fix is NULL if it has passed */
};

PRINTF_LIKE(3, 4)
static void conclude(struct examination *self, const char *fix, const char *format, ...)
{
	AUTO_TEXT struct text state = FORMAT_ARGUMENTS(format);

	self->state = arena_strdup(self->arena, text_string(&state));
	self->fix = fix;
}

#define pass(self, ...) conclude(self, NULL, __VA_ARGS__)

/* If an error has several lines, the last is its advice, and serves as the fix. */
static void conclude_from(struct examination *self, const struct error *error, const char *fix)
{
	const char *advice = strrchr(error->text, '\n');
	char *state = arena_strndup(self->arena, error->text,
				    advice ? (size_t)(advice - error->text) : strlen(error->text));

	for (char *end = state; (end = strchr(end, '\n'));)
		*end = ' ';
	conclude(self, advice ? arena_strdup(self->arena, advice + 1) : fix, "%s", state);
}

/* The first line of a file, or "". */
static const char *setting(struct examination *self, const char *path)
{
	AUTO_TEXT struct text text = {};
	struct error ignored;

	file_read(path, &text, &ignored);
	return arena_strndup(self->arena, text_string(&text), strcspn(text_string(&text), "\n"));
}

static bool is_privileged(void)
{
	return has_capability(CAP_SYS_ADMIN) ||
	       (has_capability(CAP_BPF) && has_capability(CAP_PERFMON));
}

static bool is_denial(int code)
{
	return code == EPERM || code == EACCES;
}

static const char *fix_for_denial(void)
{
	return is_privileged() ? "allow it in the container, seccomp filter or security module "
				 "that confines spile" :
				 "run spile with sudo";
}

static void check_privileges(struct examination *self)
{
	if (has_capability(CAP_SYS_ADMIN))
		pass(self, "%s", geteuid() ? "CAP_SYS_ADMIN" : "root");
	else if (is_privileged())
		pass(self, "CAP_BPF and CAP_PERFMON; some probes need CAP_SYS_ADMIN as well");
	else if (geteuid())
		conclude(self, fix_for_denial(), "not root, and without CAP_BPF and CAP_PERFMON");
	else
		conclude(self, "start the container with --privileged",
			 "root, but without CAP_SYS_ADMIN, or CAP_BPF and CAP_PERFMON");
}

static void check_lockdown(struct examination *self)
{
	const char *modes = setting(self, "/sys/kernel/security/lockdown");

	if (strstr(modes, "[confidentiality]"))
		conclude(self, "boot with lockdown=integrity, or with Secure Boot off",
			 "confidentiality, which forbids kprobes and reading the kernel's memory");
	else if (strstr(modes, "[integrity]"))
		pass(self, "integrity, which allows tracing");
	else
		pass(self, "%s", modes[0] ? "off" : "none that securityfs shows");
}

static void check_bpf(struct examination *self)
{
	int map = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "spile_doctor", 0, 0, getpagesize(), NULL);
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					    { .code = BPF_JMP | BPF_EXIT } };
	int program = map < 0 ? map :
				bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "spile_doctor", "MIT",
					      nothing, ARRAY_SIZE(nothing), NULL);

	if (program < 0)
		conclude(self,
			 is_denial(-program) ? fix_for_denial() :
					       "use Linux 6.1 or later, with CONFIG_BPF_SYSCALL=y "
					       "and CONFIG_BPF_EVENTS=y",
			 "no tracing program can be loaded: %s", strerror(-program));
	else if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_loop, NULL) != 1)
		conclude(self, "use Linux 6.1 or later", "Linux %s has no bpf_loop()",
			 objects_release(self->objects));
	else
		pass(self, "Linux %s loads tracing programs", objects_release(self->objects));
	close_descriptor(&program);
	close_descriptor(&map);
}

static void check_btf(struct examination *self)
{
	static const char path[] = "/sys/kernel/btf/vmlinux";

	if (access(path, R_OK) == 0)
		pass(self, "%s", path);
	else
		conclude(self, "use a kernel with CONFIG_DEBUG_INFO_BTF=y", "%s: %s", path,
			 strerror(errno));
}

static void check_kprobes(struct examination *self)
{
	if (perf_source_type("kprobe") < 0)
		conclude(self, "use a kernel with CONFIG_KPROBE_EVENTS=y", "the kernel has none");
	else if (streq(setting(self, "/sys/kernel/debug/kprobes/enabled"), "0"))
		conclude(self, "echo 1 >/sys/kernel/debug/kprobes/enabled", "switched off");
	else
		pass(self, "present");
}

static void check_uprobes(struct examination *self)
{
	if (perf_source_type("uprobe") < 0)
		conclude(self, "use a kernel with CONFIG_UPROBE_EVENTS=y", "the kernel has none");
	else
		pass(self, "present%s", uprobe_has_multi() ? ", with fast uprobe_multi links" : "");
}

static void check_tracefs(struct examination *self)
{
	struct error error;
	AUTO_CLOSE int events = tracefs_open("events", O_RDONLY | O_DIRECTORY, &error);

	if (events >= 0)
		pass(self, "readable");
	else if (is_denial(error.code))
		conclude(self, fix_for_denial(), "cannot be read: %s", strerror(error.code));
	else
		conclude_from(self, &error, "use a kernel with CONFIG_FTRACE=y");
}

static void check_function_graph(struct examination *self)
{
	AUTO_TEXT struct text tracers = {};
	struct error error;

	if (!tracefs_read("available_tracers", &tracers, &error) && is_denial(error.code))
		conclude(self, fix_for_denial(), "cannot be examined: %s", strerror(error.code));
	else if (strstr(text_string(&tracers), "function_graph"))
		pass(self, "present");
	else
		conclude(self, "use a kernel with CONFIG_FUNCTION_GRAPH_TRACER=y",
			 "the kernel has no such tracer");
}

static void check_symbols(struct examination *self)
{
	struct error error;
	u64 address;

	if (kallsyms_address("_stext", &address, &error))
		pass(self, "/proc/kallsyms");
	else if (access("/proc/kallsyms", F_OK))
		conclude(self, "use a kernel with CONFIG_KALLSYMS=y", "there is no /proc/kallsyms");
	else
		conclude(self,
			 has_capability(CAP_SYSLOG) ? "sysctl kernel.kptr_restrict=1" :
			 geteuid()		    ? "run spile with sudo" :
						      "give spile CAP_SYSLOG",
			 "/proc/kallsyms hides its addresses");
}

static void check_kernel_dwarf(struct examination *self)
{
	struct error error;
	struct object *kernel = objects_kernel(self->objects, &error);

	if (kernel)
		pass(self, "%s", object_path(kernel));
	else
		conclude_from(self, &error, "install the kernel's debug package");
}

static void check_libc_dwarf(struct examination *self)
{
	struct error error;
	struct object *shell = objects_program(self->objects, "/bin/sh", &error), *libc = NULL;
	struct names paths = {};

	if (shell)
		objects_find_libraries(self->objects, shell, "libc", &paths, self->arena);
	if (paths.count)
		libc = objects_open(self->objects, paths.items[0], &error);
	if (!libc)
		pass(self, "none is needed: /bin/sh uses no shared C library");
	else if (object_dwarf(libc, &error))
		pass(self, "%s", object_debug_path(libc));
	else
		conclude(self,
			 arena_printf(self->arena, "install the package %s, or set DEBUGINFOD_URLS",
				      package_name("", PACKAGE_LIBC_DEBUG)),
			 "%s has none", object_path(libc));
}

static const char *fix_for_perf_denial(void)
{
	return is_privileged() && !has_capability(CAP_SYS_ADMIN) && perf_needs_admin() ?
		       "give spile CAP_SYS_ADMIN, or sysctl kernel.perf_event_paranoid=2" :
		       fix_for_denial();
}

static void check_perf_events(struct examination *self)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.disabled = true };
	struct error error;
	AUTO_CLOSE int event = perf_open(&attr, -1, sched_getcpu(), "an event", &error);

	if (event >= 0)
		pass(self, "allowed");
	else
		conclude(self,
			 is_denial(error.code) ? fix_for_perf_denial() :
						 "use a kernel with CONFIG_PERF_EVENTS=y",
			 "cannot be opened: %s", strerror(error.code));
}

static void check_counters(struct examination *self)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
					.config = PERF_COUNT_HW_CPU_CYCLES,
					.disabled = true,
					.exclude_kernel = true };
	struct error error;
	AUTO_CLOSE int event = perf_open(&attr, 0, -1, "a counter", &error);

	if (event >= 0)
		pass(self, "present");
	else if (is_denial(error.code))
		conclude(self, fix_for_perf_denial(), "cannot be opened: %s", strerror(error.code));
	else
		conclude(self, "give the virtual machine a PMU, or use timer.profile and perf.sw.*",
			 "the processor offers none");
}

static void check_branch_hardware(struct examination *self)
{
	if (perf_source_type("intel_pt") >= 0)
		pass(self, "Intel PT");
	else if (perf_source_type("intel_bts") >= 0)
		pass(self, "Intel BTS");
	else
		conclude(self,
			 "use an Intel processor outside a virtual machine; without one, "
			 "`spile path` records in software",
			 "neither Intel PT nor BTS");
}

static void check_decoder(struct examination *self)
{
	if (decode_supported(DECODE_HOST))
		pass(self, "built in");
	else
		conclude(self,
			 arena_printf(self->arena, "install the package %s, and build spile again",
				      package_name("", PACKAGE_ZYDIS_HEADERS)),
			 "this build of spile cannot decode x86-64");
}

static void check_http(struct examination *self)
{
	struct error error;

	if (http_is_available(&error))
		pass(self, "libmicrohttpd");
	else
		conclude_from(self, &error, "install libmicrohttpd");
}

static const struct check {
	const char *name;
	void (*run)(struct examination *self);
	const char *purpose; /* what needs it; NULL for every probe */
} checks[] = {
	{ "privileges", check_privileges, NULL },
	{ "lockdown", check_lockdown, "probes in the kernel" },
	{ "BPF", check_bpf, NULL },
	{ "BTF", check_btf, "tracepoints, system calls and most of the tapset" },
	{ "kprobes", check_kprobes, "kernel.function, kernel.statement and module probes" },
	{ "uprobes", check_uprobes, "process.function, .statement and .mark" },
	{ "tracefs", check_tracefs,
	  "`spile probe`, and probes in modules that are not yet loaded" },
	{ "kernel symbols", check_symbols, "kernel functions and stacks" },
	{ "kernel debug info", check_kernel_dwarf, "the kernel's lines, inlines and locals" },
	{ "libc debug info", check_libc_dwarf,
	  "the C library's lines, variables and static functions" },
	{ "perf events", check_perf_events, "samples, user stacks and most kprobes" },
	{ "counters", check_counters, "perf.hw.* probes" },
	{ "branch hardware", check_branch_hardware, "recording branches at full speed" },
	{ "function graph", check_function_graph, "`spile path record --kernel`" },
	{ "decoder", check_decoder, "`spile path`, and exact return and line probes" },
	{ "HTTP server", check_http, "--listen" },
};

static void print_json(const struct check *check, const struct examination *result)
{
	AUTO_TEXT struct text line = {};

	text_add_string(&line, "{\"type\":\"check\"");
	json_add_member(&line, "name", check->name);
	text_printf(&line, ",\"ok\":%s", result->fix ? "false" : "true");
	json_add_member(&line, "state", result->state);
	json_add_member(&line, "needed_by", check->purpose ?: "every probe");
	json_add_member(&line, "fix", result->fix);
	printf("%s}\n", line.bytes);
}

static void print_plain(const struct check *check, const struct examination *result)
{
	printf("%-3s %-18s %s\n", result->fix ? "NO" : "ok", check->name, result->state);
	if (result->fix)
		printf("%23sneeded by: %s\n%23sfix: %s\n", "", check->purpose ?: "every probe", "",
		       result->fix);
}

int command_doctor(int argc, char **argv)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct examination self = { .arena = &arena };
	bool is_json = false, can_probe = true;
	const struct arg_row rows[] = { { "--json", ARG_FLAG(&is_json) }, {} };
	enum args_outcome outcome = args_parse(
		(struct args_syntax){ "spile doctor", usage, rows, false }, &arena, argc, argv);

	if (outcome != ARGS_READY)
		return outcome;
	if (optind < argc) {
		report_error("spile doctor takes only --json, not '%s'", argv[optind]);
		return 1;
	}
	/* A kernel's debug info would take minutes to download. */
	unsetenv("DEBUGINFOD_URLS");
	libbpf_set_print(NULL);
	self.objects = objects_create(NULL, NULL);
	for (const struct check *check = checks; check < checks + ARRAY_SIZE(checks); check++) {
		check->run(&self);
		(is_json ? print_json : print_plain)(check, &self);
		can_probe &= !self.fix || check->purpose;
	}
	objects_destroy(self.objects);
	return !can_probe;
}
