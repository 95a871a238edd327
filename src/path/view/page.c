/* Puts the longest calls of a recording, and the lines that each ran, into timeline.html. */
#include "path/view/page.h"

#include "base/json.h"
#include "base/search.h"
#include "path/view/frames.h"
#include "path/view/lines.h"

extern const char timeline_page[];

enum {
	CALL_LIMIT = 100000,
	CONTEXT_LINES = 3,
	GAP_LINES = 40, /* between two that ran, up to which the source is shown whole */
};

struct page_call {
	u64 start, length; /* without the thread's waits */
	u32 thread, depth, function, runs;
};

struct run_numbers VEC_OF(u32);

/* The runs of a call that has not ended. */
struct drawn_call {
	u64 serial;
	struct run_numbers runs;
};

struct page {
	struct path_view *view;
	struct ran_lines lines;
	struct arena arena;

	VEC(struct page_call) calls;
	u64 call_count, shortest; /* of those that are still kept */
	VEC(u64) last_runner;	  /* for each run, the serial of a call */

	/* Each map gives a place in the vector, plus one. */
	struct map threads, functions, sets;
	VEC(const struct path_thread *) thread_list;
	VEC(const struct code_function *) function_list;
	VEC(struct run_numbers) set_list;
	struct map names; /* of threads, by ID */
};

#define intern(map, list, key, ...)                                                                \
	({                                                                                         \
		void **known_ = map_put_number(map, key);                                          \
		if (!*known_) {                                                                    \
			vec_push(list, __VA_ARGS__);                                               \
			*known_ = (void *)(list)->count;                                           \
		}                                                                                  \
		(u32)(uintptr_t) * known_ - 1;                                                     \
	})

static void on_enter(void *context, struct frame_stack *stack)
{
	struct drawn_call *call = vec_last(&stack->frames)->data = xcalloc(1, sizeof(*call));

	call->serial = ++((struct page *)context)->call_count;
}

static void on_run(void *context, struct frame_stack *stack, const struct path_event *event)
{
	struct page *page = context;
	struct drawn_call *call = vec_last(&stack->frames)->data;
	u32 run = lines_run(&page->lines, event);

	while (page->last_runner.count <= run)
		vec_push(&page->last_runner, 0);
	if (!run || page->last_runner.items[run] == call->serial)
		return;
	page->last_runner.items[run] = call->serial;
	vec_for_each(known, &call->runs)
		if (*known == run)
			return;
	vec_push(&call->runs, run);
}

static int longest_first(const void *a, const void *b)
{
	const struct page_call *left = a, *right = b;

	return compare_u64(right->length, left->length) ?: compare_u64(left->depth, right->depth);
}

static void keep_longest(struct page *page)
{
	if (page->calls.count <= CALL_LIMIT)
		return;
	vec_sort(&page->calls, longest_first);
	page->calls.count = CALL_LIMIT;
	page->shortest = vec_last(&page->calls)->length;
}

static void keep_call(struct page *page, const struct frame_stack *stack,
		      const struct run_numbers *runs)
{
	const struct call_frame *frame = vec_last(&stack->frames);
	size_t size = runs->count * sizeof(u32);
	struct page_call call = { frame->start - frame->waited_before, frame_time(frame),
				  .depth = stack->frames.count - 1 };

	call.thread = intern(&page->threads, &page->thread_list, stack->thread->tid, stack->thread);
	call.function = intern(&page->functions, &page->function_list, (uintptr_t)frame->function,
			       frame->function);
	call.runs = intern(
		&page->sets, &page->set_list, hash_bytes(1, runs->items, size),
		(struct run_numbers){ size ? arena_copy(&page->arena, runs->items, size) : NULL,
				      runs->count, 0 });
	vec_push(&page->calls, call);
	if (page->calls.count == 2 * CALL_LIMIT)
		keep_longest(page);
}

static void on_leave(void *context, struct frame_stack *stack)
{
	struct page *page = context;
	struct drawn_call *call = vec_last(&stack->frames)->data;

	if (frame_time(vec_last(&stack->frames)) >= page->shortest)
		keep_call(page, stack, &call->runs);
	vec_free(&call->runs);
	free(call);
}

static void on_note(void *context, const struct path_event *note)
{
	struct page *page = context;

	if (note->kind == PATH_START || note->kind == PATH_EXEC)
		*map_put_number(&page->names, note->thread->tid) =
			arena_strdup(&page->arena, basename(note->text));
}

static void separate(struct text *out)
{
	if (!strchr("[{", out->bytes[out->length - 1]))
		text_add_char(out, ',');
}

