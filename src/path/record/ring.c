#include "path/record/ring.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/diag.h"
#include "path/record/recorder.h"
#include "path/record/supervisor.h"
#include "sys/destination.h"

enum {
	YOUNG_NS = 1000 * 1000 * 1000, /* for which all is kept, since a request is late */
	SAVER_LIMIT = 16,
};

struct save_request {
	u64 time;
	char file[PATH_MAX];
};

/* In memory that the savers share. */
struct save_counts {
	u32 pending, failed, dropped;
};

struct ring_worker {
	struct record_options options;
	struct recorder recorder;
	int socket, peer;
	int last_saver; /* a pipe that ends when the last saver does, or -1 */
	struct save_counts *counts;
	bool is_closed;
};

static bool write_file(struct path_writer *writer, const struct save_request *request,
		       struct error *error)
{
	AUTO_CLOSE int kept_fd = memfd_create("spile-last", MFD_CLOEXEC);
	CLEANUP(destination_abandon) struct destination file = {};

	path_writer_cut(writer, kept_fd, request->time);
	if (!path_writer_has_reached(writer))
		return fail(error, "cannot write %s: that moment is no longer in the ring",
			    request->file);
	return path_writer_finish(writer, error) &&
	       destination_open(&file, request->file, 0, error) &&
	       destination_prepare(&file, error) &&
	       recorder_copy_out(kept_fd, file.fd, request->file, request->time, error) &&
	       destination_finish(&file, error);
}

static void await_saver(int *pipe)
{
	while (*pipe >= 0 && read(*pipe, &(char){ 0 }, 1) < 0 && errno == EINTR)
		;
	close_descriptor(pipe);
}

/* Savers take turns, so that of two requests for one file the later counts. */
static void save(struct ring_worker *worker, const struct save_request *request)
{
	struct error error;
	int ends[2] = { -1, -1 }, saver = -1;

	if (__atomic_add_fetch(&worker->counts->pending, 1, __ATOMIC_RELAXED) <= SAVER_LIMIT &&
	    pipe2(ends, O_CLOEXEC) == 0)
		saver = fork();
	if (saver == 0) {
		await_saver(&worker->last_saver);
		if (!write_file(worker->recorder.writer, request, &error)) {
			report_error("%s", error.text);
			worker->counts->failed++;
		}
		__atomic_sub_fetch(&worker->counts->pending, 1, __ATOMIC_RELAXED);
		_exit(0);
	}
	close_descriptor(&ends[1]);
	close_descriptor(saver < 0 ? &ends[0] : &worker->last_saver);
	if (saver > 0) {
		worker->last_saver = ends[0];
		return;
	}
	__atomic_sub_fetch(&worker->counts->pending, 1, __ATOMIC_RELAXED);
	worker->counts->dropped++;
}

/* The threads' logs were read just before, so a request that is later than that waits its turn. */
static bool serve(void *data)
{
	struct ring_worker *worker = data;
	struct save_request request = {};
	ssize_t size;

	while ((size = recv(worker->socket, &request, sizeof(request) - 1, MSG_DONTWAIT)) > 0) {
		((char *)&request)[size] = '\0';
		tracer_run(worker->recorder.tracer, 0);
		save(worker, &request);
	}
	worker->is_closed |= size == 0;
	return !worker->is_closed;
}

static int work(void *data)
{
	struct ring_worker *worker = data;
	struct recorder *recorder = &worker->recorder;
	AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	struct error error = {};
	bool started;

	close(worker->peer);
	worker->counts = mmap(NULL, sizeof(*worker->counts), PROT_READ | PROT_WRITE,
			      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (worker->counts == MAP_FAILED)
		return 1;
	*recorder = (struct recorder){ &worker->options,
				       path_writer_create(nowhere, "the ring", DECODE_HOST,
							  worker->options.last),
				       serve, .data = worker };
	path_writer_keep_young(recorder->writer, YOUNG_NS);
	started = recorder_start(recorder, &error);
	send(worker->socket, error.text, started ? 1 : strlen(error.text) + 1, MSG_NOSIGNAL);
	if (!started)
		tracer_detach(recorder->tracer);
	recorder_follow(recorder);
	while (started && serve(worker))
		poll(&(struct pollfd){ worker->socket, POLLIN, 0 }, 1, -1);
	await_saver(&worker->last_saver);
	if (worker->counts->dropped)
		report_warning("path_save() came too often, and %u files were not written",
			       worker->counts->dropped);
	path_writer_finish(recorder->writer, &error);
	recorder_finish(recorder);
	return worker->counts->failed != 0;
}

bool path_ring_start(struct path_ring *ring, int pid, u64 size, bool sees_calls,
		     struct error *error)
{
	struct ring_worker worker = {
		.options = { .pid = pid, .last = size, .sees_calls = sees_calls, .is_quiet = true },
		.last_saver = -1
	};
	char verdict[sizeof(error->text) + 1] = "";
	int ends[2];

	if (!decode_supported(DECODE_HOST))
		return fail(error, "this spile cannot record: it was built without Zydis");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail_errno(error, "cannot start the recorder");
	worker.socket = ends[1];
	worker.peer = ends[0];
	*ring = (struct path_ring){ supervisor_spawn(work, &worker), .socket = ends[0] };
	close(ends[1]);
	if (ring->worker > 0 &&
	    TEMP_FAILURE_RETRY(recv(ring->socket, verdict, sizeof(verdict) - 1, 0)) > 0 &&
	    !verdict[0])
		return true;
	path_ring_finish(ring);
	return fail(error, "%s", verdict[0] ? verdict : "cannot start the recorder");
}

void path_ring_save(struct path_ring *ring, const char *file, u64 time)
{
	struct save_request request = { .time = time };
	size_t length = strnlen(file, sizeof(request.file) - 1);

	memcpy(request.file, file, length);
	ring->refused += send(ring->socket, &request, sizeof(time) + length,
			      MSG_DONTWAIT | MSG_NOSIGNAL) < 0;
}

bool path_ring_finish(struct path_ring *ring)
{
	int status = -1;

	/* The command may have a copy of the descriptor, if it has never been started. */
	shutdown(ring->socket, SHUT_WR);
	if (ring->worker > 0)
		TEMP_FAILURE_RETRY(waitpid(ring->worker, &status, 0));
	close_descriptor(&ring->socket);
	if (ring->refused)
		report_warning("path_save() came too often, and %" PRIu64 " files were not written",
			       ring->refused);
	return status == 0;
}
