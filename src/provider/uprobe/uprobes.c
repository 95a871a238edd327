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

/* If the kernel refuses a link, each half is tried, down to the probes that are at fault. */
static void arm(struct arming *arming, const struct uprobe_placement *file,
		const struct uprobe *probes, size_t count)
{
	struct attachment *attachment = arming->attachment;
	struct error error;

	if (!attachment->proceed(attachment, arming->armed + arming->refused))
		return;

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
 * The kernel checks an instruction only when some process maps it, and does not report a refusal
 * that comes after the link is made. So spile maps the file itself while it attaches.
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

bool uprobes_attach(struct attachment *attachment, struct error *error)
{
	if (!attachment->program)
		return true;

	struct arming arming = { .attachment = attachment,
				 .program =
					 attachment->program(attachment, uprobes_hook(), error) };
	size_t count = attachment->count;
	AUTO_FREE struct uprobe *batch = xcalloc(count + 1, sizeof(*batch));
	AUTO_FREE bool *done = xcalloc(count + 1, sizeof(*done));

	/* Probes in callers are attached later, as calls are seen. */
	if (arming.program < 0 || attachment->sites[0]->pairing == PAIRING_CALLER)
		return arming.program >= 0;

	/* Backwards, because the kernel runs the newest first, and lines can share an address. */
	for (size_t last = count; last--;) {
		const struct uprobe_placement *file = attachment->sites[last]->data;
		size_t size = 0;

		if (done[last])
			continue;
		for (size_t i = last + 1; i--;) {
			const struct uprobe_placement *placement = attachment->sites[i]->data;

			if (placement->object == file->object && placement->pid == file->pid) {
				batch[size] = placement->probe;
				batch[size++].cookie = i;
				done[i] = true;
			}
		}
		arm_while_mapped(&arming, file, batch, size);
	}
	if (arming.refused && !arming.armed)
		return fail(error, "cannot probe %s", arming.refusal.text);
	if (arming.refused)
		sites_report_skipped(attachment->resolver, arming.refused, count,
				     arming.refusal.text);
	return true;
}
