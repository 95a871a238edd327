#include "sys/perf.h"

#include <linux/bpf.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "sys/capabilities.h"

static bool read_cpus(const char *path, struct cpus *cpus, struct error *error)
{
	AUTO_TEXT struct text list = {};

	if (!file_read(path, &list, error))
		return false;

	/* "0-3,8\n" */
	for (char *at = list.bytes; at && *at >= '0' && *at <= '9'; at += *at == ',') {
		long first = strtol(at, &at, 10);
		long last = *at == '-' ? strtol(at + 1, &at, 10) : first;

		for (long cpu = first; cpu <= last; cpu++)
			vec_push(cpus, (int)cpu);
	}
	return cpus->count || fail(error, "%s names no CPU", path);
}

bool perf_online_cpus(struct cpus *cpus, struct error *error)
{
	return read_cpus("/sys/devices/system/cpu/online", cpus, error);
}

bool perf_present_cpus(struct cpus *cpus, struct error *error)
{
	return read_cpus("/sys/devices/system/cpu/present", cpus, error);
}

bool perf_possible_cpus(struct cpus *cpus, struct error *error)
{
	return read_cpus("/sys/devices/system/cpu/possible", cpus, error);
}

bool perf_cpu_has_gone(int cpu, const struct error *error)
{
	/* This event needs no hardware, so nothing else can be missing. */
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };
	struct error again = {};
	AUTO_CLOSE int event = error->code == ENODEV ? perf_open(&attr, -1, cpu, "", &again) : -1;

	return event < 0 && again.code == ENODEV;
}

bool perf_needs_admin(void)
{
	AUTO_TEXT struct text level = {};

	return file_read("/proc/sys/kernel/perf_event_paranoid", &level, IGNORE_ERROR) &&
	       strtol(text_string(&level), NULL, 10) > 2;
}

unsigned perf_tick_rate(void)
{
	struct timespec tick = {};

	/* The coarse clocks advance once a tick. */
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return tick.tv_nsec ? (1000000000 + tick.tv_nsec / 2) / tick.tv_nsec : 100;
}

int perf_source_type(const char *source)
{
	AUTO_FREE char *path = xasprintf("/sys/bus/event_source/devices/%s/type", source);
	AUTO_TEXT struct text text = {};

	return file_read(path, &text, IGNORE_ERROR) ? (int)strtol(text_string(&text), NULL, 10) :
						      -1;
}

static const char *explain_denial(const struct perf_event_attr *attr)
{
	if (has_capability(CAP_SYS_ADMIN))
		return "the kernel denies this even with CAP_SYS_ADMIN: look for lockdown, a "
		       "security "
		       "module, or a container's limits";
	if (attr->type == PERF_TYPE_BREAKPOINT || (int)attr->type == perf_source_type("uprobe"))
		return "this needs root, or CAP_SYS_ADMIN";
	if (perf_needs_admin())
		return "this needs root, or CAP_SYS_ADMIN; CAP_PERFMON is enough only after "
		       "`sysctl kernel.perf_event_paranoid=2`";
	return has_capability(CAP_PERFMON) ? "this needs root, or CAP_SYS_ADMIN" :
					     "this needs root, or CAP_PERFMON";
}

static const char *explain_refusal(const struct perf_event_attr *attr, int code)
{
	bool is_hardware = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
			   attr->type == PERF_TYPE_RAW;

	if (code == EACCES || code == EPERM)
		return explain_denial(attr);
	if (is_hardware && (code == ENOENT || code == EOPNOTSUPP || code == ENODEV))
		return "this processor has no such counter, and most virtual machines have none; "
		       "software events such as cpu_clock work everywhere";
	if (attr->type == PERF_TYPE_BREAKPOINT && code == ENOSPC)
		return "all of the processor's debug registers are in use";
	if (attr->freq && code == EINVAL)
		return "the rate may be above /proc/sys/kernel/perf_event_max_sample_rate";
	if (code == EMFILE)
		return "raise the limit on open files with `ulimit -n`";
	return NULL;
}

int perf_open(struct perf_event_attr *attr, int pid, int cpu, const char *what, struct error *error)
{
	attr->size = sizeof(*attr);

	int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0) {
		int code = errno;
		const char *advice = explain_refusal(attr, code);

		error_set(error, code, "cannot open %s", what);
		if (advice)
			error_append(error, "\n%s", advice);
	}
	return fd;
}

int perf_attach(int event, int program, u64 cookie, struct error *error)
{
	union bpf_attr attr;

	memset(&attr, 0, sizeof(attr));
	attr.link_create.prog_fd = program;
	attr.link_create.target_fd = event;
	attr.link_create.attach_type = BPF_PERF_EVENT;
	attr.link_create.perf_event.bpf_cookie = cookie;

	int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	if (link < 0) {
		error_set(error, errno, "cannot attach a program to a perf event");
	} else if (ioctl(event, PERF_EVENT_IOC_ENABLE, 0) < 0) {
		error_set(error, errno, "cannot enable a perf event");
		close(link);
		link = -1;
	}
	return link;
}
