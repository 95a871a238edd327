/* The input is read as a probe, as lines, as a filter and as a line of the kernel's tables. */
#include "event/filter.h"
#include "event/table.h"
#include "fuzz.h"

/* The kernel takes each line that is written to it for a command, and blanks end its words. */
static void check_word(const char *word)
{
	if (word && (!word[0] || strpbrk(word, " \t\n")))
		BUG("'%s' is not one word", word);
}

static void check_spec(const struct event_spec *spec)
{
	const struct event_point *point = &spec->point;

	check_word(spec->group);
	check_word(spec->name);
	if (!point->function && !point->file && !point->mark && point->kind != EVENT_AT_ADDRESS)
		BUG("the point %s names nothing", point->text);
	vec_for_each(argument, &spec->arguments) {
		check_word(argument->name);
		check_word(argument->text);
		check_word(argument->type);
		if (argument->kind == EVENT_RAW && !strstr(argument->text, argument->base))
			BUG("%s does not hold %s", argument->text, argument->base);
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_FREE char *text = strndup((const char *)data, size);
	CLEANUP(arena_free) struct arena arena = {};
	struct event_spec spec;
	struct event_range range;
	struct event_entry entry;
	struct error error;

	if (event_spec_parse(&arena, text, &spec, &error))
		check_spec(&spec);
	if (event_range_parse(&arena, text, &range, &error) &&
	    (range.first < 0 || range.last < range.first))
		BUG("the lines run from %d to %d", range.first, range.last);
	if (event_filter_check(text, &error))
		event_filter_passes(text, "vfs_read");
	if (event_entry_parse(&arena, text, &entry))
		event_entry_matches(&entry, "probe:*");
	return 0;
}
