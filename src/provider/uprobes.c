#include "provider/uprobes.h"

enum hook uprobes_hook(void)
{
	return uprobe_has_multi() ? HOOK_UPROBE_MULTI : HOOK_UPROBE;
}

struct arming {
	struct attachment *attachment;
	int program;
	size_t armed, refused;
	struct error *error; /* the latest refusal */
	const char *refused_point;
};

/* A link is all or nothing, so one that is refused is halved until the culprits are alone. */
static void arm(struct arming *arming, const struct uprobe_target *target,
		const struct uprobe *probes, size_t count)
{
	struct error *error = arming->error;
	int link = -1;

	if (uprobe_has_multi())
		link = uprobe_attach_multi(arming->program, target, probes, count, error);
	else if (count == 1)
		link = uprobe_attach(arming->program, target, probes, error);
	if (link >= 0) {
		arming->attachment->keep(arming->attachment, link);
		arming->armed += count;
	} else if (count == 1) {
		arming->refused++;
		arming->refused_point = arming->attachment->sites[probes->cookie]->point;
		diag_verbose(1, "skipped %s: %s", arming->refused_point, error->text);
	} else {
		arm(arming, target, probes, count / 2);
		arm(arming, target, probes + count / 2, count - count / 2);
	}
}

static bool same_target(const struct uprobe_target *a, const struct uprobe_target *b)
{
	return a->is_return == b->is_return && a->pid == b->pid && streq(a->path, b->path);
}

bool uprobes_attach(struct attachment *attachment, const struct uprobe_placement *placements,
		    size_t count, struct error *error)
{
	struct error refusal;
	struct arming arming = { attachment, attachment->program(attachment, uprobes_hook(), error),
				 .error = &refusal };
	AUTO_FREE struct uprobe *batch = xcalloc(count + 1, sizeof(*batch));
	AUTO_FREE bool *done = xcalloc(count + 1, sizeof(*done));
	struct error reason = {};

	if (arming.program < 0)
		return false;
	for (size_t first = 0; first < count; first++) {
		size_t size = 0, refused = arming.refused;

		if (done[first])
			continue;
		for (size_t i = first; i < count; i++) {
			if (!done[i] &&
			    same_target(&placements[i].target, &placements[first].target)) {
				batch[size++] = placements[i].probe;
				done[i] = true;
			}
		}
		arm(&arming, &placements[first].target, batch, size);
		if (arming.refused > refused)
			reason = refusal;
	}
	if (arming.refused && !arming.armed)
		return fail(error, "cannot probe %s: %s", arming.refused_point, reason.text);
	if (arming.refused)
		report_warning("skipped %zu of %zu probe sites, such as %s: %s", arming.refused,
			       count, arming.refused_point, reason.text);
	return true;
}

bool uprobes_attach_sites(struct attachment *attachment, struct error *error)
{
	AUTO_FREE struct uprobe_placement *placements =
		xcalloc(attachment->count, sizeof(*placements));

	for (size_t i = 0; i < attachment->count; i++) {
		placements[i] = *(const struct uprobe_placement *)attachment->sites[i]->data;
		placements[i].probe.cookie = i;
	}
	return uprobes_attach(attachment, placements, attachment->count, error);
}
