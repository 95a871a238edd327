/* Raw tracepoints, for the providers that are built on them. */
#pragma once

#include "provider/place/place.h"

/* Attaches the attachment's program to the tracepoint @name. Old kernels take no @cookie but 0. */
bool tracepoint_attach(struct attachment *attachment, const char *name, u64 cookie,
		       struct error *error);

/* The tracepoint's argument @index, counting from 0. */
static inline struct operand tracepoint_argument(struct access *access, unsigned index)
{
	return ir_context(access->builder, index * sizeof(u64));
}
