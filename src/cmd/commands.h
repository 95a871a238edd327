/* The subcommands. Each takes its own name as argv[0], and returns the exit status. */
#pragma once

/* Runs a script: what spile does when no subcommand is named. */
int command_script(int argc, char **argv);

/* The branch recorder and its views. */
int command_path(int argc, char **argv);

/* Flame graphs. */
int command_profile(int argc, char **argv);

/* Defines kprobe and uprobe events for other tools to record. */
int command_probe(int argc, char **argv);

/* Says what this machine can do. */
int command_doctor(int argc, char **argv);

/* What --remote starts on each host. */
int command_agent(int argc, char **argv);
