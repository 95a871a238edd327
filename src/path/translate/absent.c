/* For a machine that has no back end. The source is left out, unless it was asked for by name. */
#include "path/tracer/source.h"

static bool is_wanted(const struct record_options *options)
{
	return options->source == RECORD_TRANSLATE;
}

static void *create(UNUSED const struct source_setup *setup, struct error *error)
{
	return fail_with(NULL, error, 0,
			 "the translator is for x86-64 and aarch64\nUse --source step.");
}

const struct path_source translator_source = { .is_wanted = is_wanted, .create = create };
