/* Takes the output that a handler has spilled past the ring (abi/format.h). */
#include <bpf/bpf.h>

#include "run/kernel/kernel.h"

/* Every program names the map, so a session that cannot spill has one too. */
bool spill_create(struct session *session, struct error *error)
{
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_NO_PREALLOC);
	int *map = &session->maps[MAP_spill];

	*map = bpf_map_create(BPF_MAP_TYPE_HASH, "spile_spill", sizeof(u32),
			      sizeof(struct spill_page),
			      session->program->spills ? SPILL_PAGE_LIMIT : 1, &options);
	return *map >= 0 || bpf_refused("make a map for long reports", error);
}

void spill_take(struct session *session)
{
	u32 count = session->control->spill_pages;
	AUTO_TEXT struct text batch = {};
	struct spill_page page;

	session->control->spill_pages = 0;
	for (u32 number = 0; number < count; number++) {
		if (bpf_map_lookup_and_delete_elem(session->maps[MAP_spill], &number, &page)) {
			session_fail(session, "cannot read a long report from the kernel: %s",
				     strerror(errno));
			return;
		}
		text_add(&batch, page.bytes, MIN(page.left, sizeof(page.bytes)));
		if (page.left <= sizeof(page.bytes)) {
			kernel_drain_to(session, page.position);
			order_take(session, batch.bytes, batch.length);
			text_truncate(&batch, 0);
		}
	}
}
