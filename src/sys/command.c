#include "sys/command.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <wordexp.h>

static const char blanks[] = " \t";

/* Longer operators come before those that they begin with. */
static const struct redirector {
	const char *text;
	int fd, flags;
} redirectors[] = {
	{ ">>", STDOUT_FILENO, O_WRONLY | O_CREAT | O_APPEND },
	{ ">|", STDOUT_FILENO, O_WRONLY | O_CREAT | O_TRUNC },
	{ ">&", STDOUT_FILENO, 0 },
	{ ">", STDOUT_FILENO, O_WRONLY | O_CREAT | O_TRUNC },
	{ "<>", STDIN_FILENO, O_RDWR | O_CREAT },
	{ "<&", STDIN_FILENO, 0 },
	{ "<", STDIN_FILENO, O_RDONLY },
};

struct command_parser {
	struct arena *arena;
	const char *at;
	struct command *command;
};

/* A word as it is written. wordexp() refuses one that holds any other operator. */
static const char *take_word(struct command_parser *parser)
{
	const char *start = parser->at, *at = start;
	char quote = 0;
	int depth = 0; /* within ${...} and $((...)) */

	for (; *at && (quote || depth > 0 || !strchr(" \t<>", *at)); at++) {
		if (*at == '\\' && quote != '\'' && at[1])
			at++;
		else if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = quote ? 0 : *at;
		else if (!quote)
			depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
	}
	parser->at = at + strspn(at, blanks);
	return arena_strndup(parser->arena, start, at - start);
}

static bool expand(struct command_parser *parser, const char *word, struct command *into)
{
	wordexp_t fields;

	if (wordexp(word, &fields, WRDE_NOCMD))
		return false;
	for (size_t i = 0; i < fields.we_wordc; i++)
		vec_push_in(parser->arena, &into->words,
			    arena_strdup(parser->arena, fields.we_wordv[i]));
	wordfree(&fields);
	return true;
}

/* For a word that the shell neither splits nor matches against files. NULL if wordexp() would. */
static char *expand_whole(struct command_parser *parser, const char *word)
{
	struct command one = {};

	return !strpbrk(word, "*?[") && expand(parser, word, &one) && one.words.count == 1 ?
		       one.words.items[0] :
		       NULL;
}

static bool take_redirection(struct command_parser *parser)
{
	const struct redirector *row = redirectors;
	int fd = isdigit((u8)*parser->at) ? *parser->at++ - '0' : -1;

	while (!starts_with(parser->at, row->text))
		row++;
	parser->at += strlen(row->text);
	parser->at += strspn(parser->at, blanks);

	const char *word = expand_whole(parser, take_word(parser));
	struct redirection redirection = { fd < 0 ? row->fd : fd, word, row->flags, -1 };

	if (word && ends_with(row->text, "&")) {
		if (strlen(word) != 1 || !strchr("-0123456789", *word))
			return false;
		redirection.path = NULL;
		redirection.source = *word == '-' ? -1 : *word - '0';
	}
	vec_push_in(parser->arena, &parser->command->redirections, redirection);
	return word != NULL;
}

static bool is_assignment(const char *word)
{
	const char *end = word;

	while (isalnum((u8)*end) || *end == '_')
		end++;
	return end > word && *end == '=' && !isdigit((u8)*word);
}

/* A later assignment may refer to an earlier one, and only a shell can expand that. */
static bool take_assignment(struct command_parser *parser, const char *word)
{
	char *assignment = expand_whole(parser, word);

	if (!assignment || (parser->command->assignments.count && strchr(word, '$')))
		return false;
	vec_push_in(parser->arena, &parser->command->assignments, assignment);
	return true;
}

static bool take_next(struct command_parser *parser)
{
	char after_number = parser->at[isdigit((u8)*parser->at) != 0];

	if (after_number == '<' || after_number == '>')
		return take_redirection(parser);

	const char *word = take_word(parser);

	if (*word == '#')
		return false;
	if (!parser->command->words.count && is_assignment(word))
		return take_assignment(parser, word);
	return expand(parser, word, parser->command);
}

bool command_parse(struct arena *arena, const char *text, struct command *command)
{
	struct command_parser parser = { arena, text + strspn(text, blanks), command };

	*command = (struct command){};
	while (*parser.at)
		if (!take_next(&parser))
			return false;
	if (command->words.count) {
		vec_push_in(arena, &command->words, NULL);
		command->words.count--;
	}
	return true;
}

bool redirection_apply(const struct redirection *redirection)
{
	int fd = redirection->fd;

	if (!redirection->path && redirection->source < 0)
		return close(fd) == 0 || errno == EBADF;
	/* spile's own descriptors are all close-on-exec, and the command must not get them. */
	if (!redirection->path && fcntl(redirection->source, F_GETFD)) {
		errno = EBADF;
		return false;
	}
	if (!redirection->path)
		return dup2(redirection->source, fd) >= 0;

	int opened = open(redirection->path, redirection->flags, 0666);

	return opened == fd || (opened >= 0 && dup2(opened, fd) >= 0 && close(opened) == 0);
}
