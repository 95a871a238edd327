/* What `spile why` prints: text, or a line of JSON for each answer. */
#pragma once

#include "why/inquiry/failures.h"
#include "why/inquiry/source.h"

struct why_report {
	struct kernel_source *source;
	bool is_json;
	const char *how_to_narrow; /* advice that ends a list of suspects; or NULL */
};

/* Adds one failure. Occurrences that have different answers each get their own entry. */
void why_report_add(const struct why_report *report, const struct failure *failure,
		    struct text *text);
