#include "run/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/base.h"

static const int stopping[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static struct control *volatile stopped;
static volatile u64 first_caught_ns;
static int stop_fd = -1;
static int signal_fds[NSIG];

/* Wrappers such as sudo and timeout pass on a signal that spile has had already. */
enum {
	DUPLICATE_WITHIN_NS = 500 * 1000 * 1000
};

/* Handlers are stopped at once, since the main loop may be blocked on a reader that has stalled. */
static void stop_session(int number)
{
	int code = errno;

	if (!first_caught_ns) {
		first_caught_ns = monotonic_ns();
		stopped->state = STATE_STOPPING;
		eventfd_write(stop_fd, 1);
	} else if (monotonic_ns() - first_caught_ns > DUPLICATE_WITHIN_NS) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = code;
}

static void handle_all(void (*handler)(int))
{
	for (size_t i = 0; i < ARRAY_SIZE(stopping); i++) {
		struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART }, old;

		/* nohup's choice stands. */
		if (stopping[i] != SIGHUP || sigaction(SIGHUP, NULL, &old) ||
		    old.sa_handler != SIG_IGN)
			sigaction(stopping[i], &action, NULL);
	}
}

int signals_catch(struct control *control)
{
	stopped = control;
	first_caught_ns = 0;
	stop_fd = eventfd(0, EFD_CLOEXEC);
	signal(SIGPIPE, SIG_IGN);
	handle_all(stop_session);
	return stop_fd;
}

bool signals_were_caught(void)
{
	return first_caught_ns;
}

void signals_release(void)
{
	handle_all(SIG_DFL);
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
	if (!signal_fds[number]) {
		signal_fds[number] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		sigaction(number,
			  &(struct sigaction){ .sa_handler = note_signal, .sa_flags = SA_RESTART },
			  NULL);
	}
	return signal_fds[number];
}

bool signals_consume(int number)
{
	return eventfd_read(signals_watch(number), &(eventfd_t){ 0 }) == 0;
}
