/* Takes in a script's text, and refuses one that is too large or in another encoding. */
#include "syntax/parse.h"

static bool has_prefix(const char *bytes, size_t size, const char *prefix)
{
	return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

/* Scripts begin with ASCII, so a wide encoding shows in its first bytes even with no mark. */
static bool is_wide(const char *bytes, size_t size)
{
	return has_prefix(bytes, size, "\xff\xfe") || has_prefix(bytes, size, "\xfe\xff") ||
	       (size >= 4 && ((!bytes[0] && !bytes[2]) || (!bytes[1] && !bytes[3])));
}

bool source_check_size(const char *name, size_t size, struct error *error)
{
	if (size > SCRIPT_SIZE_LIMIT)
		return fail(error, "%s is larger than the limit on a script's size, %d MiB", name,
			    SCRIPT_SIZE_LIMIT >> 20);
	return true;
}

bool source_check(const char *name, const char *bytes, size_t size, struct error *error)
{
	if (!source_check_size(name, size, error))
		return false;
	if (is_wide(bytes, size))
		return fail(error, "%s is encoded as UTF-16 or UTF-32; save it as UTF-8", name);
	if (size && memchr(bytes, 0, size))
		return fail(error, "%s is not a text file: it holds a NUL byte", name);
	return true;
}

const struct source *source_new(const struct parse_environment *environment, const char *name,
				const char *bytes, size_t size)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct arena *arena = environment->arena;
	struct error error;

	if (!source_check(name, bytes, size, &error)) {
		parse_error(NOWHERE_IN(environment->diagnostics), "%s", error.text);
		return NULL;
	}

	struct source *source = arena_new(arena, struct source);
	char *text = arena_alloc(arena, size + 1);
	size_t from = has_prefix(bytes, size, byte_order_mark) ? strlen(byte_order_mark) : 0;

	for (size_t i = from; i < size; i++) {
		if (bytes[i] != '\r')
			text[source->size++] = bytes[i];
		else if (i + 1 == size || bytes[i + 1] != '\n')
			text[source->size++] = '\n';
	}
	source->name = arena_strdup(arena, name);
	source->text = text;
	source->diagnostics = environment->diagnostics;
	return source;
}
