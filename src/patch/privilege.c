/* The kernel gives a set-user-ID program no privileges if its tracer lacks them. */
#include <limits.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "patch/state.h"

/* The second of the four IDs in a line of /proc/PID/status. */
static unsigned long effective_id(int tid, const char *field)
{
	AUTO_FREE char *ids = process_status(tid, field);
	const char *second = ids ? strchr(ids, '\t') : NULL;

	return second ? strtoul(second, NULL, 10) : 0;
}

static bool lacks_privileges(int tid, const char *program, const struct stat *status)
{
	AUTO_FREE char *permitted = NULL;

	if (status->st_mode & S_ISUID && effective_id(tid, "Uid") != status->st_uid)
		return true;
	if (status->st_mode & S_ISGID && effective_id(tid, "Gid") != status->st_gid)
		return true;
	return getxattr(program, "security.capability", NULL, 0) > 0 &&
	       (permitted = process_status(tid, "CapPrm")) && !strtoull(permitted, NULL, 16);
}

/* It does not if the program is a script's interpreter. */
static bool names_program(const struct patch_task *task, u64 address, const struct stat *program)
{
	char name[PATH_MAX] = "";
	struct stat status;

	if (pread(task->space->memory_fd, name, sizeof(name) - 1, address) <= 0)
		return false;

	AUTO_FREE char *path =
		xasprintf("/proc/%d/%s/%s", task->tid, name[0] == '/' ? "root" : "cwd", name);

	return stat(path, &status) == 0 && status.st_dev == program->st_dev &&
	       status.st_ino == program->st_ino;
}

bool privilege_restore(struct patch_task *task)
{
	AUTO_FREE char *program = xasprintf("/proc/%d/exe", task->tid);
	struct patch_space *space = task->space;
	const struct patch_options *options = &space->patcher->options;
	u64 sp = task->registers.TRACEE_SP, count;
	struct stat status;

	if (space->is_foreign || stat(program, &status) < 0 ||
	    !lacks_privileges(task->tid, program, &status) ||
	    process_status_number(task->tid, "NoNewPrivs"))
		return false;

	u64 name = memory_auxiliary(space, AT_EXECFN);

	if (!names_program(task, name, &status) || !memory_read(space, sp, &count, sizeof(count)) ||
	    !patch_injection(space, IGNORE_ERROR))
		return false;
	/* The new stack holds the count of arguments, then those, then the environment. */
	inject_and_detach(&space->injection, SYS_execve,
			  (u64[6]){ name, sp + sizeof(u64), sp + (count + 2) * sizeof(u64) });
	space->injector = NULL;
	options->client->refuse(options->data, task->pid, NULL,
				"it runs with privileges, which tracing would take away");
	patch_task_remove(task);
	return true;
}
