/*
 * Errors as values. A function that can fail takes a struct error last, fills it in, and returns
 * false, NULL or -1. The caller decides whether, and at which place in a script, to show it.
 */
#pragma once

#include <errno.h>

#include "base/base.h"

struct error {
	int code;	 /* an errno, or 0 */
	char text[1020]; /* lower case and with no full stop; later lines may give advice */
};

/* What a caller passes when it has no use for the reason. */
#define IGNORE_ERROR (&(struct error){})

/* Each is an expression that yields false: `return fail(error, "no function %s", name);` */
#define fail(error, ...) (error_set(error, 0, __VA_ARGS__), failed())
#define fail_errno(error, ...) (error_set(error, errno, __VA_ARGS__), failed())

/* The same, but it yields @result, such as NULL or -1. @code is an errno, or 0. */
#define fail_with(result, error, code, ...) (error_set(error, code, __VA_ARGS__), (result))

static inline bool failed(void)
{
	return false;
}

/* A nonzero @code is described after the text. The arguments may include the old error->text. */
PRINTF_LIKE(3, 4) void error_set(struct error *error, int code, const char *format, ...);

/* Adds to the end of the text. */
PRINTF_LIKE(2, 3) void error_append(struct error *error, const char *format, ...);
