#include "path/view/tally.h"

/* Instructions that ran in a straight line, from .since up to an event. */
struct run {
	struct path_place since;
	u64 count;
	struct path_edge end; /* PATH_FALL if its instruction did not run */
	struct run *same_hash;
};

struct runs {
	struct arena arena;
	struct map by_hash;
	struct run **latest; /* by edge */
};

static struct run *find_run(struct runs *runs, const struct path_event *event)
{
	struct path_edge end = { path_kind_is_branch(event->kind) ? event->kind : PATH_FALL,
				 event->from, event->to };
	struct path_place since = event->since.region ? event->since : event->from;
	u64 hash = hash_number(hash_number(since.address, end.from.address), end.to.address);
	void **first = map_put_number(&runs->by_hash, hash);
	struct run *run;

	for (run = *first; run; run = run->same_hash)
		if (path_place_equal(run->since, since) && run->end.kind == end.kind &&
		    path_place_equal(run->end.from, end.from) &&
		    path_place_equal(run->end.to, end.to))
			return run;
	run = arena_new(&runs->arena, struct run);
	*run = (struct run){ since, 0, end, *first };
	return *first = run;
}

static void count_runs(struct tally *tally, struct path_view *view, struct runs *runs)
{
	for (const struct path_event *event; (event = view_next(view));) {
		struct run **latest = &runs->latest[event->edge];

		if (event->thread->flags & PATH_STREAM_SPARSE)
			continue;
		tally->gaps += event->kind == PATH_GAP &&
			       (event->value == PATH_GAP_LOST || event->value == PATH_GAP_SITE);
		if (!event->from.region || event->kind == PATH_LEAVE)
			continue;
		if (!event->edge || !*latest || (*latest)->since.address != event->since.address)
			*latest = find_run(runs, event);
		(*latest)->count++;
	}
}

static void add_function(struct tally *tally, struct tally_object *object, int machine,
			 struct tally_function function, const u8 *bytes, size_t size)
{
	void **known = map_put_number(&object->functions_by_start, function.start);
	struct instruction instruction;

	if (*known)
		return;
	size = MIN(size, function.size);
	for (size_t at = 0; at < size; at += instruction.length) {
		if (!decode_instruction(machine, bytes + at, size - at, function.start + at,
					&instruction))
			break;
		if (instruction.kind == INSTRUCTION_CONDITIONAL)
			vec_push_in(&tally->arena, &function.branches, instruction.address);
	}
	function.name = arena_strdup(&tally->arena, function.name);
	function.linkage_name = arena_strdup(&tally->arena, function.linkage_name);
	function.is_fragment = strstr(function.linkage_name, ".cold");
	*known = arena_copy(&tally->arena, &function, sizeof(function));
	vec_push_in(&tally->arena, &object->functions, *known);
}

static void add_file_functions(struct tally *tally, struct tally_object *object,
			       const struct path_view *view)
{
	size_t count, available;
	const struct object_symbol *symbols = object_symbols(object->file, &count);

	for (const struct object_symbol *each = symbols; each < symbols + count; each++) {
		bool is_function =
			each->kind == OBJECT_SYMBOL_FUNCTION || each->kind == OBJECT_SYMBOL_IFUNC;

		if (!is_function || !each->size ||
		    object_symbol_at(object->file, each->address) != each)
			continue;

		const char *name = symbol_at(object->file, each->address)->name;
		const u8 *bytes = object_bytes(object->file, each->address, &available);
		AUTO_TEXT struct text linkage_name = {};

		if (!bytes || !code_filter_allows_function(&view->options->filter, name))
			continue;
		symbol_add_escaped(&linkage_name, each->name);
		add_function(tally, object, view->recording->machine,
			     (struct tally_function){ name, text_string(&linkage_name),
						      each->address, .size = each->size },
			     bytes, available);
	}
}

/* Gives NULL for code that is left out, and otherwise the address that the tally has for @place. */
static struct tally_object *object_at(struct tally *tally, struct path_view *view,
				      struct path_place place, u64 *address)
{
	const struct path_region *region = &view->recording->regions.items[place.region];
	const struct code_object *known = code_object(view->code, place.region);

	if (!known || !known->is_selected)
		return NULL;

