#include "path/diff/diff.h"

#include "base/diag.h"
#include "base/search.h"
#include "path/diff/align.h"
#include "path/view/spans.h"
#include "path/view/words.h"

enum {
	ROW_LIMIT = 20,
	STACK_LIMIT = 32,
};

struct comparison {
	struct path_view views[2]; /* the first has the output */
	struct branch_track tracks[2];
	const char *labels[2];
	u64 *only[2]; /* for each edge, how often just that side took it */
	u64 partings;
};

struct difference {
	const struct code_function *function;
	u64 calls, branches;
};

static const struct path_edge *edge_of(const struct comparison *comparison, int side,
				       const struct track_step *step)
{
	return &comparison->views[side].recording->edges.items[step->edge];
}

static const struct code_function *function_at(struct code *code, struct path_place place)
{
	struct code_name name = code_name(code, place);

	if (name.function || !name.object)
		return name.function;
	return code_nameless_function(code, name);
}

static void add_frame(struct text *out, struct code *code, struct path_place place)
{
	struct code_name name = code_name(code, place);
	struct symbol_line line = code_line(code, place);
	const char *object = name.object ? name.object->name : "?";

	text_printf(out, "    %s+0x%" PRIx64, name.function ? name.function->name : object,
		    name.offset);
	if (line.file) {
		text_add_string(out, " at ");
		symbol_add_escaped(out, line.file);
		text_printf(out, ":%d", line.line);
	}
	text_printf(out, " [%s]\n", object);
}

/* Both ran the same straight code, so the side whose branch comes first in it has decided. */
static int deciding_side(const struct comparison *comparison, const struct track_step *steps[2])
{
	if (!steps[0] || !steps[1])
		return !steps[0];
	return code_name(comparison->views[1].code, edge_of(comparison, 1, steps[1])->from).offset <
	       code_name(comparison->views[0].code, edge_of(comparison, 0, steps[0])->from).offset;
}

static void on_part(void *context, const struct track_step *a, const struct track_step *b)
{
	struct comparison *comparison = context;
	const struct track_step *steps[] = { a, b };
	struct text *out = &comparison->views->out;

	if (comparison->partings++)
		return;

	int side = deciding_side(comparison, steps);
	const struct path_view *view = &comparison->views[side];
	const struct branch_track *track = &comparison->tracks[side];

	text_add_string(out, "They part first here:\n");
	add_frame(out, view->code, edge_of(comparison, side, steps[side])->from);
	for (size_t i = 1; i <= MIN(track->calls.count, STACK_LIMIT); i++)
		add_frame(out, view->code,
			  view->recording->edges.items[track->calls.items[track->calls.count - i]]
				  .from);
	if (track->calls.count > STACK_LIMIT)
		text_printf(out, "    and %zu more\n", track->calls.count - STACK_LIMIT);
	for (int i = 0; i < 2; i++) {
		text_printf(out, "Next in %s: ", comparison->labels[i]);
		if (steps[i])
			words_add_edge(out, &comparison->views[i],
				       edge_of(comparison, i, steps[i]));
		else
			text_add_string(out, "its end\n");
	}
}

static void on_only(void *context, int side, const struct track_step *step)
{
	((struct comparison *)context)->only[side][step->edge]++;
}

static struct difference *difference_of(struct map *by_function,
					const struct code_function *function)
{
	void **known = map_put_number(by_function, (uintptr_t)function);
	struct difference *difference = *known =
		*known ?: arena_new(by_function->arena, struct difference);

	difference->function = function;
	return difference;
}

static int largest_first(const void *a, const void *b)
{
	const struct difference *left = a, *right = b;

	return compare_u64(right->branches, left->branches)   ?:
		       compare_u64(right->calls, left->calls) ?:
		       strcmp(left->function ? left->function->name : "",
			      right->function ? right->function->name : "");
}

static void print_differences(struct comparison *comparison, int side)
{
	const struct path_view *view = &comparison->views[side];
	struct text *out = &comparison->views->out;
	CLEANUP(arena_free) struct arena arena = {};
	struct map by_function = { .arena = &arena };
	AUTO_VEC VEC(struct difference) rows = {};

	vec_for_each(edge, &view->recording->edges) {
		u64 count = comparison->only[side][edge - view->recording->edges.items];

		if (count)
			difference_of(&by_function, function_at(view->code, edge->from))
				->branches += count;
		if (count && path_kind_is_call(edge->kind))
			difference_of(&by_function, function_at(view->code, edge->to))->calls +=
				count;
	}
	map_for_each(entry, &by_function)
		vec_push(&rows, *(struct difference *)entry->value);
	vec_sort(&rows, largest_first);
	text_printf(out, "\nOnly in %s:", comparison->labels[side]);
	if (rows.count)
		text_printf(out, "\n%12s %10s  %s\n", "branches", "calls", "function");
	else
		text_add_string(out, " nothing\n");
	for (const struct difference *row = rows.items;
	     row < rows.items + MIN(rows.count, ROW_LIMIT); row++)
		text_printf(out, "%12" PRIu64 " %10" PRIu64 "  %s [%s]\n", row->branches,
			    row->calls, row->function ? row->function->name : "?",
			    row->function && row->function->object ? row->function->object->name :
								     "?");
	if (rows.count > ROW_LIMIT)
		text_printf(out, "%23s  and %zu more\n", "", rows.count - ROW_LIMIT);
}

