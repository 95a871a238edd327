/* Any bytes are parsed or refused with a message, and what is printed parses back to itself. */
#include "fuzz.h"
#include "syntax/library.h"

static const char *fact(void *data UNUSED, const char *name)
{
	return starts_with(name, "CONFIG_") ? NULL : "6.1";
}

static bool reprint(struct parse_environment *environment, const char *bytes, size_t size,
		    struct text *text)
{
	const struct source *source = source_new(environment, "fuzz", bytes, size);
	const struct script *script = source ? parse_script(environment, source) : NULL;

	if (environment->diagnostics->error_count != !script)
		BUG("%u errors were reported", environment->diagnostics->error_count);
	if (script)
		script_print(script, text);
	return script;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const char *arguments[] = { "1", "a", "f(\"x\") + 2", "", "%( @define" };
	CLEANUP(arena_free) struct arena arena = {};
	struct parse_environment environment = {
		.arena = &arena,
		.diagnostics = &(struct diagnostics){},
		.arguments = { arguments, ARRAY_SIZE(arguments), ARRAY_SIZE(arguments) },
		.fact = fact,
	};
	AUTO_TEXT struct text first = {};
	AUTO_TEXT struct text second = {};

	library_open(&environment, &(struct names){});
	if (!reprint(&environment, (const char *)data, size, &first) ||
	    first.length > SCRIPT_SIZE_LIMIT)
		return 0;
	if (!reprint(&environment, text_string(&first), first.length, &second) ||
	    !streq(text_string(&first), text_string(&second)))
		BUG("this does not parse back to itself:\n%s", text_string(&first));
	return 0;
}
