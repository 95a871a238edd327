#include "sys/cgroup.h"

#include <fts.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "sys/process.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
	ID_LENGTH = 64
};

static const char *find_mount(struct error *error)
{
	static const char *const places[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct statfs status;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (!statfs(places[i], &status) && status.f_type == CGROUP2_SUPER_MAGIC)
			return places[i];
	return fail_with(NULL, error, 0, "no cgroup2 file system is mounted at %s", places[0]);
}

const char *cgroup_find(struct arena *arena, const char *path, struct error *error)
{
	const char *mount = find_mount(error);
	struct statfs system;
	struct stat status;

	if (!mount)
		return NULL;

	const char *folder = starts_with(path, mount) ?
				     path :
				     arena_printf(arena, "%s/%s", mount, path + (*path == '/'));

	if (stat(folder, &status) || statfs(folder, &system))
		return fail_with(NULL, error, errno, "cannot find the cgroup %s", folder);
	if (!S_ISDIR(status.st_mode) || system.f_type != CGROUP2_SUPER_MAGIC)
		return fail_with(NULL, error, 0, "%s is no cgroup", folder);
	return folder;
}

/*
 * The ID in a name such as ID, docker-ID.scope or pod.slice:cri-containerd:ID; or NULL. The monitor
 * that Podman and CRI-O run beside a container has its ID too. tapset/cgroup.stp does the same.
 */
static const char *container_id_in(const char *name)
{
	size_t length = strlen(name) - (ends_with(name, ".scope") ? strlen(".scope") : 0);

	if (length < ID_LENGTH || strstr(name, "conmon"))
		return NULL;

	const char *id = name + length - ID_LENGTH;

	return strspn(id, HEX_DIGITS) == ID_LENGTH && (id == name || strchr("-:", id[-1])) ? id :
											     NULL;
}

static FTS *walk_from(const char *folder)
{
	return fts_open((char *[]){ (char *)folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
			NULL);
}

const char *cgroup_find_container(struct arena *arena, const char *prefix, struct error *error)
{
	const char *mount = find_mount(error), *found = NULL, *other = NULL;

	/* Kubernetes shows an ID as containerd://ID. */
	if (strstr(prefix, "://"))
		prefix = strstr(prefix, "://") + strlen("://");
	if (!*prefix || prefix[strspn(prefix, HEX_DIGITS)])
		return fail_with(
			NULL, error, 0,
			"'%s' is not a container's ID, which is in hexadecimal; its name is "
			"known only to its runtime",
			prefix);

	FTS *walk = mount ? walk_from(mount) : NULL;

	for (FTSENT *entry; walk && !other && (entry = fts_read(walk));) {
		const char *id = entry->fts_info == FTS_D ? container_id_in(entry->fts_name) : NULL;

		if (!id || !starts_with(id, prefix))
			continue;
		*(found ? &other : &found) = arena_strdup(arena, entry->fts_path);
		fts_set(walk, entry, FTS_SKIP);
	}
	if (walk)
		fts_close(walk);
	if (other)
		return fail_with(NULL, error, 0,
				 "the IDs of several containers begin with %s: %s and %s", prefix,
				 found, other);
	if (mount && !found)
		error_set(error, 0, "no running container has an ID that begins with %s", prefix);
	return found;
}

/* Less is better: the first process of a pid namespace, and else the oldest. */
static u64 rank(int pid)
{
	return (u64)(process_inner_id(pid) != 1) << 63 | process_stat_field(pid, 0, 22);
}

int cgroup_first_process(const char *folder)
{
	FTS *walk = walk_from(folder);
	u64 best_rank = UINT64_MAX;
	int best = 0;

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		AUTO_TEXT struct text list = {};

		if (!streq(entry->fts_name, "cgroup.procs") ||
		    !file_read(entry->fts_path, &list, IGNORE_ERROR))
			continue;
		for (char *rest = list.bytes; rest;) {
			int pid = (int)strtol(strsep(&rest, "\n"), NULL, 10);
			u64 own_rank = pid ? rank(pid) : UINT64_MAX;

			if (own_rank < best_rank) {
				best = pid;
				best_rank = own_rank;
			}
		}
	}
	if (walk)
		fts_close(walk);
	return best;
}
