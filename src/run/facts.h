/* What a script can learn, as it is compiled, about the system and the session. */
#pragma once

#include "provider/provider.h"

/*
 * Says which kernel the facts below are about. The resolver outlives all questions, as does @name,
 * which is that of -m or NULL.
 */
void facts_begin(const struct resolver *resolver, bool guru_mode, const char *name);

/* For struct parse_environment and struct sema_options. */
const char *facts_of_system(const char *name);
bool facts_of_session(struct resolver *resolver, const char *name, s64 *value);
