#include "provider/uprobe/uprobes.h"

#include <sys/mman.h>

enum hook uprobes_hook(void)
{
	return uprobe_has_multi() ? HOOK_UPROBE_MULTI : HOOK_UPROBE;
}

int uprobes_link(int program, struct object *object, int pid, const struct uprobe *probes,
		 size_t count, struct error *error)
{
	const struct uprobe_target target = { object_path(object), object_descriptor(object), pid };

	return uprobe_has_multi() ? uprobe_attach_multi(program, &target, probes, count, error) :
				    uprobe_attach(program, &target, probes, error);
}

struct arming {
	struct attachment *attachment;
	int program;
	size_t armed, refused;
	struct error refusal; /* the latest, with its point */
};

/* A link that is refused is halved until the culprits are alone. */
static void arm(struct arming *arming, const struct uprobe_placement *file,
		const struct uprobe *probes, size_t count)
{
	struct attachment *attachment = arming->attachment;
	struct error error;
	int link = count == 1 || uprobe_has_multi() ?
			   uprobes_link(arming->program, file->object, file->pid, probes, count,
					&error) :
			   -1;

	if (link >= 0) {
		attachment->keep(attachment, link);
		probed_links_add(attachment->resolver, file->object, link);
		arming->armed += count;
	} else if (count == 1) {
		arming->refused++;
		error_set(&arming->refusal, 0, "%s: %s", attachment->sites[probes->cookie]->point,
			  error.text);
		diag_verbose(1, "skipped %s", arming->refusal.text);
	} else {
		arm(arming, file, probes, count / 2);
		arm(arming, file, probes + count / 2, count - count / 2);
	}
}

/*
 * The kernel looks at an instruction only when some process maps it, and a refusal after the link
 * is made reaches no one. So spile maps the file itself meanwhile.
 */
static void arm_while_mapped(struct arming *arming, const struct uprobe_placement *file,
			     const struct uprobe *probes, size_t count)
{
	u64 size = 0;

	for (size_t i = 0; i < count; i++)
		size = MAX(size, probes[i].offset + 1);

	void *mapping =
		mmap(NULL, size, PROT_READ, MAP_PRIVATE, object_descriptor(file->object), 0);

	arm(arming, file, probes, count);
	if (mapping != MAP_FAILED)
		munmap(mapping, size);
}

bool uprobes_attach(struct attachment *attachment, const struct uprobe_placement *placements,
		    size_t count, struct error *error)
{
	struct arming arming = { .attachment = attachment,
				 .program =
					 attachment->program(attachment, uprobes_hook(), error) };
	AUTO_FREE struct uprobe *batch = xcalloc(count + 1, sizeof(*batch));
	AUTO_FREE bool *done = xcalloc(count + 1, sizeof(*done));

	if (arming.program < 0)
		return false;
	for (size_t first = 0; first < count; first++) {
		const struct uprobe_placement *file = &placements[first];
		size_t size = 0;

		if (done[first])
			continue;
		for (size_t i = first; i < count; i++) {
			if (placements[i].object == file->object &&
			    placements[i].pid == file->pid) {
				batch[size++] = placements[i].probe;
				done[i] = true;
			}
		}
		arm_while_mapped(&arming, file, batch, size);
	}
	if (arming.refused && !arming.armed)
		return fail(error, "cannot probe %s", arming.refusal.text);
	if (arming.refused)
		sites_tell_skipped(attachment->resolver, arming.refused, count,
				   arming.refusal.text);
	return true;
}

bool uprobes_attach_sites(struct attachment *attachment, struct error *error)
{
	AUTO_FREE struct uprobe_placement *placements =
		xcalloc(attachment->count, sizeof(*placements));

	if (attachment->sites[0]->pairing == PAIRING_CALLER)
		return attachment->program(attachment, uprobes_hook(), error) >= 0;
	for (size_t i = 0; i < attachment->count; i++) {
		placements[i] = *(const struct uprobe_placement *)attachment->sites[i]->data;
		placements[i].probe.cookie = i;
	}
	return uprobes_attach(attachment, placements, attachment->count, error);
}
