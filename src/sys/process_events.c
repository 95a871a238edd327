#include "sys/process_events.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#include "sys/hotplug.h"
#include "sys/process.h"

enum {
	RING_SIZE = 512 * 1024,
	DESCRIPTOR_LIMIT = 256, /* a thread takes one for each CPU */
};

/* The events of one CPU, which all write to the ring of the first. */
struct listener {
	int cpu;
	bool is_global; /* so that it ends when its CPU goes offline; a thread's events do not */
	VEC(int) descriptors;
	struct perf_event_mmap_page *ring; /* or NULL */
};

struct process_events {
	int poll;
	bool is_global;
	struct hotplug hotplug;
	VEC(struct listener) listeners;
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

static bool listen_to(struct process_events *events, struct listener *listener, int thread,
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
	int fd = perf_open(&attr, thread, listener->cpu, "the events that tell what processes map",
			   error);

	if (fd < 0)
		return error->code == ESRCH || perf_cpu_has_gone(listener->cpu, error);
	vec_push(&listener->descriptors, fd);
	if (listener->ring) {
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, listener->descriptors.items[0]))
			return fail_errno(error, "cannot share a buffer of process events");
	} else {
		void *ring = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

		if (ring == MAP_FAILED)
			return fail_errno(error, "cannot map a buffer for process events");
		listener->ring = ring;
	}

	/* Edge-triggered, because the event of a thread that has exited is ready for ever. */
	return !epoll_ctl(events->poll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN | EPOLLET }) ||
	       fail_errno(error, "cannot wait for process events");
}

static void stop_listening(struct listener *listener)
{
	if (listener->ring)
		munmap(listener->ring, mapping_size());
	listener->ring = NULL;
	vec_for_each(fd, &listener->descriptors)
		close(*fd);
	vec_free(&listener->descriptors);
}

struct process_events *process_events_open(int pid, struct error *error)
{
	struct process_events *events = xcalloc(1, sizeof(*events));
	AUTO_VEC struct process_ids threads = process_list_threads(pid);
	AUTO_VEC struct cpus cpus = {};

	/* A thread's event can wait on a CPU that is offline. Others are opened when it comes. */
	bool opened = perf_present_cpus(&cpus, error);

	events->poll = epoll_create1(EPOLL_CLOEXEC);
	if (hotplug_open(&events->hotplug, IGNORE_ERROR))
		epoll_ctl(events->poll, EPOLL_CTL_ADD, events->hotplug.descriptor,
			  &(struct epoll_event){ .events = EPOLLIN, .data.ptr = &events->hotplug });
	if (pid < 0 || (threads.count > 1 && threads.count * cpus.count > DESCRIPTOR_LIMIT)) {
		events->is_global = true;
		threads.count = 0;
		vec_push(&threads, -1);
	}
	vec_for_each(cpu, &cpus) {
		vec_push(&events->listeners,
			 (struct listener){ *cpu, .is_global = events->is_global });
		vec_for_each(thread, &threads)
			opened = opened &&
				 listen_to(events, vec_last(&events->listeners), *thread, error);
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
	vec_for_each(listener, &events->listeners)
		stop_listening(listener);
	vec_for_each(event, &events->waiting)
		free((char *)event->mapping.path);
	hotplug_close(&events->hotplug);
	close_descriptor(&events->poll);
	vec_free(&events->listeners);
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

/*
 * Children that already run would not inherit a new event of their parent's, so this one is for
 * every process. What happened on the CPU before it was open is lost.
 */
static void add_cpu(struct process_events *events, int cpu)
{
	struct listener *listener = NULL;

	vec_for_each(known, &events->listeners)
		listener = known->cpu == cpu ? known : listener;
	if (listener && !listener->is_global)
		return;
	if (!listener) {
		vec_push(&events->listeners, (struct listener){ cpu, .is_global = true });
		listener = vec_last(&events->listeners);
	}
	if (listener->ring)
		read_ring(events, listener->ring);
	stop_listening(listener);
	listen_to(events, listener, -1, IGNORE_ERROR);
	vec_push(&events->waiting,
		 (struct process_event){ .kind = PROCESS_EVENTS_LOST, .time = monotonic_ns() });
}

static void add_new_cpus(struct process_events *events)
{
	AUTO_VEC struct cpus cpus = {};

	hotplug_take(&events->hotplug, &cpus);
	vec_for_each(cpu, &cpus)
		add_cpu(events, *cpu);
}

void process_events_drain(struct process_events *events, process_event_visitor *visit, void *data)
{
	struct epoll_event ready[64];
	size_t done = 0;

	for (int i = epoll_wait(events->poll, ready, ARRAY_SIZE(ready), 0); i > 0; i--)
		if (ready[i - 1].data.ptr == &events->hotplug)
			add_new_cpus(events);

	/* A later event waits, because its cause may be in a ring that has been read already. */
	u64 now = monotonic_ns();

	vec_for_each(listener, &events->listeners)
		if (listener->ring)
			read_ring(events, listener->ring);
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
