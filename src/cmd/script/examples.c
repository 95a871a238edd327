/* The scripts under examples/, which are built into spile. */
#include "base/near.h"
#include "cmd/script/script.h"

/* The first line of each is a comment that says what it shows. */
static const struct {
	const char *name, *text;
} examples[] = {
#include "examples/examples.def"
};

const char *example_find(const char *name)
{
	int length = (int)(strlen(name) - (ends_with(name, ".stp") ? strlen(".stp") : 0));
	AUTO_FREE char *stem = xasprintf("%.*s", length, name);
	struct near near = { .wanted = stem };

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		if (streq(examples[i].name, stem))
			return examples[i].text;
		near_offer(&near, examples[i].name);
	}
	report_error("there is no example '%s'%s\nspile --example lists them.", name,
		     near_advice(&near));
	return NULL;
}

void example_list(struct text *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		const char *summary = examples[i].text + strlen("# ");

		text_printf(text, "%-18s %.*s\n", examples[i].name, (int)strcspn(summary, "\n"),
			    summary);
	}
}
