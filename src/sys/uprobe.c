#include "sys/uprobe.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/perf.h"

/* From Linux 6.6, whose headers the build may not have. */
enum {
	ATTACH_UPROBE_MULTI = 48
};

struct multi_request {
	u32 program, target, attach_type, link_flags;
	u64 path, offsets, semaphores, cookies;
	u32 count, flags, pid, padding;
};

enum {
	CONFIG_SEMAPHORE_SHIFT = 32,
	KERNEL_ENOTSUPP = 524
};

enum multi_support {
	MULTI_UNTESTED,
	MULTI_ABSENT,
	MULTI_FILTERS_THREADS, /* its pid filter lets only one thread of the process through */
	MULTI_WORKS
};

static int create_link(struct multi_request *request)
{
	request->attach_type = ATTACH_UPROBE_MULTI;
	return (int)syscall(SYS_bpf, BPF_LINK_CREATE, request, sizeof(*request));
}

static enum multi_support test_multi(void)
{
	const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					 { .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr load;

	memset(&load, 0, sizeof(load));
	load.prog_type = BPF_PROG_TYPE_KPROBE;
	load.expected_attach_type = ATTACH_UPROBE_MULTI;
	load.insns = (uintptr_t)code;
	load.insn_cnt = ARRAY_SIZE(code);
	load.license = (uintptr_t) "Dual MIT/GPL";

	AUTO_CLOSE int program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	u64 offset = 0;
	struct multi_request request = { .program = program,
					 .path = (uintptr_t) "/",
					 .offsets = (uintptr_t)&offset,
					 .count = 1 };

	/* Only a kernel with uprobe_multi gets as far as rejecting "/" for not being a file. */
	if (program < 0 || create_link(&request) >= 0 || errno != EBADF)
		return MULTI_ABSENT;
	/* The fix for the filter came with a check for a negative pid. */
	request.pid = -1;
	return create_link(&request) < 0 && errno == EINVAL ? MULTI_WORKS : MULTI_FILTERS_THREADS;
}

static enum multi_support multi_support(void)
{
	static enum multi_support support;

	if (support == MULTI_UNTESTED)
		support = test_multi();
	return support;
}

bool uprobe_has_multi(void)
{
	return multi_support() != MULTI_ABSENT;
}

static void explain(int code, const struct uprobe_target *target, struct error *error)
{
	if (code == KERNEL_ENOTSUPP || code == EOPNOTSUPP || code == ENOEXEC)
		error_set(error, 0, "the kernel cannot probe that instruction of %s", target->path);
	else if (code == ESRCH)
		error_set(error, 0, "process %d has gone", target->pid);
	else
		error_set(error, code, "cannot put a uprobe in %s", target->path);
	error->code = code;
}

/* This path leads to the open file even if it has been renamed or deleted. */
static char *path_of(const struct uprobe_target *target)
{
	return xasprintf("/proc/self/fd/%d", target->file);
}

int uprobe_attach_multi(int program, const struct uprobe_target *target,
			const struct uprobe *probes, size_t count, struct error *error)
{
	AUTO_FREE char *path = path_of(target);
	AUTO_FREE u64 *offsets = xcalloc(3 * count, sizeof(u64));
	u64 *semaphores = offsets + count, *cookies = semaphores + count;

	for (size_t i = 0; i < count; i++) {
		offsets[i] = probes[i].offset;
		semaphores[i] = probes[i].semaphore;
		cookies[i] = probes[i].cookie;
	}
	int link = create_link(&(struct multi_request){
		.program = program,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.semaphores = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = count,
		.pid = multi_support() == MULTI_WORKS ? target->pid : 0,
	});

	if (link < 0)
		explain(errno, target, error);
	return link;
}

int uprobe_attach(int program, const struct uprobe_target *target, const struct uprobe *probe,
		  struct error *error)
{
	AUTO_FREE char *path = path_of(target);
	int type = perf_source_type("uprobe");
	struct perf_event_attr attr = {
		.type = type,
		.config = probe->semaphore << CONFIG_SEMAPHORE_SHIFT,
		.uprobe_path = (uintptr_t)path,
		.probe_offset = probe->offset,
		.disabled = true,
	};

	if (type < 0)
		return fail_with(-1, error, 0,
				 "this kernel cannot probe programs: it was built without "
				 "CONFIG_UPROBE_EVENTS");
	/* An event on one CPU runs its program on all of them. */
	AUTO_CLOSE int event = perf_open(&attr, target->pid ? target->pid : -1,
					 target->pid ? -1 : sched_getcpu(), "a uprobe", error);

	if (event >= 0)
		return perf_attach(event, program, probe->cookie, error);
	if (error->code != EPERM && error->code != EACCES)
		explain(error->code, target, error);
	return -1;
}
