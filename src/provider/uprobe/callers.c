#include "provider/uprobe/callers.h"

#include "debuginfo/search/caller.h"
#include "provider/uprobe/uprobes.h"
#include "sys/maps.h"

/* A return address in a file, as one program has it. */
struct probed_caller {
	s64 distance; /* to the breakpoint */
	bool has_breakpoint;
	const char *refusal;
};

/* It leaves *@entry zeroed if no code is mapped at @address. */
static bool find_mapping(int thread, u64 address, struct text *maps, struct maps_entry *entry,
			 struct error *error)
{
	if (!maps_read(thread, maps, error))
		return false;
	for (char *rest = maps->bytes; maps_next(&rest, entry);)
		if (entry->executable && address >= entry->start && address < entry->end)
			return (entry->inode && !entry->writable && !entry->shared) ||
			       fail(error, "uprobes go only in the read-only code of files");
	*entry = (struct maps_entry){};
	return true;
}

static struct object *open_mapping(struct callers *callers, int thread,
				   const struct maps_entry *entry, struct error *error)
{
	struct stat status;
	AUTO_CLOSE int handle = maps_open(thread, entry, &status);

	if (handle < 0)
		return fail_with(NULL, error, 0, "cannot open %s", entry->path);

	/* A file that has been written to since is another one. */
	u64 identity = hash_bytes(hash_number(status.st_dev, status.st_ino), &status.st_mtim,
				  sizeof(status.st_mtim));
	struct object *object = map_get_number(&callers->objects, identity);

	if (!object &&
	    (object = object_open_descriptor(file_reopen(handle), entry->path, NULL, error))) {
		object_stay_offline(object);
		*map_put_number(&callers->objects, identity) = object;
	}
	return object;
}

struct uprobes VEC_OF(struct uprobe);

static void add_probe(struct object *object, u64 address, u64 cookie, struct uprobes *probes)
{
	struct uprobe probe = { .cookie = cookie };

	if (object_file_offset(object, address, &probe.offset))
		vec_push(probes, probe);
}

static bool find_probes(struct object *object, u64 offset, struct probed_caller *caller,
			struct uprobes *probes, struct error *error)
{
	struct caller_sites sites;
	u64 address;

	if (!object_address_of_offset(object, offset, &address))
		return fail(error, "%s has no code there", object_path(object));
	if (!caller_sites_find(object, address, &sites, error))
		return false;
	vec_for_each(before, &sites.before)
		add_probe(object, *before, CALLER_BEFORE_CALL | (u32)(address - *before), probes);
	vec_free(&sites.before);
	if (sites.returned)
		add_probe(object, sites.returned, (u32)(address - sites.returned), probes);
	caller->has_breakpoint = sites.returned;
	caller->distance = (s64)(sites.returned - address);
	return true;
}

static bool link_all(struct callers *callers, int program, struct object *object, int pid,
		     const struct uprobes *probes, struct error *error)
{
	size_t step = uprobe_has_multi() ? probes->count : 1;

	for (size_t i = 0; i < probes->count; i += step) {
		int link = uprobes_link(program, object, pid, probes->items + i, step, error);

		if (link < 0)
			return false;
		vec_push_in(&callers->arena, &callers->new_links,
			    (struct probed_link){ object, link, true });
	}
	return true;
}

bool callers_probe(struct callers *callers, int program, const struct site *site, int thread,
		   u64 address, u64 *breakpoint, struct error *error)
{
	const struct uprobe_placement *placement = site->data;
	AUTO_TEXT struct text maps = {};
	struct maps_entry entry;
	struct object *object;

	*breakpoint = 0;
	if (!find_mapping(thread, address, &maps, &entry, error))
		return false;
	if (!entry.executable)
		return true; /* a jump has led to the function from the start of the thread */
	if (!(object = open_mapping(callers, thread, &entry, error)))
		return false;

	u64 offset = address - entry.start + entry.offset;
	void **slot = map_put_number(&callers->probed,
				     hash_number(hash_number(program, offset), (uintptr_t)object));
	struct probed_caller *caller = *slot;
	AUTO_VEC struct uprobes probes = {};

	if (!caller) {
		caller = *slot = arena_new(&callers->arena, struct probed_caller);
		if (!find_probes(object, offset, caller, &probes, error) ||
		    !link_all(callers, program, object, placement->pid, &probes, error))
			caller->refusal = arena_strdup(&callers->arena, error->text);
	}
	*breakpoint = caller->has_breakpoint ? address + caller->distance : 0;
	return !caller->refusal || fail(error, "%s", caller->refusal);
}

bool callers_find(struct callers *callers, int thread, u64 address, struct caller_probes *found,
		  struct error *error)
{
	AUTO_TEXT struct text maps = {};
	AUTO_VEC struct uprobes probes = {};
	struct maps_entry entry;
	struct object *object;

	if (!find_mapping(thread, address, &maps, &entry, error))
		return false;
	if (!entry.executable)
		return true;
	if (!(object = open_mapping(callers, thread, &entry, error)) ||
	    !find_probes(object, address - entry.start + entry.offset, &(struct probed_caller){},
			 &probes, error))
		return false;
	vec_for_each(probe, &probes)
		vec_push(found, (struct caller_probe){ probe->offset - entry.offset + entry.start,
						       probe->cookie });
	return true;
}

void callers_free(struct callers *callers)
{
	map_for_each(entry, &callers->objects)
		object_close(entry->value);
	map_free(&callers->objects);
	map_free(&callers->probed);
	arena_free(&callers->arena);
}
