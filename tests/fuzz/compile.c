/* A script that parses is compiled to BPF, or refused with a message. Nothing is run. */
#include "fuzz.h"
#include "run/facts.h"
#include "run/session.h"
#include "sema/sema.h"
#include "syntax/library.h"

/* Resolving such probes reads the machine's files, which takes long and has targets of its own. */
static bool reads_files(const u8 *data, size_t size)
{
	static const char *const words[] = { "process", "kernel", "module", "kprobe", "*.", "**" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (memmem(data, size, words[i], strlen(words[i])))
			return true;
	return false;
}

static bool compile(const struct sema_options *options, const u8 *data, size_t size)
{
	struct parse_environment *environment = options->environment;
	const struct source *source = source_new(environment, "fuzz", (const char *)data, size);
	const struct script *script = source ? parse_script(environment, source) : NULL;
	const struct program *program = script ? sema_compile(options, script) : NULL;
	struct session_options session = { .resolver = options->resolver,
					   .limits = options->limits };

	return program && session_check(program, &session);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(arena_free) struct arena arena = {};
	struct diagnostics diagnostics = {};
	struct facts facts;
	struct resolver resolver = { .arena = &arena, .diagnostics = &diagnostics, .name = "fuzz" };
	struct parse_environment environment = {
		.arena = &arena,
		.diagnostics = &diagnostics,
		.fact = facts_of_system,
		.fact_data = &facts,
	};
	struct sema_options options = {
		.environment = &environment,
		.resolver = &resolver,
		.limits = { .actions = 1000,
			    .slow_actions = 1000,
			    .nesting = 16,
			    .string_size = 512,
			    .map_entries = 2048,
			    .backtrace = 127 },
		.executors = executors,
		.all_concurrent = true,
		.session_fact = facts_of_session,
	};

	if (reads_files(data, size))
		return 0;
	facts_init(&facts, &resolver, false);
	library_open(&environment, &(struct names){});
	if (!compile(&options, data, size) && !diagnostics.error_count)
		BUG("a script was refused with no message");
	resolver_finish(&resolver);
	return 0;
}
