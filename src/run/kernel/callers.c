/*
 * Answers the threads that ask for a probe at a return address (abi/calls.h). They are waiting, so
 * this has a thread of its own, which a slow reader or a large symbol table cannot hold up.
 */
#include "provider/uprobe/callers.h"

#include <bpf/bpf.h>
#include <elf.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arch/registers.h"
#include "provider/uprobe/uprobes.h"
#include "run/kernel/kernel.h"
#include "runtime/platform.h"
#include "sys/recorder.h"

enum {
	MOST_CALLERS = 32 * 1024, /* beyond these, the least recently used is asked for again */
	REQUEST_RING_SIZE = 256 * 1024,
	X86_BREAKPOINT = 0xcc,
};

#define AARCH64_BREAKPOINT 0xd42000a0

struct caller_server {
	struct session *session;
	struct map handlers; /* by their handlers' numbers */
	struct ring requests;
	pthread_t thread;
	bool has_thread;
	int stop_event, link_event;

	pthread_mutex_t lock; /* of the rest */
	struct callers callers;
};

static void answer(void *data, const void *item, size_t size UNUSED)
{
	struct caller_server *server = data;
	const struct caller_request *request = item;
	const struct active_handler *handler = map_get_number(&server->handlers, request->handler);
	const struct kernel_handler *own = handler->state;
	struct caller caller = { .state = CALLER_PROBED };
	struct error error;

	if (READ_ONCE(server->session->control->state) == STATE_STOPPING)
		return;
	pthread_mutex_lock(&server->lock);
	if (!callers_probe(&server->callers, own->programs[uprobes_hook()], first_site(handler),
			   (int)request->thread, request->address, &caller.breakpoint, &error)) {
		caller = (struct caller){ .state = CALLER_REFUSED };
		diag_verbose(1, "cannot see the returns to %#" PRIx64 " in thread %" PRIu64 ": %s",
			     request->address, request->thread, error.text);
	}
	pthread_mutex_unlock(&server->lock);
	recorder_ask_to_reread((int)request->thread);
	bpf_map_update_elem(server->session->maps[MAP_callers], &request->key, &caller, BPF_ANY);
	__sync_fetch_and_add(&server->session->control->callers.answers, 1);
	WRITE_ONCE(server->session->control->callers.is_late, false);
}

static void *serve(void *data)
{
	struct caller_server *server = data;
	struct caller_service *service = &server->session->control->callers;
	struct pollfd events[] = { { server->requests.fd, POLLIN, 0 },
				   { server->stop_event, POLLIN, 0 } };

	WRITE_ONCE(service->own_threads[1], gettid());
	setpriority(PRIO_PROCESS, gettid(), PRIO_MIN); /* or those who wait would crowd it out */
	while (!events[1].revents) {
		WRITE_ONCE(service->is_answering, true);
		ring_read(&server->requests, answer, server);
		WRITE_ONCE(service->is_answering, false);
		eventfd_write(server->link_event, 1);
		poll(events, ARRAY_SIZE(events), -1);
	}
	return NULL;
}

/* The session closes the links, and drops those in a file that is about to be overwritten. */
static void adopt_links(void *data)
{
	struct caller_server *server = data;
	struct session *session = server->session;
	struct resolver *resolver = session->options->resolver;
	eventfd_t count;

	eventfd_read(server->link_event, &count);
	if (pthread_mutex_trylock(&server->lock))
		return; /* it will signal again */
	vec_for_each(link, &server->callers.new_links) {
		attach_keep(session,
			    (struct probe_link){ link->fd, uprobes_hook() == HOOK_UPROBE });
		vec_push_in(resolver->arena, probed_links(resolver), *link);
	}
	server->callers.new_links.count = 0;
	pthread_mutex_unlock(&server->lock);
}

static bool start_thread(struct caller_server *server, struct error *error)
{
	sigset_t all, usual;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);

	int code = pthread_create(&server->thread, NULL, serve, server);

	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	server->has_thread = !code;
	errno = code;
	return !code || fail_errno(error, "cannot start a thread");
}

static bool open_server(struct caller_server *server, struct error *error)
{
	int *maps = server->session->maps;

	server->stop_event = eventfd(0, EFD_CLOEXEC);
	server->link_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	maps[MAP_callers] = bpf_map_create(BPF_MAP_TYPE_LRU_HASH, "spile_callers", sizeof(u64),
					   sizeof(struct caller), MOST_CALLERS, NULL);
	if (maps[MAP_callers] < 0)
		return bpf_refused("make a map for return addresses", error);
	if (!ring_open(&server->requests, REQUEST_RING_SIZE, error))
		return false;
	maps[MAP_caller_ring] = server->requests.fd;
	return start_thread(server, error);
}

bool callers_start(struct session *session, struct error *error)
{
	bool is_x86 = machine_host()->elf == EM_X86_64;

	if (!session->program->asks_for_callers)
		return true;

	struct caller_server *server = arena_new(&session->arena, struct caller_server);

	kernel_session(session)->caller_server = server;
	server->session = session;
	server->handlers.arena = &session->arena;
	pthread_mutex_init(&server->lock, NULL);
	vec_for_each(handler, &session->handlers)
		if (first_site(handler)->pairing == PAIRING_CALLER)
			*map_put_number(&server->handlers, handler->compiled->number) = handler;
	session->control->callers = (struct caller_service){
		.own_threads = { gettid() },
		.breakpoint = is_x86 ? X86_BREAKPOINT : AARCH64_BREAKPOINT,
		.breakpoint_mask = is_x86 ? UINT8_MAX : UINT32_MAX,
	};
	if (!open_server(server, error))
		return false;
	loop_watch(&session->loop, server->link_event, adopt_links, server);
	return true;
}

void callers_stop(struct session *session)
{
	struct caller_server *server = kernel_session(session)->caller_server;

	if (!server)
		return;
	eventfd_write(server->stop_event, 1);
	if (server->has_thread)
		pthread_join(server->thread, NULL);
	adopt_links(server);
	callers_free(&server->callers);
	ring_close(&server->requests);
	session->maps[MAP_caller_ring] = -1;
	close_descriptor(&session->maps[MAP_callers]);
	close_descriptor(&server->stop_event);
	close_descriptor(&server->link_event);
}
