/* The command line of a script, which is stap's. */
#pragma once

#include "output/output.h"
#include "sys/destination.h"

enum listing_mode {
	LIST_NOTHING,
	LIST_POINTS,
	LIST_VARIABLES,
	LIST_FUNCTIONS,
	LIST_ALIASES,
	LIST_FORMS,
};

struct options {
	const char *path; /* of the script; "-" is standard input. With .text, only its name */
	const char *text; /* -e, or the pattern of -l and -L */
	enum listing_mode listing;
	struct names arguments, folders, assignments;
	struct limits limits;
	int last_pass;

	const char *command;
	int target;
	u64 duration_ns, ring_size;
	const char *output, *name;
	u64 file_size, file_count;  /* -S */
	struct output_sink sink;    /* for a subcommand that reads the output itself */
	struct destination *result; /* for what it makes of that: opened just before the session */
	const char *result_path;
	const char *release, *sysroot;
	bool is_example; /* the path names one, and with no path they are listed */
	const char *listen;
	bool json;

	struct names remotes;
	const char *remote_command;
	bool has_remote_prefix;

	bool guru_mode, times_handlers, all_in_kernel, skip_bad_variables;
};

enum options_outcome {
	OPTIONS_READY,
	OPTIONS_ANSWERED, /* -h or -V */
	OPTIONS_REFUSED,  /* and it has said why */
};

enum options_outcome options_parse(struct arena *arena, int argc, char **argv,
				   struct options *options);

/* The kernel passes all the options of a script's #! line as one argument. This parts them. */
void options_split_interpreter_line(struct arena *arena, int *argc, char ***argv);

/* Whether spile stands in for stap. It then has no subcommands, and -V is as wrappers expect. */
bool options_are_for_stap(const char *program);

/* What a script gets when no option says otherwise. */
struct options options_defaults(void);

/* For subcommands that share options: each says what is wrong. The first takes getopt's optarg. */
bool options_take(struct arena *arena, struct options *options, int option);
bool options_are_consistent(const struct options *options);
bool options_parse_number(const char *what, const char *text, u64 least, u64 most, u64 *number);
