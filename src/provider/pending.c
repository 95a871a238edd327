#include "provider/pending.h"

#include "provider/place.h"

__attribute__((weak)) struct type_source *dwarf_types(UNUSED struct object *object)
{
	return NULL;
}

__attribute__((weak)) bool place_global(struct access *access, const char *name,
					UNUSED const char *module, UNUSED struct place *place)
{
	return fail(access->error, "cannot find the global '%s'", name);
}