static void add_threads(struct page *page, struct text *out)
{
	text_add_string(out, ",\n\"threads\":[");
	vec_for_each(thread, &page->thread_list) {
		separate(out);
		text_printf(out, "[%u,%u,", (*thread)->pid, (*thread)->tid);
		json_add_script_string(out, map_get_number(&page->names, (*thread)->tid) ?: "");
		text_add_char(out, ']');
	}
	text_add_string(out, "],\n\"functions\":[");
	vec_for_each(function, &page->function_list) {
		separate(out);
		text_add_char(out, '[');
		json_add_script_string(out, (*function)->name);
		text_add_char(out, ',');
		json_add_script_string(out, (*function)->object ? (*function)->object->name : "?");
		text_add_char(out, ']');
	}
	text_add_char(out, ']');
}

/* Only the sets that a kept call has. Each is pairs of a file and a line. */
static void add_calls(struct page *page, struct text *out)
{
	AUTO_FREE bool *is_used = xcalloc(page->set_list.count + 1, sizeof(bool));
	u64 first = page->calls.count ? page->calls.items[0].start : 0;

	text_add_string(out, ",\n\"calls\":[");
	vec_for_each(call, &page->calls) {
		separate(out);
		text_printf(out, "%u,%u,%u,%" PRIu64 ",%" PRIu64 ",%u", call->thread, call->depth,
			    call->function, call->start - first, call->length, call->runs);
		is_used[call->runs] = true;
	}
	text_add_string(out, "],\n\"sets\":[");
	vec_for_each(set, &page->set_list) {
		separate(out);
		text_add_char(out, '[');
		for (size_t i = 0, count; is_used[set - page->set_list.items] && i < set->count;
		     i++) {
			const u32 *numbers = lines_of_run(&page->lines, set->items[i], &count);

			for (size_t j = 0; j < count; j++) {
				const struct ran_line *line = &page->lines.lines.items[numbers[j]];

				separate(out);
				text_printf(out, "%u,%d", line->file->number, line->line);
			}
		}
		text_add_char(out, ']');
	}
	text_add_char(out, ']');
}

static int by_place(const void *a, const void *b)
{
	const struct ran_line *left = a, *right = b;

	return compare_u64(left->file->number, right->file->number) ?:
		       compare_u64(left->line, right->line);
}

/* The page has only the text near the lines that ran. */
static void add_files(struct page *page, struct text *out)
{
	const struct ran_line *line = page->lines.lines.items,
			      *end = line + page->lines.lines.count;

	vec_sort(&page->lines.lines, by_place);
	text_add_string(out, ",\n\"files\":[");
	vec_for_each(file, &page->lines.files) {
		separate(out);
		text_add_string(out, "\n[");
		json_add_script_string(out, (*file)->path);
		text_add_string(out, ",{");
		for (int done = 0; line < end && line->file == *file; line++) {
			struct ran_line near = { *file,
						 done && line->line - done <= GAP_LINES ?
							 done + 1 :
							 MAX(line->line - CONTEXT_LINES, 1) };

			for (; near.line <= line->line + CONTEXT_LINES && lines_have_text(&near);
			     done = near.line++) {
				AUTO_FREE char *text = lines_text(&near);

				separate(out);
				text_printf(out, "\"%d\":", near.line);
				json_add_script_string(out, text);
			}
		}
		text_add_string(out, "}]");
	}
	text_add_char(out, ']');
}

static int earliest_first(const void *a, const void *b)
{
	const struct page_call *left = a, *right = b;

	return compare_u64(left->start, right->start) ?: longest_first(a, b);
}

void page_print(struct path_view *view)
{
	static const struct frame_observer observer = { on_enter, on_leave, on_note, on_run };
	static const char marker[] = "TIMELINE_DATA";
	const char *place = strstr(timeline_page, marker);
	struct page page = { view, .lines.code = view->code };
	struct text *out = &view->out;

	frames_walk(view, &observer, &page);
	keep_longest(&page);
	vec_sort(&page.calls, earliest_first);

	text_add(out, timeline_page, place - timeline_page);
	text_add_string(out, "{\"title\":");
	json_add_script_string(out, basename(view->recording->name));
	text_printf(out, ",\"count\":%" PRIu64 ",\"waited\":%" PRIu64, page.call_count,
		    view->waited);
	add_threads(&page, out);
	add_calls(&page, out);
	add_files(&page, out);
	text_printf(out, "}%s", place + strlen(marker));
	view_flush(view);

	lines_free(&page.lines);
	vec_free(&page.calls);
	vec_free(&page.last_runner);
	vec_free(&page.thread_list);
	vec_free(&page.function_list);
	vec_free(&page.set_list);
	map_free(&page.threads);
	map_free(&page.functions);
	map_free(&page.sets);
	map_free(&page.names);
	arena_free(&page.arena);
}
