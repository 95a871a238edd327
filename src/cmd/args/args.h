/* The parser of every subcommand's options, and of the kinds of value that they take. */
#pragma once

#include <getopt.h>

#include "base/vec.h"

/* One option on the command line. */
struct arg {
	int code;	  /* as getopt_long() returns it */
	const char *name; /* as the user gave it, such as "-T" or "--duration" */
	char *value;	  /* or NULL */
	bool is_refused;
};

struct args_syntax {
	const char *command;	    /* such as "spile path record" */
	const char *usage;	    /* what the option with the code 'h' prints */
	const char *letters;	    /* for getopt_long(); they begin with ":" or "+:" */
	const struct option *words; /* the same */
	void (*take)(void *data, struct arg *arg);
};

/* The first two are the command's exit status. */
enum args_outcome {
	ARGS_ANSWERED, /* it has printed the help or the version */
	ARGS_REFUSED,  /* it has reported a mistake */
	ARGS_READY,
};

/* Passes each option to .take, until one is refused. The operands then begin at argv[optind]. */
enum args_outcome args_parse(const struct args_syntax *syntax, void *data, int argc, char **argv);

/* Refuses @arg, with the message "NAME takes WANTED, not 'VALUE'". Only the first one is shown. */
PRINTF_LIKE(2, 3) void arg_refuse(struct arg *arg, const char *wanted, ...);

/* Each returns the option's value. If that is not valid, it refuses @arg and returns 0. */
u64 arg_number(struct arg *arg, u64 least, u64 most);
u64 arg_size(struct arg *arg, u64 least, u64 most); /* in bytes, from 512K or 10M */
u64 arg_duration(struct arg *arg);		    /* in nanoseconds; see base/duration.h */
int arg_pid(struct arg *arg);
unsigned arg_choice(struct arg *arg, const char *const *names); /* its index; NULL ends @names */

/* Adds the items of a comma-separated list. They, and @names, are allocated in @arena. */
void args_split_list(struct arena *arena, const char *list, struct names *names);
