/*
 * The tapset library: the files built into spile and those under -I folders. A file is parsed only
 * when something that it defines is asked for.
 */
#pragma once

#include "base/near.h"
#include "syntax/parse.h"

enum definition_kind {
	DEFINES_FUNCTION,
	DEFINES_GLOBAL,
	DEFINES_ALIAS,
	DEFINES_MACRO
};

/*
 * Sets environment->library, which lives in the environment's arena and keeps a pointer to the
 * environment. A broken file in @folders is skipped with a warning, so this fails only under -W.
 */
bool library_open(struct parse_environment *environment, const struct names *folders);

/*
 * Parses and returns a file that defines @name and has not been returned before, or NULL when there
 * is no more. Private definitions do not count. For an alias, @name is a glob over the first
 * component of the alias's name. Macros are not served here: the preprocessor finds them itself.
 */
const struct script *library_next(struct library *library, enum definition_kind kind,
				  const char *name);

/* The same, for any file that holds no macros. */
const struct script *library_next_of_all(struct library *library);

/* Offers every public name of one kind. */
void library_offer(const struct library *library, enum definition_kind kind, struct near *near);
