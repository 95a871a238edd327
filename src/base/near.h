/* Suggestions for a misspelt name: offer every candidate, then ask for the advice. */
#pragma once

#include "base/base.h"

enum {
	NEAR_COUNT = 5,
	NEAR_LENGTH = 96
};

/* Starts as `{ .wanted = name }`. Candidates are copied. */
struct near {
	const char *wanted;
	char sigil; /* that the advice puts before each name, or 0 */
	unsigned count;
	struct {
		unsigned distance;
		char name[NEAR_LENGTH];
	} best[NEAR_COUNT];
	char advice[NEAR_COUNT * (NEAR_LENGTH + 3) + 32];
};

void near_offer(struct near *near, const char *candidate);

/* " (similar: a, b, c)", nearest first; or "" when nothing was offered. */
const char *near_advice(struct near *near);
