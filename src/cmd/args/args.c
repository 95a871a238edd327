#include "cmd/args/args.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/duration.h"
#include "base/near.h"

/* @word is the last argument that getopt_long() has finished with. */
static void report_mistake(const struct args_syntax *syntax, int code, const char *word)
{
	struct near near = { .wanted = word + strspn(word, "-") };
	char letter[] = { '-', (char)optopt, '\0' };
	bool is_letter = code == ':' ?
				 word[1] != '-' :
				 optopt && optopt <= UCHAR_MAX && !strchr(syntax->letters, optopt);

	for (const struct option *known = syntax->words; !is_letter && known->name; known++)
		near_offer(&near, known->name);
	if (code == ':')
		report_error("%s needs a value", is_letter ? letter : word);
	else
		report_error("%s has no option %s%s\n`%s --help` lists them.", syntax->command,
			     is_letter ? letter : word, near_advice(&near), syntax->command);
}

enum args_outcome args_parse(const struct args_syntax *syntax, void *data, int argc, char **argv)
{
	for (;;) {
		int index = -1;
		int code = getopt_long(argc, argv, syntax->letters, syntax->words, &index);

		if (code == -1)
			return ARGS_READY;
		if (code == 'h') {
			fputs(syntax->usage, stdout);
			return ARGS_ANSWERED;
		}
		if (code == '?' || code == ':') {
			report_mistake(syntax, code, argv[optind - 1]);
			return ARGS_REFUSED;
		}

		AUTO_FREE char *name = index < 0 ? xasprintf("-%c", code) :
						   xasprintf("--%s", syntax->words[index].name);
		struct arg arg = { code, name, optarg, false };

		syntax->take(data, &arg);
		if (arg.is_refused)
			return ARGS_REFUSED;
	}
}

void arg_refuse(struct arg *arg, const char *wanted, ...)
{
	AUTO_TEXT struct text text = {};
	va_list arguments;

	va_start(arguments, wanted);
	text_vprintf(&text, wanted, arguments);
	va_end(arguments);
	if (!arg->is_refused)
		report_error("%s takes %s, not '%s'", arg->name, text.bytes, arg->value);
	arg->is_refused = true;
}

static bool read_number(const char *text, u64 least, u64 most, u64 *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, starts_with(text, "0x") ? 16 : 10);
	return !errno && isdigit((u8)*text) && !*end && *number >= least && *number <= most;
}

u64 arg_number(struct arg *arg, u64 least, u64 most)
{
	u64 number;

	if (read_number(arg->value, least, most, &number))
		return number;
	arg_refuse(arg, "a number from %" PRIu64 " to %" PRIu64, least, most);
	return 0;
}

int arg_pid(struct arg *arg)
{
	u64 number;

	if (read_number(arg->value, 1, INT_MAX, &number))
		return (int)number;
	arg_refuse(arg, "a process ID");
	return 0;
}

u64 arg_size(struct arg *arg, u64 least, u64 most)
{
	static const char units[] = "kKmMgG";
	char *end;
	double number = strtod(arg->value, &end);
	const char *unit = *end ? strchr(units, *end) : NULL;

	if (unit)
		number *= 1 << 10 * ((unit - units) / 2 + 1);
	if (end == arg->value || end[unit != NULL])
		arg_refuse(arg, "a size such as 512K or 10M");
	else if (!(number >= least && number <= most))
		arg_refuse(arg, "a size from %" PRIu64 "K to %" PRIu64 "G", least >> 10,
			   most >> 30);
	return arg->is_refused ? 0 : (u64)number;
}

u64 arg_duration(struct arg *arg)
{
	u64 nanoseconds = 0;

	if (!duration_parse(arg->value, &nanoseconds))
		arg_refuse(arg, "a number of seconds, or a time such as 500ms");
	return nanoseconds;
}

unsigned arg_choice(struct arg *arg, const char *const *names)
{
	AUTO_TEXT struct text list = {};

	for (unsigned i = 0; names[i]; i++) {
		if (streq(arg->value, names[i]))
			return i;
		text_printf(&list, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
	}
	arg_refuse(arg, "%s", list.bytes);
	return 0;
}

/* Commas between brackets belong to a C++ name. */
void args_split_list(struct arena *arena, const char *list, struct names *names)
{
	const char *start = list;
	int depth = 0;

	for (const char *at = list;; at++) {
		depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
		if (*at && (*at != ',' || depth > 0))
			continue;
		vec_push_in(arena, names, arena_strndup(arena, start, at - start));
		if (!*at)
			return;
		start = at + 1;
	}
}
