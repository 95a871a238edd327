#include "run/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/base.h"

static struct control *volatile stopped;
static volatile u64 first_caught_ns;
static int stop_fd = -1;
static int signal_fds[NSIG];

/* Handlers are stopped at once, since the main loop may be blocked on a reader that has stalled. */
static void stop_session(int number)
{
	int code = errno;

	if (!first_caught_ns) {
		first_caught_ns = monotonic_ns();
		stopped->state = STATE_STOPPING;
		eventfd_write(stop_fd, 1);
	} else if (monotonic_ns() - first_caught_ns > SIGNAL_DUPLICATE_NS) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = code;
}

void signals_on_stop(void (*handler)(int))
{
	struct sigaction old;

	signal(SIGINT, handler);
	signal(SIGTERM, handler);
	signal(SIGQUIT, handler);
	if (sigaction(SIGHUP, NULL, &old) || old.sa_handler != SIG_IGN)
		signal(SIGHUP, handler);
}

int signals_catch(struct control *control)
{
	stopped = control;
	first_caught_ns = 0;
	stop_fd = eventfd(0, EFD_CLOEXEC);
	signal(SIGPIPE, SIG_IGN);
	signals_on_stop(stop_session);
	return stop_fd;
}

bool signals_were_caught(void)
{
	return first_caught_ns;
}

void signals_release(void)
{
	signals_on_stop(SIG_DFL);
	close_descriptor(&stop_fd);
	stop_fd = -1;
}

static void note_signal(int number)
{
	int code = errno;

	eventfd_write(signal_fds[number], 1);
	errno = code;
}

int signals_watch(int number)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	if (!signal_fds[number]) {
		signal_fds[number] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		sigaction(number, &action, NULL);
	}
	return signal_fds[number];
}

bool signals_consume(int number)
{
	return eventfd_read(signals_watch(number), &(eventfd_t){ 0 }) == 0;
}
