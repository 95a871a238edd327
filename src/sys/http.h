/* Serves one page over HTTP, from an event loop. libmicrohttpd is loaded only when it is used. */
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "sys/loop.h"

struct http_page {
	const char *path, *type;

	/* Adds the page to @body. If it returns false, @body says what went wrong. */
	bool (*write)(void *data, struct text *body);
	void *data;
};

struct http_server;

bool http_is_available(struct error *error);

/* @address is PORT, which is on loopback, HOST:PORT or [HOST]:PORT. Port 0 is any that is free. */
struct http_server *http_serve(const char *address, const struct http_page *page, struct loop *loop,
			       struct error *error);

/* The page's URL, with the port that it got. */
const char *http_url(const struct http_server *server);

/* Do not call loop_turn() after this. */
void http_stop(struct http_server *server);
