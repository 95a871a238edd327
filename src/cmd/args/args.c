#include "cmd/args/args.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/diag.h"
#include "base/duration.h"
#include "base/near.h"

enum {
	FIRST_WORD = UCHAR_MAX + 1
};

/* A table of rows, in the form that getopt_long() takes. */
struct getopt_table {
	struct text letters;
	VEC(struct option) words; /* each one's code is FIRST_WORD plus the index of its row */
	const struct arg_row *by_letter[FIRST_WORD];
};

static void add_row(struct getopt_table *table, struct arena *arena, const struct arg_row *row,
		    int code)
{
	for (char *rest = arena_strdup(arena, row->names), *name; (name = strsep(&rest, " "));) {
		if (starts_with(name, "--")) {
			vec_push_in(arena, &table->words,
				    (struct option){ name + 2, row->has_value, NULL, code });
		} else if (*name) {
			table->by_letter[(u8)name[1]] = row;
			text_add_char(&table->letters, name[1]);
			text_add_repeated(&table->letters, ':', row->has_value);
		}
	}
}

/* @word is the last argument that getopt_long() has finished with. */
static void report_mistake(const char *command, const struct option *words, int code,
			   const char *word)
{
	struct near near = { .wanted = word + strspn(word, "-") };
	char letter[] = { '-', (char)optopt, '\0' };
	bool is_letter = optopt && optopt < FIRST_WORD && optopt != 'h';

	for (; !is_letter && words->name; words++)
		near_offer(&near, words->name);
	if (code == ':')
		report_error("%s needs a value", is_letter ? letter : word);
	else
		report_error("%s has no option %s%s\n`%s --help` lists them.", command,
			     is_letter ? letter : word, near_advice(&near), command);
}

enum args_outcome args_parse(struct args_syntax syntax, struct arena *arena, int argc, char **argv)
{
	struct getopt_table table = {};

	text_add_string(&table.letters, syntax.ends_at_operand ? "+:h" : ":h");
	for (int i = 0; syntax.rows[i].names; i++)
		add_row(&table, arena, &syntax.rows[i], FIRST_WORD + i);
	vec_push_in(arena, &table.words, (struct option){ "help", no_argument, NULL, 'h' });
	vec_push_in(arena, &table.words, (struct option){});

	AUTO_FREE char *letters = table.letters.bytes;
	const struct option *words = table.words.items;

	for (int code, index; (code = getopt_long(argc, argv, letters, words, &index)) != -1;) {
		struct arg arg = { .value = optarg, .arena = arena };

		if (code == 'h') {
			fputs(syntax.usage, stdout);
			return ARGS_ANSWERED;
		}
		if (code == '?' || code == ':') {
			report_mistake(syntax.command, words, code, argv[optind - 1]);
			return ARGS_REFUSED;
		}
		if (code < FIRST_WORD) {
			arg.row = table.by_letter[code];
			arg.name = arena_printf(arena, "-%c", code);
		} else {
			arg.row = &syntax.rows[code - FIRST_WORD];
			arg.name = arena_printf(arena, "--%s", words[index].name);
		}
		if (arg.row->take)
			arg.row->take(arg.row->place, &arg);
		if (arg.is_refused)
			return ARGS_REFUSED;
	}
	return ARGS_READY;
}

void arg_refuse(struct arg *arg, const char *wanted, ...)
{
	AUTO_TEXT struct text text = FORMAT_ARGUMENTS(wanted);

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

	if (!read_number(arg->value, least, most, &number))
		arg_refuse(arg, "a number from %" PRIu64 " to %" PRIu64, least, most);
	return number;
}

/* Both architectures are little-endian, so the first bytes of @number are its low ones. */
static void store(void *place, const struct arg *arg, u64 number)
{
	memcpy(place, &number, arg->row->size);
}

void arg_take_constant(void *place, struct arg *arg)
{
	store(place, arg, arg->row->most);
}

void arg_take_count(void *place, struct arg *arg UNUSED)
{
	++*(int *)place;
}

void arg_take_text(void *place, struct arg *arg)
{
	*(const char **)place = arg->value;
}

void arg_take_repeated(void *place, struct arg *arg)
{
	vec_push_in(arg->arena, (struct names *)place, arg->value);
}

/* Commas between brackets belong to a C++ name. */
void arg_take_list(void *place, struct arg *arg)
{
	int depth = 0;

	for (const char *start = arg->value, *at = start;; at++) {
		depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
		if (*at && (*at != ',' || depth > 0))
			continue;
		vec_push_in(arg->arena, (struct names *)place,
			    arena_strndup(arg->arena, start, at - start));
		if (!*at)
			return;
		start = at + 1;
	}
}

void arg_take_number(void *place, struct arg *arg)
{
	store(place, arg, arg_number(arg, arg->row->least, arg->row->most));
}

void arg_take_pid(void *place, struct arg *arg)
{
	u64 number;

	if (!read_number(arg->value, 1, INT_MAX, &number))
		arg_refuse(arg, "a process ID");
	*(int *)place = (int)number;
}

void arg_take_size(void *place, struct arg *arg)
{
	static const char units[] = "kKmMgG";
	u64 least = arg->row->least, most = arg->row->most;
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
	else
		store(place, arg, (u64)number);
}

void arg_take_duration(void *place, struct arg *arg)
{
	if (!duration_parse(arg->value, place))
		arg_refuse(arg, "a number of seconds, or a time such as 500ms");
	else if (*(u64 *)place < arg->row->least)
		arg_refuse(arg, "a time above 0");
}

void arg_take_choice(void *place, struct arg *arg)
{
	const char *const *names = arg->row->choices;
	AUTO_TEXT struct text list = {};

	for (unsigned i = 0; names[i]; i++) {
		if (streq(arg->value, names[i])) {
			store(place, arg, i);
			return;
		}
		text_printf(&list, "%s%s", !i ? "" : names[i + 1] ? ", " : " or ", names[i]);
	}
	arg_refuse(arg, "%s", list.bytes);
}
