/* Any bytes, as the C of a function, of an expression and of a file, are translated or refused. */
#include "embedded/embedded.h"
#include "fuzz.h"

static const struct type *find_type(UNUSED void *data, const char *name)
{
	return streq(name, "dev_t") ? &type_unsigned : NULL;
}

static bool find_enumerator(UNUSED void *data, const char *name, s64 *value)
{
	*value = 1;
	return streq(name, "ONE");
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct parse_environment environment = { .arena = &arena,
						 .diagnostics = &(struct diagnostics){} };
	struct embedded_host host = { &environment, 512, find_type, find_enumerator, NULL };
	const char *all =
		arena_strndup(&arena, (const char *)data, strnlen((const char *)data, size));
	size_t first = strcspn(all, "@");
	const char *rest = all + first + (all[first] != '\0');
	const char *text = arena_printf(
		&arena,
		"%%{%.*s%%} function f:string(a, s:string) %%{%s%%} probe begin { %%{%s%%} }",
		(int)first, all, rest, rest);
	const struct source *source = source_new(&environment, "fuzz", text, strlen(text));
	const struct script *script = source ? parse_script(&environment, source) : NULL;
	AUTO_TEXT struct text printed = {};

	if (!script)
		return 0;
	embedded_translate(&host, (struct script *)script);
	script_print(script, &printed);
	embedded_constant(&host, rest, &(s64){ 0 }, IGNORE_ERROR);
	return 0;
}
