/*
 * The parser of every subcommand's options. A subcommand describes them in a table:
 *
 *	{ "-o --output", ARG_TEXT(&options.output) },
 *	{ "--depth", ARG_NUMBER(&options.depth, 1, INT_MAX) },
 */
#pragma once

#include <getopt.h>

#include "base/vec.h"

/* One use of an option on the command line. */
struct arg {
	const struct arg_row *row;
	const char *name; /* as the user gave it, such as "-T" or "--duration" */
	char *value;	  /* or NULL */
	struct arena *arena;
	bool is_refused;
};

typedef void arg_taker(void *place, struct arg *arg);

struct arg_row {
	const char *names; /* with spaces between them; NULL ends the table */
	int has_value;	   /* no_argument, required_argument or optional_argument */
	arg_taker *take;   /* or NULL, to ignore the option */
	void *place;
	size_t size; /* of the integer at .place */
	u64 least, most;
	const char *const *choices;
};

/* Each of these is the rest of a row, after its names. They store at the pointer @at. */
#define ARG_CALL(has, function, data) .has_value = (has), .take = (function), .place = (data)
#define ARG_INTEGER(has, function, at) ARG_CALL(has, function, at), .size = sizeof(*(at))

#define ARG_SET(at, value) ARG_INTEGER(no_argument, arg_take_constant, at), .most = (value)
#define ARG_FLAG(at) ARG_SET(at, true)
#define ARG_COUNT(at) ARG_CALL(no_argument, arg_take_count, (int *){ at })
#define ARG_TEXT(at) ARG_CALL(required_argument, arg_take_text, (const char **){ at })
#define ARG_REPEATED(at) ARG_CALL(required_argument, arg_take_repeated, (struct names *){ at })
#define ARG_LIST(at) ARG_CALL(required_argument, arg_take_list, (struct names *){ at })
#define ARG_PID(at) ARG_CALL(required_argument, arg_take_pid, (int *){ at })
#define ARG_NUMBER(at, low, high) ARG_INTEGER(required_argument, arg_take_number, at), low, high
#define ARG_SIZE(at, low, high) ARG_INTEGER(required_argument, arg_take_size, at), low, high
#define ARG_DURATION(at) ARG_CALL(required_argument, arg_take_duration, (u64 *){ at })
#define ARG_CHOICE(at, list) ARG_INTEGER(required_argument, arg_take_choice, at), .choices = (list)

arg_taker arg_take_constant, arg_take_count, arg_take_text, arg_take_pid, arg_take_number;
arg_taker arg_take_repeated; /* adds the value to a struct names */
arg_taker arg_take_list;     /* the same for each item between commas */
arg_taker arg_take_size;     /* in bytes, from 512K or 10M */
arg_taker arg_take_duration; /* in nanoseconds; see base/duration.h */
arg_taker arg_take_choice;   /* its index in .choices, which end with NULL */

/* Refuses @arg, with the message "NAME takes WANTED, not 'VALUE'". Only the first one is shown. */
PRINTF_LIKE(2, 3) void arg_refuse(struct arg *arg, const char *wanted, ...);

/* The option's value as a number. If it is not one in the range, this refuses @arg. */
u64 arg_number(struct arg *arg, u64 least, u64 most);

struct args_syntax {
	const char *command; /* such as "spile path record" */
	const char *usage;   /* what -h and --help print */
	const struct arg_row *rows;
	bool ends_at_operand; /* the operands are a command, which has options of its own */
};

/* The first two are the command's exit status. */
enum args_outcome {
	ARGS_ANSWERED, /* it has printed the help or the version */
	ARGS_REFUSED,  /* it has reported a mistake */
	ARGS_READY,
};

/* Takes each option in turn, until one is refused. The operands then begin at argv[optind]. */
enum args_outcome args_parse(struct args_syntax syntax, struct arena *arena, int argc, char **argv);
