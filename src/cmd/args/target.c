#include "cmd/args/target.h"

#include <ctype.h>

#include "base/diag.h"
#include "sys/command.h"

static void add_quoted(struct text *text, const char *word)
{
	bool is_plain = *word;

	for (const char *at = word; *at; at++)
		is_plain &= isalnum((u8)*at) || strchr("+,-./:_", *at);
	text_add_string(text, is_plain ? "" : "'");
	for (; *word; word++) {
		if (*word == '\'')
			text_add_string(text, "'\\'");
		text_add_char(text, *word);
	}
	text_add_string(text, is_plain ? "" : "'");
}

bool target_finish(struct target_args *target, struct arena *arena, char *const *operands)
{
	AUTO_TEXT struct text command = {};

	if (!!target->pid + !!target->command + !!*operands > 1) {
		if (*operands)
			report_error("'%s' would be a command, but -%c already names the target",
				     *operands, target->pid ? 'x' : 'c');
		else
			report_error("-c and -x each name the target, so only one can be given");
		return false;
	}
	for (; *operands; operands++) {
		add_quoted(&command, *operands);
		text_add_string(&command, operands[1] ? " " : "");
	}
	if (command.length)
		target->command = arena_strdup(arena, command.bytes);
	return true;
}

char **target_words(const struct target_args *target, struct arena *arena)
{
	char *shell[] = { "/bin/sh", "-c", (char *)target->command, NULL };
	struct command simple;

	if (command_parse(arena, target->command, &simple) && simple.words.count &&
	    !simple.assignments.count && !simple.redirections.count)
		return simple.words.items;
	return arena_copy(arena, shell, sizeof(shell));
}
