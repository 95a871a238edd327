#include "sys/hotplug.h"

#include <linux/netlink.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "base/duration.h"

enum {
	KERNEL_UEVENTS = 1, /* a multicast group */

	/* Two clocks cannot be read at once, so a smaller change between them means nothing. */
	SHORTEST_SUSPEND_NS = 100 * 1000 * 1000,
};

static u64 time_suspended_ns(void)
{
	struct timespec since_boot;

	clock_gettime(CLOCK_BOOTTIME, &since_boot);
	return timespec_ns(since_boot) - monotonic_ns();
}

/* A resume sends no uevents for CPUs. But it moves the wall clock, which cancels such a timer. */
static bool watch_clock(int clock)
{
	const struct itimerspec never = { .it_value.tv_sec = INT64_MAX };

	return !timerfd_settime(clock, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL);
}

static bool poll_for(int poll, int fd)
{
	return !epoll_ctl(poll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
}

bool hotplug_open(struct hotplug *hotplug, struct error *error)
{
	const struct sockaddr_nl group = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };

	*hotplug = (struct hotplug){
		.descriptor = epoll_create1(EPOLL_CLOEXEC),
		.clock = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC),
		.slept_ns = time_suspended_ns(),
	};
	hotplug->uevents = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
				  NETLINK_KOBJECT_UEVENT);
	return (hotplug->uevents >= 0 &&
		!bind(hotplug->uevents, (const struct sockaddr *)&group, sizeof(group)) &&
		watch_clock(hotplug->clock) && poll_for(hotplug->descriptor, hotplug->uevents) &&
		poll_for(hotplug->descriptor, hotplug->clock)) ||
	       fail_errno(error, "cannot listen for CPUs that come online");
}

void hotplug_close(struct hotplug *hotplug)
{
	close_descriptor(&hotplug->descriptor);
	close_descriptor(&hotplug->uevents);
	close_descriptor(&hotplug->clock);
}

static bool has_resumed(struct hotplug *hotplug)
{
	u64 expirations, before = hotplug->slept_ns;

	if (read(hotplug->clock, &expirations, sizeof(expirations)) >= 0 || errno != ECANCELED)
		return false;
	hotplug->slept_ns = time_suspended_ns();
	return (s64)(hotplug->slept_ns - before) > SHORTEST_SUSPEND_NS;
}

void hotplug_take(struct hotplug *hotplug, struct cpus *cpus)
{
	static const char online[] = "online@/devices/system/cpu/cpu";
	bool may_be_any = has_resumed(hotplug);

	for (;;) {
		char start[sizeof(online) + 16] = "";

		if (recv(hotplug->uevents, start, sizeof(start) - 1, 0) < 0) {
			if (errno != ENOBUFS)
				break;
			may_be_any = true; /* the kernel has dropped some */
		} else if (starts_with(start, online)) {
			vec_push(cpus, (int)strtol(start + strlen(online), NULL, 10));
		}
	}
	if (may_be_any)
		perf_online_cpus(cpus, IGNORE_ERROR);
}
