/*
 * Finds the instruction that made a call. The function graph does not tell, so the function tracer
 * runs beside it and gives each call's return address. The code before that is read from the
 * kernel.
 */
#pragma once

#include "base/map.h"
#include "path/kernel/image.h"

/* Starts zeroed but for its first member. */
struct call_sites {
	struct kernel_image *image;
	struct arena arena;
	struct map branches; /* of each function, by its start */
};

struct call_site {
	u64 address;	    /* of the call, or of the jump of a tail call; 0 if it is not known */
	u64 return_address; /* 0 if it is not known */
};

/* A recorded call that has not returned. */
struct running_call {
	u64 start, return_address;
};

/* @running is the innermost one, or NULL. */
struct call_site call_sites_find(struct call_sites *sites, const struct kernel_function *callee,
				 u64 return_address, const struct running_call *running);
void call_sites_free(struct call_sites *sites);
