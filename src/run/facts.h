/* What a script can learn, as it is compiled, about the system and the session. */
#pragma once

#include "provider/provider.h"

/* What the conditions of `%( ... %)` ask about. */
struct facts {
	const struct resolver *resolver; /* says which kernel */
	bool guru_mode;
	const char *release;
	const char *config; /* read when first needed */
};

/* Also gives @resolver its .name, if it has none. */
void facts_init(struct facts *facts, struct resolver *resolver, bool guru_mode);

/* For struct parse_environment, whose .fact_data is a struct facts, and for struct sema_options. */
const char *facts_of_system(void *data, const char *name);
s64 facts_of_session(struct resolver *resolver, enum session_fact fact, const char *argument);
