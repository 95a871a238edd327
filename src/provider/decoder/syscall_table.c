#include "provider/decoder/syscall_table.h"

#define NO (-1)

const struct syscall_row syscall_rows[] = {
#ifdef __x86_64__
#define CALL(name, x86_64, i386, aarch64, arm, ...) { { x86_64, i386 }, #name, __VA_ARGS__ },
#else
#define CALL(name, x86_64, i386, aarch64, arm, ...) { { aarch64, arm }, #name, __VA_ARGS__ },
#endif
#include "provider/decoder/syscalls.def"
};

const size_t syscall_row_count = ARRAY_SIZE(syscall_rows);

const char *syscall_row_name(const struct syscall_row *row)
{
	return row->family[0] == '=' ? row->family + 1 : row->name;
}

const char *syscall_row_alias(const struct syscall_row *row)
{
	return row->family[0] == '=' ? row->name : row->family;
}

bool syscall_is_known(enum syscall_abi abi, unsigned number)
{
	for (size_t i = 0; i < syscall_row_count; i++)
		if (syscall_rows[i].numbers[abi] == (int)number)
			return true;
	return false;
}

/* "i", "u:open_flags", "u:+open_mode2" or "p:-" */
static void parse_type(const char *word, struct syscall_argument *argument)
{
	const char *decoder = word[1] == ':' ? word + 2 : "";

	argument->type = word[0] == 'P' ? 'q' : word[0];
	argument->is_hidden = *decoder == '-';
	argument->has_comma = *decoder == '+';
	argument->decoder = decoder + (argument->is_hidden || argument->has_comma);
	if (*argument->decoder)
		return;
	if (word[0] == 's' || word[0] == 'p')
		argument->decoder = word[0] == 's' ? "text" : "x";
	else
		argument->decoder = scalar_of(argument->type, ABI_NATIVE).is_signed ? "d" : "u";
}

/* Adds the local that @word describes, and returns its name. */
static const char *parse_local(char *word, const char *previous, struct syscall_argument *argument,
			       struct arena *arena)
{
	char *mark = word + strcspn(word, "'#");
	bool is_text = argument->type == 's' && *mark != '#' && !ends_with(word, "_uaddr");
	struct syscall_local local = { .name = word };

	if (*mark == '\'' || is_text || ends_with(word, "_str"))
		local.decoder = *mark == '\'' && mark[1] ? mark + 1 : argument->decoder;
	*mark = '\0';
	if (streq(word, "_str") || streq(word, "_uaddr"))
		local.name = arena_printf(arena, "%s%s", previous, word);
	vec_push_in(arena, &argument->locals, local);

	if (argument->type == 's' && local.decoder) {
		struct syscall_local bare = { arena_printf(arena, "%s_unquoted", local.name),
					      "bare_text" };

		vec_push_in(arena, &argument->locals, bare);
	}
	return local.name;
}

struct syscall_arguments syscall_row_parse(const struct syscall_row *row, enum syscall_abi abi,
					   struct arena *arena)
{
	struct syscall_arguments arguments = {};
	char *rest = *row->arguments ? arena_strdup(arena, row->arguments) : NULL;

	for (unsigned index = 0; rest;) {
		char *words = strsep(&rest, ",");

		words += *words == ' ';

		const char *type = strsep(&words, " "), *name = NULL;
		struct syscall_argument argument = {};

		parse_type(type, &argument);
		for (char *word; (word = strsep(&words, " "));) {
			name = *word == '$' ? word + 1 : parse_local(word, name, &argument, arena);
			argument.name = argument.name ?: name;
		}

		bool is_pair = scalar_of(*type, abi).width > syscall_word_size(abi) * 8;

		argument.index = index + (is_pair && COMPAT_PAIRS_ARE_EVEN ? index % 2 : 0);
		index = argument.index + (is_pair || *type == 'P' ? 2 : 1);
		vec_push_in(arena, &arguments, argument);
	}
	return arguments;
}