static void compare_threads(struct comparison *comparison, const u32 tids[2])
{
	static const struct align_observer observer = { on_part, on_only };

	for (int side = 0; side < 2; side++) {
		comparison->views[side].selection.tids = &tids[side];
		comparison->views[side].selection.tid_count = 1;
		track_start(&comparison->tracks[side]);
	}
	align(comparison->tracks, &observer, comparison);
}

/* Threads are paired in the order that they began. One with no partner meets an empty track. */
static void compare_runs(struct comparison *comparison)
{
	VEC(u32) tids[2] = {};

	for (int side = 0; side < 2; side++) {
		const struct path_view *view = &comparison->views[side];
		CLEANUP(map_free) struct map seen = {};

		comparison->labels[side] = view->recording->name;
		vec_for_each(stream, &view->recording->streams)
			if (stream->chunks.count &&
			    cursor_selects(&view->selection, &stream->thread) &&
			    map_add_number(&seen, stream->thread.tid))
				vec_push(&tids[side], stream->thread.tid);
	}
	for (size_t i = 0; i < MAX(tids[0].count, tids[1].count); i++)
		compare_threads(comparison,
				(u32[]){ i < tids[0].count ? tids[0].items[i] : UINT32_MAX,
					 i < tids[1].count ? tids[1].items[i] : UINT32_MAX });
	vec_free(&tids[0]);
	vec_free(&tids[1]);
}

static void compare_calls(struct comparison *comparison)
{
	struct span_survey survey = spans_survey(comparison->views, 1);
	struct text *out = &comparison->views->out;

	if (survey.count < 2) {
		report_error("%s has %s call of that function, and two are needed",
			     comparison->views->recording->name, survey.count ? "only one" : "no");
		comparison->views->failed = true;
		vec_free(&survey.slowest);
		return;
	}

	const struct call_span spans[] = { survey.usual, *survey.slowest.items };

	comparison->labels[0] = "the usual call";
	comparison->labels[1] = "the slowest call";
	for (int side = 0; side < 2; side++) {
		text_add_string(out, side ? "Slowest:" : "Usual:  ");
		words_add_duration(out, spans[side].time);
		text_printf(out, " in call %" PRIu64 " of %s\n", spans[side].ordinal,
			    spans[side].function->name);
		comparison->views[side].selection.from_time = spans[side].start;
		comparison->views[side].selection.to_time = spans[side].end;
		comparison->tracks[side].is_one_call = true;
	}
	text_add_char(out, '\n');
	compare_threads(comparison, (u32[]){ spans[0].tid, spans[1].tid });
	if (!comparison->partings)
		text_add_string(out, "They take the same branches.\n");
	vec_free(&survey.slowest);
}

static void compare(struct comparison *comparison, bool has_two_files)
{
	for (int side = 0; side < 2; side++) {
		struct path_view *view = comparison->tracks[side].view = &comparison->views[side];

		comparison->only[side] = xcalloc(view->recording->edges.count, sizeof(u64));
	}
	(has_two_files ? compare_runs : compare_calls)(comparison);
	if (comparison->partings) {
		text_printf(&comparison->views->out, "They part %" PRIu64 " time%s in all.\n",
			    comparison->partings, comparison->partings == 1 ? "" : "s");
		print_differences(comparison, 0);
		print_differences(comparison, 1);
	}
	view_flush(comparison->views);
	for (int side = 0; side < 2; side++) {
		if (comparison->tracks[side].gaps)
			report_warning("what ran in the gaps of %s is not compared",
				       comparison->labels[side]);
		track_free(&comparison->tracks[side]);
		free(comparison->only[side]);
	}
}

int view_diff(const struct view_options *options)
{
	struct comparison comparison = {};
	struct path_view *views = comparison.views;
	bool has_two_files = options->files.count == 2;

	view_start(&views[1], options, false);
	if (view_start(views, options, true) && view_open(views, options->files.items[0]) &&
	    view_open(&views[1], *vec_last(&options->files)))
		compare(&comparison, has_two_files);

	int trouble = view_finish(&views[1]);

	if (view_finish(views) || trouble)
		return DIFF_TROUBLE;
	return has_two_files && comparison.partings ? DIFF_DIFFERENT : DIFF_SAME;
}
