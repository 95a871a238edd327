/* From the frames of traces to those of a profile: their names, lines, inlined calls and files. */
#include "output/profile.h"

/* A copy of what a trace said, since that may be freed before the profile is named. */
struct unnamed_frame {
	struct named_frame frame;
	struct trace_origin origin;
};

/* An address in a file means the same in every process. One in generated code does not. */
static u64 identify(const struct named_trace *trace, const struct named_frame *frame)
{
	u64 key = hash_number(LAYER_COUNT, frame->flags & TRACE_EXACT);

	if (frame->vm)
		return hash_number(LAYER_COUNT, (uintptr_t)frame->vm);
	if (frame->file && frame->file->object)
		return hash_number(hash_number(key, frame->file->number), frame->offset);
	key = hash_number(hash_number(key, trace->origin.pid), frame->address);
	return hash_string(key, frame->symbol.name ?: "");
}

static const char *copy_name(struct profile *profile, const char *name)
{
	return name ? arena_strdup(&profile->arena, name) : NULL;
}

struct profile_node *profile_descend_trace(struct profile *profile, struct profile_node *node,
					   const struct named_trace *trace)
{
	enum profile_layer layer = trace->space == SPACE_USER ? LAYER_USER : LAYER_KERNEL;

	if (trace->count && trace->ending != ENDING_WHOLE) {
		AUTO_FREE char *name = xasprintf("[cut: %s]", trace_cut_reason(trace->ending));

		node = profile_descend(profile, node, layer, name);
	}
	for (size_t i = trace->count; i--;) {
		struct unnamed_frame copy = { trace->frames[i], trace->origin };
		struct profile_frame *frame;

		node = profile_descend_by_key(profile, node, identify(trace, &copy.frame), &frame);
		if (frame->unnamed)
			continue;
		copy.frame.symbol.name = copy_name(profile, copy.frame.symbol.name);
		copy.frame.module = copy_name(profile, copy.frame.module);
		frame->unnamed = arena_copy(&profile->arena, &copy, sizeof(copy));
		frame->layer = copy.frame.vm ? LAYER_VM : layer;
	}
	return node;
}

static const char *name_of(struct profile *profile, const struct unnamed_frame *unnamed,
			   const struct frame_description *found)
{
	const struct symbol *late = unnamed->origin.pid && frame_lacks_jit_name(&unnamed->frame) ?
					    frame_find_jit_name(&unnamed->frame, &unnamed->origin) :
					    NULL;

	if (late || found->name)
		return copy_name(profile, late ? late->name : found->name);
	if (!found->module)
		return "[unknown]";
	if (found->module[0] == '[')
		return copy_name(profile, found->module);
	if (!found->object)
		return arena_printf(&profile->arena, "[%s]", basename(found->module));
	return arena_printf(&profile->arena, "[%s+0x%" PRIx64 "]", basename(found->module),
			    symbol_function_start(found->object, found->own_address));
}

static void place_in_file(struct profile *profile, struct profile_frame *frame,
			  const struct frame_description *found, struct map *mappings)
{
	const struct named_frame *own = found->frame;
	void **known = map_put_number(mappings, own->file->number);

	if (!*known) {
		const struct profile_mapping mapping = {
			copy_name(profile, own->file->path),
			copy_name(profile, build_id_format(object_build_id(found->object)).digits),
			own->address - own->offset, own->file->span, profile->mappings.count
		};

		*known = arena_copy(&profile->arena, &mapping, sizeof(mapping));
		vec_push_in(&profile->arena, &profile->mappings, *known);
	}
	frame->mapping = *known;
	frame->address = frame->mapping->start + own->offset;
}

static void name_frame(struct profile *profile, struct profile_frame *frame, struct map *mappings)
{
	const struct unnamed_frame *unnamed = frame->unnamed;
	struct frame_description found = frame_describe(&unnamed->frame);
	struct symbol_line lines[SYMBOL_INLINE_LIMIT];
	size_t count = frame_find_lines(&found, unnamed->origin.kernel, lines);

	frame->name = name_of(profile, unnamed, &found);
	frame->address = unnamed->frame.vm ? 0 : unnamed->frame.address;
	if (found.object)
		place_in_file(profile, frame, &found, mappings);
	for (size_t i = 0; i < count; i++)
		vec_push_in(&profile->arena, &frame->lines,
			    (struct symbol_line){
				    i + 1 < count ? copy_name(profile, lines[i].function ?: "?") :
						    frame->name,
				    copy_name(profile, lines[i].file), lines[i].line });
}

void profile_name(struct profile *profile)
{
	CLEANUP(map_free) struct map mappings = {};

	vec_for_each(frame, &profile->frames)
		if (!(*frame)->name)
			name_frame(profile, *frame, &mappings);
}

static void copy_children(const struct profile_node *from, struct profile *functions,
			  struct profile_node *to)
{
	vec_for_each(child, &from->children) {
		const struct profile_frame *frame = (*child)->frame;
		struct profile_node *node =
			profile_descend(functions, to, frame->layer, frame->name);

		for (size_t i = frame->lines.count; i-- > 1;) {
			AUTO_FREE char *name =
				xasprintf("%s" PROFILE_INLINED, frame->lines.items[i - 1].function);

			node = profile_descend(functions, node, frame->layer, name);
		}
		if ((*child)->weight.own)
			profile_add(node, (*child)->weight.own);
		copy_children(*child, functions, node);
	}
}

void profile_by_function(struct profile *profile, struct profile *functions)
{
	functions->heading = profile->heading;
	copy_children(&profile->root, functions, &functions->root);
}
