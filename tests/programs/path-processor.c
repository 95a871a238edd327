/*
 * A library to preload into spile, which stands in for the kernel's intel_pt or intel_bts. Each
 * time the traced program stops to make a system call, the next piece of the trace in $TRACE, as
 * path-encode wrote it, appears in a small AUX ring. The piece numbered $TRUNCATED loses its end.
 */
// build libpath-processor.so on x86_64: -shared -fPIC
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((typeof(name) *)dlsym(RTLD_NEXT, #name))
#define ARGUMENTS(last, count)                                                                     \
	long arguments[count];                                                                     \
	va_list list;                                                                              \
	va_start(list, last);                                                                      \
	for (int i = 0; i < (count); i++)                                                          \
		arguments[i] = va_arg(list, long);                                                 \
	va_end(list)

enum {
	TYPE = 4242,
	PAGE = 4096,
	RING_SIZE = 16 * PAGE,
};

static int event = -1, traced;
static struct perf_event_mmap_page *page;
static char *ring;
static bool is_enabled;

int open64(const char *file, int oflag, ...)
{
	ARGUMENTS(oflag, 1);

	if (!strstr(file, "/event_source/devices/intel_"))
		return REAL(open64)(file, oflag, arguments[0]);

	int fd = memfd_create("type", MFD_CLOEXEC);

	dprintf(fd, "%d\n", TYPE);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

long syscall(long sysno, ...)
{
	ARGUMENTS(sysno, 6);
	const struct perf_event_attr *attr = (void *)arguments[0];

	if (sysno != SYS_perf_event_open || attr->type != TYPE)
		return REAL(syscall)(sysno, arguments[0], arguments[1], arguments[2], arguments[3],
				     arguments[4], arguments[5]);
	errno = EACCES;
	if (!attr->exclude_kernel)
		return -1;

	int fd = memfd_create("event", MFD_CLOEXEC);

	if (arguments[1] && ftruncate(fd, 1 << 20) == 0) {
		traced = arguments[1];
		event = fd;
	}
	return fd;
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	if (fd < 0 || fd != event)
		return REAL(mmap64)(addr, len, prot, flags, fd, offset);
	if (!(prot & PROT_WRITE) ||
	    (offset && (page->aux_offset != (size_t)offset || page->aux_size != len)))
		errx(2, "the rings are not mapped as the kernel asks");
	errno = EPERM;
	if (offset && len > RING_SIZE)
		return MAP_FAILED;
	addr = REAL(mmap64)(addr, len, prot, flags, fd, offset);
	if (offset)
		return ring = addr;
	page = addr;
	page->data_offset = PAGE;
	page->data_size = len - PAGE;

	/* So that both rings soon wrap. */
	page->data_head = page->data_tail = page->data_size - 80;
	page->aux_head = page->aux_tail = RING_SIZE - 1001;
	return page;
}

int ioctl(int fd, unsigned long request, ...)
{
	ARGUMENTS(request, 1);

	if (fd != event)
		return REAL(ioctl)(fd, request, arguments[0]);
	is_enabled = request == PERF_EVENT_IOC_ENABLE;
	return 0;
}

static void put(char *to, size_t ring_size, __u64 *head, const void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		memcpy(to + (*head)++ % ring_size, (const char *)bytes + i, 1);
}

static void add_piece(void)
{
	static FILE *trace, *ends;
	static long number;
	static char piece[RING_SIZE];
	struct {
		struct perf_event_header header;
		uint64_t offset, size, flags;
	} record = { { PERF_RECORD_AUX, 0, sizeof(record) }, page->aux_head, 0, 0 };
	char line[4096];

	if (!trace) {
		const char *name = getenv("TRACE") ?: "pt";

		snprintf(line, sizeof(line), "%s.ends", name);
		trace = fopen(name, "re");
		ends = fopen(line, "re");
	}
	if (!trace || !ends || !fgets(line, sizeof(line), ends))
		errx(2, "the trace has run out");
	record.size = fread(piece, 1, strtol(line, NULL, 10) - ftell(trace), trace);
	if (!is_enabled)
		return;
	if (page->aux_head - page->aux_tail + record.size >= RING_SIZE)
		errx(2, "the ring was not drained");
	if (++number == strtol(getenv("TRUNCATED") ?: "0", NULL, 10)) {
		record.size = record.size / 48 * 24;
		record.flags = PERF_AUX_FLAG_TRUNCATED;
		is_enabled = false;
	}
	put(ring, RING_SIZE, &page->aux_head, piece, record.size);
	put((char *)page + PAGE, page->data_size, &page->data_head, &record, sizeof(record));
	put(ring, RING_SIZE, &page->aux_head, "padding", number % 7);
}

long ptrace(enum __ptrace_request request, ...)
{
	ARGUMENTS(request, 3);
	struct __ptrace_syscall_info info;

	if (request == PTRACE_GETREGSET && ring && (int)arguments[0] == traced &&
	    REAL(ptrace)(PTRACE_GET_SYSCALL_INFO, traced, sizeof(info), &info) > 0 &&
	    info.op == PTRACE_SYSCALL_INFO_ENTRY)
		add_piece();
	return REAL(ptrace)(request, arguments[0], arguments[1], arguments[2]);
}