	const struct path_object *recorded = &known->recorded->object;
	bool is_kernel =
		recorded->kind == PATH_OBJECT_KERNEL || recorded->kind == PATH_OBJECT_MODULE;
	struct object *file = code_file(view->code, place, address);

	if (!file && !is_kernel)
		return NULL;
	if (!file)
		*address = region->offset + (place.address - region->start);

	AUTO_FREE char *identity =
		xasprintf("%s %d",
			  recorded->build_id.size ? build_id_format(&recorded->build_id).digits :
						    recorded->path,
			  file != NULL);
	struct tally_object *object = map_get(&tally->by_identity, identity);

	if (object)
		return object;
	object = arena_new(&tally->arena, struct tally_object);
	*object = (struct tally_object){ arena_strdup(&tally->arena, known->name), file, is_kernel,
					 .counts.arena = &tally->arena,
					 .functions_by_start.arena = &tally->arena };
	*map_put(&tally->by_identity, arena_strdup(&tally->arena, identity)) = object;
	vec_push_in(&tally->arena, &tally->objects, object);
	if (!is_kernel)
		add_file_functions(tally, object, view);
	return object;
}

/* A kernel function counts only if its code was recorded, since no other could be seen to run. */
static void add_kernel_functions(struct tally *tally, struct path_view *view)
{
	vec_for_each(region, &view->recording->regions) {
		struct path_place place = { region->start,
					    region - view->recording->regions.items };
		enum path_object_kind kind =
			view->recording->objects.items[region->object].object.kind;
		struct tally_object *object;
		struct code_name name;
		u64 address;

		if (!region->code || (kind != PATH_OBJECT_KERNEL && kind != PATH_OBJECT_MODULE))
			continue;
		name = code_name(view->code, place);
		if (!name.function || name.offset || !name.function->is_selected ||
		    !(object = object_at(tally, view, place, &address)))
			continue;
		add_function(tally, object, view->recording->machine,
			     (struct tally_function){ name.function->name, name.function->name,
						      address, .size = region->size },
			     region->code, region->size);
	}
}

static struct tally_count *count_at(struct tally *tally, struct tally_object *object, u64 address)
{
	void **count = map_put_number(&object->counts, address);

	return *count = *count ?: arena_new(&tally->arena, struct tally_count);
}

static bool loops_to_start(struct code *code, const struct path_edge *edge)
{
	struct code_name to = code_name(code, edge->to);

	return (edge->kind == PATH_JUMP || edge->kind == PATH_CONDITIONAL) && to.function &&
	       !to.offset && code_name(code, edge->from).function == to.function;
}

static void add_run(struct tally *tally, struct path_view *view, const struct run *run)
{
	struct path_place place = run->since;
	struct instruction instruction;
	u64 bias;
	struct tally_object *object = object_at(tally, view, place, &bias);

	if (!object)
		return;
	bias -= place.address;
	for (;
	     place.address < run->end.from.address && code_decode(view->code, place, &instruction);
	     place.address += instruction.length)
		count_at(tally, object, place.address + bias)->ran += run->count;
	if (run->end.kind == PATH_FALL)
		return;
	count_at(tally, object, run->end.from.address + bias)->ran += run->count;
	if (run->end.kind == PATH_CONDITIONAL)
		count_at(tally, object, run->end.from.address + bias)->taken += run->count;
	if (loops_to_start(view->code, &run->end))
		count_at(tally, object, run->end.to.address + bias)->looped += run->count;
}

void tally_add(struct tally *tally, struct path_view *view)
{
	struct runs runs = {};

	runs.latest = arena_array(&runs.arena, struct run *, view->recording->edges.count);
	count_runs(tally, view, &runs);
	add_kernel_functions(tally, view);
	map_for_each(entry, &runs.by_hash)
		for (const struct run *run = entry->value; run; run = run->same_hash)
			add_run(tally, view, run);
	map_free(&runs.by_hash);
	arena_free(&runs.arena);
}

void tally_free(struct tally *tally)
{
	map_free(&tally->by_identity);
	arena_free(&tally->arena);
}

struct tally_count tally_at(const struct tally_object *object, u64 address)
{
	const struct tally_count *count = map_get_number(&object->counts, address);

	return count ? *count : (struct tally_count){};
}
