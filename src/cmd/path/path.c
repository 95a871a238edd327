#include "cmd/path/path.h"

#include <stdio.h>

#include "base/diag.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} subcommands[] = {
	{ "record", command_path_record, "record every branch that a program takes" },
	{ "import", command_path_import,
	  "make a recording from a perf.data, or a raw Intel PT or BTS trace" },
	{ "show", command_path_view, "print each branch, or each instruction" },
	{ "calls", command_path_view, "print the call tree, with counts and times" },
	{ "diff", command_path_view, "say where two runs part, or a slow call and a usual one" },
	{ "coverage", command_path_view, "report the functions, lines and branches that ran" },
	{ "export", command_path_view, "write a timeline for Perfetto" },
	{ "split", command_path_view, "make one recording of each process" },
};

static void print_usage(FILE *out)
{
	fputs("Usage: spile path COMMAND [ARGUMENT...]\n\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		fprintf(out, "  %-10s%s\n", subcommands[i].name, subcommands[i].summary);
	fputs("\n`spile path COMMAND --help` lists a command's options.\n", out);
}

int command_path(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return 1;
	}
	if (streq(argv[1], "--help") || streq(argv[1], "-h")) {
		print_usage(stdout);
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(subcommands); i++)
		if (streq(argv[1], subcommands[i].name))
			return subcommands[i].run(argc - 1, argv + 1);
	report_error("spile path has no command '%s'\n`spile path --help` lists them.", argv[1]);
	return 1;
}
