#include "path/selection.h"

bool selection_has_function(const struct names *patterns, const char *name)
{
	size_t length = strcspn(name, "(.");
	AUTO_FREE char *bare = name[length] ? xasprintf("%.*s", (int)length, name) : NULL;

	vec_for_each(pattern, patterns)
		if (streq(*pattern, name) || glob_matches(*pattern, name) ||
		    (bare && glob_matches(*pattern, bare)))
			return true;
	return false;
}
