/* For tests of src/syntax: a fixed kernel to parse for, and a way to see what is reported. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "syntax/library.h"
#include "unit.h"

static struct arena arena;
static struct diagnostics diagnostics;
static struct parse_environment environment;
static struct text messages;
static int real_stderr;

static inline const char *fixed_fact(void *data UNUSED, const char *name)
{
	static const char *const facts[][2] = {
		{ "has_privilege", "1" },
		{ "kernel_v", "6.1.0" },
		{ "kernel_vr", "6.1.0-9-amd64" },
		{ "arch", "x86_64" },
		{ "systemtap_v", "4.8" },
		{ "runtime", "kernel" },
		{ "systemtap_privilege", "stapdev" },
		{ "guru_mode", "0" },
		{ "has_kprobes", "1" },
		{ "CONFIG_SMP", "y" },
		{ "CONFIG_MODULES", "y" },
		{ "CONFIG_HZ", "250" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(facts); i++)
		if (streq(facts[i][0], name))
			return facts[i][1];
	return NULL;
}

/* A cmocka set-up and tear-down: a new environment, with no arguments and no library. */
static inline int start_afresh(void **state UNUSED)
{
	arena_free(&arena);
	text_free(&messages);
	diagnostics = (struct diagnostics){};
	environment = (struct parse_environment){ .arena = &arena,
						  .diagnostics = &diagnostics,
						  .fact = fixed_fact };
	return 0;
}

#define parsing_test(name) cmocka_unit_test_setup_teardown(name, start_afresh, start_afresh)

/* What is reported between these two calls ends up in `messages`. */
static inline void start_listening(void)
{
	AUTO_CLOSE int file = memfd_create("messages", 0);

	diagnostics = (struct diagnostics){};
	real_stderr = dup(STDERR_FILENO);
	dup2(file, STDERR_FILENO);
}

static inline void stop_listening(void)
{
	struct error error;

	text_free(&messages);
	lseek(STDERR_FILENO, 0, SEEK_SET);
	file_read_descriptor(STDERR_FILENO, "messages", &messages, &error);
	dup2(real_stderr, STDERR_FILENO);
	close(real_stderr);
}

static inline void was_told(const char *wanted)
{
	if (!strstr(text_string(&messages), wanted))
		fail_msg("no \"%s\" in: %s", wanted, text_string(&messages));
}

static inline const struct script *try_bytes(const char *bytes, size_t size)
{
	start_listening();

	const struct source *source = source_new(&environment, "t", bytes, size);
	const struct script *script = source ? parse_script(&environment, source) : NULL;

	stop_listening();
	return script;
}

static inline const struct script *parse(const char *text)
{
	const struct script *script = try_bytes(text, strlen(text));

	if (!script)
		fail_msg("%.200s: %s", text, text_string(&messages));
	return script;
}

static inline const char *printed(const struct script *script)
{
	AUTO_TEXT struct text text = {};

	script_print(script, &text);
	return arena_strdup(&arena, text_string(&text));
}

/* The printed script on one line, having checked that it parses back to itself. */
static inline const char *normal_form(const char *text)
{
	const char *first = printed(parse(text));
	char *line = arena_strdup(&arena, first), *end = line;

	assert_string_equal(printed(parse(first)), first);
	for (const char *at = first; *at; at++)
		if (*at != '\t' && at[1])
			*end++ = *(*at == '\n' ? " " : at);
	*end = '\0';
	return line;
}
