#include "run/confinement.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "provider/place/kernel_types.h"
#include "run/peek.h"
#include "sys/cgroup.h"
#include "sys/process.h"

/* These descriptors keep the kernel's objects, whose addresses handlers compare, from being reused.
 */
struct held {
	bool is_set_up;
	int cgroup, pids, users; /* or -1 */
	u64 cgroup_id;
};

static void release(void *state)
{
	struct held *held = state;

	close_descriptor(&held->cgroup);
	close_descriptor(&held->pids);
	close_descriptor(&held->users);
}

static struct held *held_by(struct resolver *resolver)
{
	struct held *held = resolver_state(resolver, "confinement", sizeof(*held), release);

	if (!held->is_set_up)
		*held = (struct held){ true, -1, -1, -1, 0 };
	return held;
}

static int open_namespace(struct resolver *resolver, int pid, const char *kind)
{
	return open(arena_printf(resolver->arena, "/proc/%d/ns/%s", process_live_thread(pid), kind),
		    O_RDONLY | O_CLOEXEC);
}

static bool hold_cgroup(struct resolver *resolver, const struct confinement *wanted,
			struct held *held, struct error *error)
{
	const char *folder =
		wanted->container ?
			cgroup_find_container(resolver->arena, wanted->container, error) :
			cgroup_find(resolver->arena, wanted->cgroup, error);
	struct stat status;

	if (!folder)
		return false;
	held->cgroup = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (held->cgroup < 0 || fstat(held->cgroup, &status))
		return fail_errno(error, "cannot open %s", folder);
	held->cgroup_id = status.st_ino;
	resolver->is_confined = true;
	if (wanted->container && !(resolver->container = cgroup_first_process(folder)))
		return fail(error, "the container at %s has no process", folder);
	return true;
}

bool confinement_open(struct resolver *resolver, const struct confinement *wanted,
		      struct error *error)
{
	struct held *held = held_by(resolver);

	if (wanted->cgroup && wanted->container)
		return fail(
			error,
			"--cgroup and --container each name a cgroup, so only one can be given");
	if ((wanted->cgroup || wanted->container) && !hold_cgroup(resolver, wanted, held, error))
		return false;

	int pid = wanted->namespaces ?: resolver->container;

	if (pid && ((held->pids = open_namespace(resolver, pid, "pid")) < 0 ||
		    (held->users = open_namespace(resolver, pid, "user")) < 0))
		return fail_errno(error, "cannot open the namespaces of process %d", pid);
	return true;
}

/* What the inode of a cgroup's folder or of a namespace's file stands for. */
static u64 private_data(struct resolver *resolver, int fd)
{
	u64 inode = peek_member(resolver, peek_file(resolver, fd), "struct file", "f_inode");

	return peek_member(resolver, inode, "struct inode", "i_private");
}

static s64 namespace_of(struct resolver *resolver, int fd, const char *type)
{
	u32 offset;

	return fd >= 0 && kernel_offset(resolver, type, "ns", &offset) ?
		       (s64)(private_data(resolver, fd) - offset) :
		       0;
}

s64 confinement_fact(struct resolver *resolver, enum session_fact fact)
{
	const struct held *held = held_by(resolver);

	if (fact == SESSION_PID_NAMESPACE)
		return namespace_of(resolver, held->pids, "struct pid_namespace");
	if (fact == SESSION_USER_NAMESPACE)
		return namespace_of(resolver, held->users, "struct user_namespace");
	if (fact == SESSION_CGROUP || held->cgroup < 0)
		return (s64)held->cgroup_id;

	u64 cgroup = peek_member(resolver, private_data(resolver, held->cgroup),
				 "struct kernfs_node", "priv");

	return (s32)peek_member(resolver, cgroup, "struct cgroup", "level");
}
