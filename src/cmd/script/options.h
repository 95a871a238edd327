/* The command line of a script, which is stap's. */
#pragma once

#include "cmd/args/target.h"
#include "output/output.h"
#include "run/confinement.h"

enum listing_mode {
	LIST_NOTHING,
	LIST_POINTS,
	LIST_VARIABLES,
	LIST_FUNCTIONS,
	LIST_ALIASES,
	LIST_FORMS,
};

struct script_options {
	const char *path; /* of the script; "-" is standard input. With .text, only its name */
	const char *text; /* -e, or the pattern of -l and -L */
	enum listing_mode listing;
	struct names arguments, folders, assignments, more_texts;
	struct limits limits;
	int last_pass;

	struct target_args target;
	struct confinement confinement;
	u64 ring_size, path_ring_size;
	const char *name;
	struct output_files files;  /* as -o and -S set it; copy it to open it */
	struct output_sink sink;    /* for a subcommand that reads the output itself */
	struct destination *result; /* that subcommand's file, opened just before the session */
	const char *result_path;
	const char *release, *sysroot;
	bool is_example; /* .path names an example; with no path, they are listed */
	const char *listen;
	bool json;

	struct names remotes;
	const char *remote_command;
	bool has_remote_prefix;

	bool guru_mode, times_handlers, all_in_kernel, skip_bad_variables;
	bool in_process, all_in_process, detaches, hides_globals;
};

enum args_outcome options_parse(struct arena *arena, int argc, char **argv,
				struct script_options *options);

/* The kernel passes all the options of a script's #! line as one argument. This splits them. */
void options_split_interpreter_line(struct arena *arena, int *argc, char ***argv);

/* Whether spile was run as stap. It then has no subcommands, and -V prints what wrappers expect. */
bool options_are_for_stap(const char *program);

/* What a script gets when no option says otherwise. */
struct script_options options_defaults(void);

/* Takes -D LIMIT=VALUE into a struct limits. */
arg_taker options_take_limit;

/* Reports the first contradiction among them, or that the target does not exist. */
bool options_are_consistent(const struct script_options *options);
