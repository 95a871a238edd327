#include "run/signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "base/base.h"

static const int stopping[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };

static struct control *volatile stopped;
static volatile u64 first_caught_ns;
static int bell = -1;
static int bells[NSIG];

/* Wrappers such as sudo and timeout pass on a signal that spile has had already. */
enum {
	ECHO_NS = 500 * 1000 * 1000
};

/* Handlers fall mute here, since the main loop may be held up by a reader that has stalled. */
static void catch (int number)
{
	int code = errno;

	if (!first_caught_ns) {
		first_caught_ns = monotonic_ns();
		stopped->state = STATE_STOPPING;
		eventfd_write(bell, 1);
	} else if (monotonic_ns() - first_caught_ns > ECHO_NS) {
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
	bell = eventfd(0, EFD_CLOEXEC);
	signal(SIGPIPE, SIG_IGN);
	handle_all(catch);
	return bell;
}

bool signals_were_caught(void)
{
	return first_caught_ns;
}

void signals_release(void)
{
	handle_all(SIG_DFL);
	close_descriptor(&bell);
	bell = -1;
}

static void ring(int number)
{
	int code = errno;

	eventfd_write(bells[number], 1);
	errno = code;
}

int signals_bell(int number)
{
	if (!bells[number]) {
		bells[number] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
		sigaction(number, &(struct sigaction){ .sa_handler = ring, .sa_flags = SA_RESTART },
			  NULL);
	}
	return bells[number];
}

bool signals_answer(int number)
{
	return eventfd_read(signals_bell(number), &(eventfd_t){ 0 }) == 0;
}
