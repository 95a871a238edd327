#include "sys/http.h"

#ifdef HAVE_MICROHTTPD

#include <dlfcn.h>
#include <microhttpd.h>
#include <netdb.h>

#include "sys/packages.h"

enum {
	CONNECTION_LIMIT = 256,
	IDLE_LIMIT_S = 30,
	IDLE_CHECK_NS = 1000 * 1000 * 1000,
};

#define FUNCTIONS(each)                                                                            \
	each(start_daemon) each(stop_daemon) each(run) each(get_daemon_info) each(get_timeout)     \
		each(create_response_from_buffer) each(add_response_header) each(queue_response)   \
			each(destroy_response)
#define DECLARE(name) typeof(MHD_##name) *name;

static struct {
	FUNCTIONS(DECLARE)
} mhd;

struct http_server {
	struct http_page page;
	struct loop *loop;
	struct MHD_Daemon *daemon;
	char *url;
	bool is_due; /* it has work that its descriptor will not announce */
};

#ifdef MICROHTTPD_IS_LINKED
#define FIND(name) mhd.name = MHD_##name;

bool http_is_available(struct error *error UNUSED)
{
	FUNCTIONS(FIND)
	return true;
}
#else
#define FIND(name) is_whole &= (mhd.name = dlsym(library, "MHD_" #name)) != NULL;

/* It brings in GnuTLS, which would double the time that every script takes to start. */
bool http_is_available(struct error *error)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_LAZY);
	bool is_whole = true;

	if (!library)
		return fail(error,
			    "libmicrohttpd cannot be loaded: %s\n"
			    "install the package %s",
			    dlerror(), package_name("", PACKAGE_MICROHTTPD));
	FUNCTIONS(FIND)
	return is_whole ||
	       fail(error, "the installed libmicrohttpd lacks a function: %s", dlerror());
}
#endif

static bool is_port(const char *text)
{
	return text[0] && !text[strspn(text, "0123456789")] &&
	       strtoul(text, NULL, 10) <= UINT16_MAX;
}

static int listen_at(const struct addrinfo *place)
{
	int fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 || (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
		       !bind(fd, place->ai_addr, place->ai_addrlen) && !listen(fd, SOMAXCONN)))
		return fd;
	int code = errno;

	close(fd);
	errno = code;
	return -1;
}

static int open_socket(const char *address, struct error *error)
{
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	int brackets = colon && address[0] == '[' && colon[-1] == ']';
	AUTO_FREE char *host = colon ? xasprintf("%.*s", (int)(colon - address) - 2 * brackets,
						 address + brackets) :
				       xstrdup("127.0.0.1");
	struct addrinfo *places;
	int fd = -1;

	if (!is_port(port) || !host[0] || (!brackets && strchr(host, ':')))
		return fail_with(-1, error, 0,
				 "'%s' should be like 9900, 0.0.0.0:9900 or [::1]:9900", address);
	int code =
		getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &places);

	if (code)
		return fail_with(-1, error, 0, "cannot listen on %s: %s", address,
				 gai_strerror(code));
	for (const struct addrinfo *place = places; place && fd < 0; place = place->ai_next)
		fd = listen_at(place);
	if (fd < 0)
		error_set(error, errno, "cannot listen on %s", address);
	freeaddrinfo(places);
	return fd;
}

static char *make_url(int fd, const char *path)
{
	struct sockaddr_storage address = {};
	socklen_t size = sizeof(address);
	char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

	getsockname(fd, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	return xasprintf(strchr(host, ':') ? "http://[%s]:%s%s" : "http://%s:%s%s", host, port,
			 path);
}

static unsigned write_answer(struct http_server *server, const char *path, const char *method,
			     struct text *body)
{
	if (!streq(path, server->page.path)) {
		text_printf(body, "There is only %s here.\n", server->page.path);
		return MHD_HTTP_NOT_FOUND;
	}
	if (!streq(method, "GET") && !streq(method, "HEAD"))
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	return server->page.write(server->page.data, body) ? MHD_HTTP_OK :
							     MHD_HTTP_INTERNAL_SERVER_ERROR;
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path,
			      const char *method, const char *version UNUSED,
			      const char *upload UNUSED, size_t *upload_size UNUSED,
			      void **request UNUSED)
{
	struct http_server *server = data;
	AUTO_TEXT struct text body = {};
	unsigned status = write_answer(server, path, method, &body);
	struct MHD_Response *response =
		mhd.create_response_from_buffer(body.length, body.bytes, MHD_RESPMEM_MUST_COPY);

	if (!response)
		return MHD_NO;
	mhd.add_response_header(response, "Content-Type",
				status == MHD_HTTP_OK ? server->page.type : "text/plain");
	if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
		mhd.add_response_header(response, "Allow", "GET, HEAD");

	enum MHD_Result result = mhd.queue_response(connection, status, response);

	mhd.destroy_response(response);
	return result;
}

static void serve_due(void *data);

static void serve(void *data)
{
	struct http_server *server = data;
	MHD_UNSIGNED_LONG_LONG wait_ms;

	mhd.run(server->daemon);
	if (!server->is_due && mhd.get_timeout(server->daemon, &wait_ms) == MHD_YES && !wait_ms) {
		server->is_due = true;
		loop_at(server->loop, monotonic_ns(), serve_due, server);
	}
}

static void serve_due(void *data)
{
	((struct http_server *)data)->is_due = false;
	serve(data);
}

/* Drops the connections that have been idle too long. */
static void drop_idle(void *data)
{
	struct http_server *server = data;

	serve(server);
	loop_at(server->loop, monotonic_ns() + IDLE_CHECK_NS, drop_idle, server);
}

struct http_server *http_serve(const char *address, const struct http_page *page, struct loop *loop,
			       struct error *error)
{
	int fd = http_is_available(error) ? open_socket(address, error) : -1;

	if (fd < 0)
		return NULL;
	struct http_server *server = xcalloc(1, sizeof(*server));

	*server = (struct http_server){ *page, loop, .url = make_url(fd, page->path) };
	server->daemon = mhd.start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, answer, server,
					  MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
					  CONNECTION_LIMIT, MHD_OPTION_CONNECTION_TIMEOUT,
					  IDLE_LIMIT_S, MHD_OPTION_END);
	if (!server->daemon) {
		error_set(error, errno, "cannot serve %s", server->url);
		http_stop(server);
		return NULL;
	}
	loop_watch(loop, mhd.get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
		   serve, server);
	loop_at(loop, monotonic_ns() + IDLE_CHECK_NS, drop_idle, server);
	return server;
}

const char *http_url(const struct http_server *server)
{
	return server->url;
}

void http_stop(struct http_server *server)
{
	if (server->daemon)
		mhd.stop_daemon(server->daemon);
	free(server->url);
	free(server);
}

#else

bool http_is_available(struct error *error)
{
	return fail(
		error,
		"this build of spile has no HTTP server\n"
		"install libmicrohttpd's headers and build spile again, or use scripts/portable");
}

struct http_server *http_serve(const char *address UNUSED, const struct http_page *page UNUSED,
			       struct loop *loop UNUSED, struct error *error)
{
	http_is_available(error);
	return NULL;
}

const char *http_url(const struct http_server *server UNUSED)
{
	BUG("there is no server");
}

void http_stop(struct http_server *server UNUSED)
{
	BUG("there is no server");
}

#endif
