/* Tells whether a seccomp filter would let a thread make certain system calls. */
#pragma once

#include <linux/filter.h>

#include "base/base.h"

/*
 * Whether the call is allowed with some arguments, and at worst fails with others. So it is false
 * if the filter might kill the thread, signal it or report it to a supervisor.
 */
bool seccomp_allows(const struct sock_filter *filter, size_t length, long number);

/*
 * Reads filter number @index, from the oldest, of a thread that ptrace has stopped. Returns its
 * length, or -1. It takes CAP_SYS_ADMIN.
 */
long seccomp_read_filter(int tid, long index, struct sock_filter filter[BPF_MAXINSNS]);
