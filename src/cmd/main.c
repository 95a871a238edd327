/* Hands the command line to a subcommand, or runs it as a script. */
#include "cmd/commands.h"
#include "cmd/path/path.h"
#include "cmd/probe/probe.h"
#include "cmd/profile/commands.h"
#include "cmd/script/remote.h"
#include "cmd/script/script.h"

static const struct {
	const char *name;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "--agent", command_agent }, { "doctor", command_doctor },   { "path", command_path },
	{ "probe", command_probe },   { "profile", command_profile }, { "run", command_script },
	{ "stacks", command_stacks }, { "why", command_why },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && !options_are_for_stap(argv[0]) && i < ARRAY_SIZE(commands);
	     i++)
		if (streq(argv[1], commands[i].name))
			return commands[i].run(argc - 1, argv + 1);
	return command_script(argc, argv);
}
