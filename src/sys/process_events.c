#include "sys/process_events.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "sys/perf.h"
#include "sys/process.h"

enum {
	RING_SIZE = 512 * 1024,
	DESCRIPTOR_LIMIT = 256, /* a thread takes one for each CPU */
};

struct process_events {
	int poll;
	bool is_global;
	VEC(int) descriptors;
	VEC(struct perf_event_mmap_page *) rings;
	VEC(struct process_event) waiting; /* each owns its path */
};

struct mmap_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, size, offset;
	u32 major, minor;
	u64 inode, generation;
	u32 protection, flags;
	char path[];
};

/* Forks and exits. The record of an exec agrees as far as .pid. */
struct task_record {
	struct perf_event_header header;
	u32 pid, parent, tid, parent_tid;
};

static size_t mapping_size(void)
{
	return getpagesize() + RING_SIZE;
}

/* Has the events of @thread on @cpu go to the ring of *@owner, or to a new one if that is -1. */
static bool listen_to(struct process_events *events, int thread, int cpu, int *owner,
		      struct error *error)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.inherit = thread >= 0,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.comm_exec = 1,
		.task = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	int fd = perf_open(&attr, thread, cpu, "the events that tell what processes map", error);

	if (fd < 0)
		return error->code == ESRCH;
	vec_push(&events->descriptors, fd);
	if (*owner >= 0) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, *owner))
			return fail_errno(error, "cannot share a buffer of process events");
	} else {
		void *ring = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (ring == MAP_FAILED)
			return fail_errno(error, "cannot map a buffer for process events");
		vec_push(&events->rings, ring);
		*owner = fd;
	}

	/* Edge-triggered, because the event of a thread that has exited is ready for ever. */
	return !epoll_ctl(events->poll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) ||
	       fail_errno(error, "cannot wait for process events");
}

struct process_events *process_events_open(int pid, struct error *error)
{
	struct process_events *events = xcalloc(1, sizeof(*events));
	AUTO_VEC struct process_ids threads = process_list_threads(pid);
	AUTO_VEC struct cpus cpus = {};
	bool opened = perf_online_cpus(&cpus, error);

	events->poll = epoll_create1(EPOLL_CLOEXEC);
	if (pid < 0 || (threads.count > 1 && threads.count * cpus.count > DESCRIPTOR_LIMIT)) {
		events->is_global = true;
		threads.count = 0;
		vec_push(&threads, -1);
	}
	vec_for_each(cpu, &cpus) {
		int owner = -1;

		vec_for_each(thread, &threads)
			opened = opened && listen_to(events, *thread, *cpu, &owner, error);
	}
	if (opened)
		return events;
	process_events_close(events);
	return NULL;
}

void process_events_close(struct process_events *events)
{
	if (!events)
		return;
	vec_for_each(ring, &events->rings)
		munmap(*ring, mapping_size());
	vec_for_each(fd, &events->descriptors)
		close(*fd);
	vec_for_each(event, &events->waiting)
		free((char *)event->mapping.path);
	close_descriptor(&events->poll);
	vec_free(&events->rings);
	vec_free(&events->descriptors);
	vec_free(&events->waiting);
	free(events);
}

bool process_events_are_global(const struct process_events *events)
{
	return events->is_global;
}

int process_events_descriptor(const struct process_events *events)
{
	return events->poll;
}

static void take_record(struct process_events *events, const struct perf_event_header *header)
{
	const struct mmap_record *map = (const void *)header;
	const struct task_record *task = (const void *)header;
	struct process_event event = { .pid = (int)task->pid };

	memcpy(&event.time, (const char *)header + header->size - sizeof(u64), sizeof(u64));
	if (header->type == PERF_RECORD_MMAP2) {
		event.kind = PROCESS_MAPPED;
		event.mapping = (struct maps_entry){
			.start = map->start,
			.end = map->start + map->size,
			.offset = map->offset,
			.device = makedev(map->major, map->minor),
			.inode = map->inode,
			.path = xstrdup(map->path),
		};
	} else if (header->type == PERF_RECORD_FORK && task->pid == task->tid) {
		event.kind = PROCESS_FORKED;
		event.parent = (int)task->parent;
	} else if (header->type == PERF_RECORD_EXIT && task->pid == task->tid) {
		event.kind = PROCESS_EXITED;
	} else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
		event.kind = PROCESS_EXECUTED;
	} else if (header->type == PERF_RECORD_LOST) {
		event.kind = PROCESS_EVENTS_LOST;
	} else {
		return;
	}
	vec_push(&events->waiting, event);
}

static void read_ring(struct process_events *events, struct perf_event_mmap_page *ring)
{
	const char *bytes = (const char *)ring + getpagesize();
	u64 head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), tail = ring->data_tail;
	u64 record[(UINT16_MAX + 1) / sizeof(u64)];

	while (tail < head) {
		size_t at = tail % RING_SIZE;
		size_t size = ((const struct perf_event_header *)(bytes + at))->size;
		size_t before_end = MIN(size, RING_SIZE - at);

		memcpy(record, bytes + at, before_end);
		memcpy((char *)record + before_end, bytes, size - before_end);
		take_record(events, (const struct perf_event_header *)record);
		tail += size;
	}
	__atomic_store_n(&ring->data_tail, tail, __ATOMIC_RELEASE);
}

void process_events_drain(struct process_events *events, process_event_visitor *visit, void *data)
{
	struct epoll_event ready[64];
	size_t done = 0;

	epoll_wait(events->poll, ready, ARRAY_SIZE(ready), 0);

	/* A later event waits, because its cause may be in a ring that has been read already. */
	u64 now = monotonic_ns();

	vec_for_each(ring, &events->rings)
		read_ring(events, *ring);
	vec_sort_by(&events->waiting, time);
	for (; done < events->waiting.count && events->waiting.items[done].time <= now; done++) {
		visit(data, &events->waiting.items[done]);
		free((char *)events->waiting.items[done].mapping.path);
	}
	events->waiting.count -= done;
	if (done)
		memmove(events->waiting.items, events->waiting.items + done,
			events->waiting.count * sizeof(struct process_event));
}
