#include "sys/recorder.h"

#include <signal.h>
#include <unistd.h>

#include "sys/process.h"

/* A real-time signal is queued, so each session's request is served. */
#define REQUEST (SIGRTMAX - 1)

enum {
	PATIENCE_MS = 5000
};

static bool has_request_in(int pid, const char *field)
{
	AUTO_FREE char *mask = process_status(pid, field);

	return mask && strtoull(mask, NULL, 16) >> (REQUEST - 1) & 1;
}

bool recorder_ask_to_reread(int pid)
{
	int recorder = (int)process_status_number(process_live_thread(pid), "TracerPid");
	AUTO_FREE char *name = process_status(recorder, "Name");

	/* With its recorder gone, a process runs its own code again. */
	if (!recorder)
		return true;
	/* The signal would kill a recorder that does not expect it. */
	if (!name || !streq(name, RECORDER_NAME) || !has_request_in(recorder, "SigBlk") ||
	    kill(recorder, REQUEST) || kill(recorder, RECORDER_WAKE))
		return false;
	for (int waited = 0; waited < PATIENCE_MS; waited++) {
		if (!has_request_in(recorder, "ShdPnd"))
			return true;
		usleep(1000);
	}
	return false;
}

static sigset_t request_alone(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, REQUEST);
	return set;
}

void recorder_take_requests(void)
{
	sigset_t request = request_alone();

	sigprocmask(SIG_BLOCK, &request, NULL);
}

void recorder_serve_request(void (*reread)(void *data), void *data)
{
	sigset_t request = request_alone(), pending;

	if (sigpending(&pending) || !sigismember(&pending, REQUEST))
		return;
	reread(data);
	sigtimedwait(&request, NULL, &(struct timespec){});
}
