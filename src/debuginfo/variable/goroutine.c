#include "debuginfo/variable/goroutine.h"

#include "debuginfo/type/dwarf.h"

enum {
	/* In .go.buildinfo, since Go 1.18: a header, a byte of length, and the release's name. */
	RELEASE_OFFSET = 33,
	RELEASE_SIZE = sizeof("go1.99"),
};

static const struct {
	long first, last; /* Go 1.N */
	u64 offset;
} known_releases[] = { { 18, 22, 152 }, { 23, 24, 160 }, { 25, 26, 152 } };

/* N for Go 1.N, or 0. */
static long find_release(struct object *object)
{
	const struct object_section *info = object_section(object, ".go.buildinfo");
	char name[RELEASE_SIZE] = "";

	if (info && info->bytes && info->size >= RELEASE_OFFSET + sizeof(name))
		memcpy(name, info->bytes + RELEASE_OFFSET, sizeof(name) - 1);
	return starts_with(name, "go1.") ? strtol(name + strlen("go1."), NULL, 10) : 0;
}

bool goroutine_find_id(struct object *object, u64 *offset, struct error *error)
{
	const struct type *g = object_dwarf(object, IGNORE_ERROR) ?
				       type_find_here(dwarf_types(object), "struct runtime.g") :
				       NULL;
	long release = find_release(object);
	struct member id;

	if (g && type_find_member(g, "goid", &id)) {
		*offset = id.bit_offset / 8;
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(known_releases); i++) {
		*offset = known_releases[i].offset;
		if (release >= known_releases[i].first && release <= known_releases[i].last)
			return true;
	}
	return fail(error,
		    "%s has no DWARF, without which goroutine_id() knows only Go 1.%ld to 1.%ld",
		    object_path(object), known_releases[0].first,
		    known_releases[ARRAY_SIZE(known_releases) - 1].last);
}
