#include "path/kernel/trail.h"

static struct path_place place_of(const struct trail *trail, u64 address)
{
	return kernel_image_place(trail->image, address);
}

/* A call that left no edge gets none for its return either, so that the two stay paired. */
static void expect_return(struct trail *trail, const struct instruction *call, bool was_seen)
{
	u64 address = call->address + call->length;

	vec_push(&trail->resumptions,
		 (struct resumption){ address, sites_ahead(trail->sites, address), was_seen });
}

/* Runs straight on from @address, up to a probe or to a branch that has none. */
static void run_from(struct trail *trail, u64 time, u64 address)
{
	const struct kernel_site *next = sites_ahead(trail->sites, address);

	trail->address = address;
	trail->next = next && next->is_armed ? next : NULL;
	trail->is_after_gap = next && !next->is_armed;
	if (!trail->is_after_gap)
		return;
	track_gap(&trail->track, time, PATH_GAP_SITE, place_of(trail, next->instruction.address),
		  PLACE_UNKNOWN, "the kernel refuses a probe on this instruction");
	if (instruction_is_call(next->instruction.kind))
		expect_return(trail, &next->instruction, false);
}

/* Calls from unknown sites are left out if the function graph records them. */
static void come_from_outside(struct trail *trail, u64 time, enum path_kind kind, u64 address)
{
	if (trail->track.thread.flags & PATH_STREAM_DETAIL)
		kind = PATH_FALL;
	track_edge(&trail->track, time,
		   (struct path_edge){ kind, PLACE_UNKNOWN, place_of(trail, address) });
	trail->address = address;
}

static bool resume(struct trail *trail, u64 time, const struct kernel_site *site)
{
	for (size_t i = trail->resumptions.count; i--;) {
		struct resumption resumption = trail->resumptions.items[i];

		if (resumption.next != site)
			continue;
		trail->resumptions.count = i;
		come_from_outside(trail, time, resumption.after_call ? PATH_LEAVE : PATH_FALL,
				  resumption.address);
		return true;
	}
	return false;
}

/* Resumes the path at a site other than the one that was expected next. */
static void find_again(struct trail *trail, u64 time, const struct kernel_site *site)
{
	u64 address = site->instruction.address;

	if (site->is_entry) {
		if (trail->next)
			vec_push(&trail->resumptions,
				 (struct resumption){ trail->address, trail->next, false });
		come_from_outside(trail, time, PATH_ENTER, site->function->start);
	} else if (!trail->next && resume(trail, time, site)) {
		return;
	} else if (trail->is_after_gap) {
		come_from_outside(trail, time, PATH_FALL, address);
	} else {
		track_gap(&trail->track, time, PATH_GAP_SITE, PLACE_UNKNOWN,
			  place_of(trail, address),
			  "the kernel came here by a way that has no probe");
		trail->address = address;
	}
}

/* The function graph and return probes each put their own code in place of a return address. */
static bool is_trampoline(const struct trail *trail, u64 address)
{
	const struct kernel_function *function = kernel_image_function(trail->image, address);

	return function && (streq(function->name, "return_to_handler") ||
			    ends_with(function->name, "rethook_trampoline") ||
			    ends_with(function->name, "kretprobe_trampoline"));
}

static void take_branch(struct trail *trail, u64 time, const struct kernel_site *site, u64 value)
{
	const struct instruction *instruction = &site->instruction;
	u64 target = site->outcome.test == OUTCOME_TO_VALUE ? value : instruction->target;
	struct path_edge edge = { site->outcome.kind, place_of(trail, instruction->address), {} };

	if (edge.kind == PATH_RETURN && is_trampoline(trail, target))
		target = 0;
	if (target)
		edge.to = place_of(trail, target);
	track_edge(&trail->track, time, edge);
	if (path_kind_is_call(edge.kind))
		expect_return(trail, instruction, true);
	else if (edge.kind == PATH_RETURN && trail->resumptions.count &&
		 vec_last(&trail->resumptions)->after_call &&
		 vec_last(&trail->resumptions)->address == target)
		trail->resumptions.count--;
	run_from(trail, time, target);
}

void trail_hit(struct trail *trail, u64 time, const struct kernel_site *site, u64 value)
{
	u64 from;

	if (trail->next != site)
		find_again(trail, time, site);
	if (site->is_branch && outcome_is_taken(&site->outcome, value)) {
		take_branch(trail, time, site, value);
		return;
	}

	/* No event marks this place, so an interruption goes back to where the last one led. */
	from = trail->address;
	run_from(trail, time, site->instruction.address + site->instruction.length);
	trail->address = from;
}

void trail_reset(struct trail *trail)
{
	trail->next = NULL;
	trail->is_after_gap = false;
	trail->resumptions.count = 0;
}
