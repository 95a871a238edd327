/*
 * Prints a recording line by line. All of a line but its time and thread depends only on the edge
 * or the instruction, so that part is made once and then copied.
 */
#include <stdio.h>

#include "path/view/tail.h"
#include "path/view/words.h"

#define NS_PER_SECOND 1000000000

struct phrase {
	const char *text;
	size_t length; /* 0 if the filter hides it */
};

struct shown_instruction {
	struct phrase phrase;
	u8 length;			/* 0 if it cannot be decoded */
	struct shown_instruction *next; /* once it has been needed */
};

struct show {
	struct path_view view;
	struct arena arena;
	struct text scratch;
	struct phrase *edges, *threads; /* by number */
	struct map *instructions;	/* for each region, by address */

	u64 second;
	struct phrase before_fraction;
	char seconds[32];
};

static struct phrase keep_scratch(struct show *show)
{
	struct text *text = &show->scratch;
	struct phrase phrase = { arena_strndup(&show->arena, text_string(text), text->length),
				 text->length };

	text_truncate(text, 0);
	return phrase;
}

static const struct phrase *thread_phrase(struct show *show, const struct path_event *event)
{
	struct phrase *phrase = &show->threads[event->stream];

	if (phrase->text)
		return phrase;
	text_printf(&show->scratch,
		    show->view.options->json ? ",\"pid\":%u,\"tid\":%u," : " %u/%u ",
		    event->thread->pid, event->thread->tid);
	*phrase = keep_scratch(show);
	return phrase;
}

static char *put_nine_digits(char *at, u32 number)
{
	for (int i = 8; i >= 0; i--, number /= 10)
		at[i] = '0' + number % 10;
	return at + 9;
}

static void print_line(struct show *show, const struct path_event *event, const struct phrase *rest)
{
	if (!rest->length)
		return;
	if (event->time / NS_PER_SECOND != show->second) {
		show->second = event->time / NS_PER_SECOND;
		show->before_fraction.length =
			sprintf(show->seconds, "%s%" PRIu64 ".",
				show->view.options->json ? "{\"time\":" : "", show->second);
	}

	const struct phrase *time = &show->before_fraction, *thread = thread_phrase(show, event);
	char *at = text_extend(&show->view.out, time->length + 9 + thread->length + rest->length);

	at = mempcpy(at, time->text, time->length);
	at = put_nine_digits(at, event->time % NS_PER_SECOND);
	at = mempcpy(at, thread->text, thread->length);
	memcpy(at, rest->text, rest->length);
	view_flush_if_full(&show->view);
}

static void print_note(struct show *show, const struct path_event *note)
{
	AUTO_TEXT struct text line = {};

	words_add_note(&line, &show->view, note);
	if (!show->view.options->json)
		text_add_string(&show->view.out, "# ");
	print_line(show, note, &(struct phrase){ line.bytes, line.length });
}

static const struct phrase *edge_phrase(struct show *show, const struct path_event *event)
{
	struct phrase *phrase = &show->edges[event->edge];

	if (!phrase->text) {
		if (view_shows_edge(&show->view, event))
			words_add_edge(&show->scratch, &show->view,
				       &show->view.recording->edges.items[event->edge]);
		*phrase = keep_scratch(show);
	}
	return phrase;
}

static struct shown_instruction *instruction_at(struct show *show, struct path_place place)
{
	struct map *known = &show->instructions[place.region];
	struct shown_instruction *shown = map_get_number(known, place.address);
	struct instruction instruction;

	if (shown)
		return shown;
	known->arena = &show->arena;
	shown = arena_new(&show->arena, struct shown_instruction);
	*map_put_number(known, place.address) = shown;
	if (code_decode(show->view.code, place, &instruction))
		shown->length = instruction.length;
	if (shown->length && code_selects(show->view.code, place)) {
		if (show->view.options->not_taken && instruction.kind == INSTRUCTION_CONDITIONAL)
			words_add_not_taken(&show->scratch, &show->view, place);
		else if (show->view.options->instructions)
			words_add_instruction(&show->scratch, &show->view, place);
	}
	shown->phrase = keep_scratch(show);
	return shown;
}

/* The instructions that led up to an event. Any conditional branch among them was not taken. */
static void print_run(struct show *show, const struct path_event *event)
{
	struct path_place place = event->since;
	struct shown_instruction *shown = NULL, **link = &shown;

	while (place.address < event->from.address) {
		shown = *link = *link ?: instruction_at(show, place);
		if (!shown->length || shown->length > event->from.address - place.address) {
			struct path_event gap = *event;

			gap.kind = PATH_GAP;
			gap.value = PATH_GAP_SITE;
			gap.text = "these instructions cannot be decoded";
			gap.from = place;
			gap.to = event->from;
			if (code_selects(show->view.code, place))
				print_note(show, &gap);
			return;
		}
		print_line(show, event, &shown->phrase);
		place.address += shown->length;
		link = &shown->next;
	}
}

/* Under a filter, a thread's own events stay, but not the routine gaps in hidden code. */
static bool shows_note(struct show *show, const struct path_event *note)
{
	return note->kind != PATH_GAP || note->value == PATH_GAP_LOST ||
	       code_selects(show->view.code, note->from);
}

/* It leaves out all up to and with the first @excess branches. */
static void print_events(struct show *show, u64 excess)
{
	bool with_instructions = show->view.options->instructions || show->view.options->not_taken;

	for (const struct path_event *event; (event = view_next(&show->view));) {
		if (excess) {
			excess -= event->edge && edge_phrase(show, event)->length;
			continue;
		}
		if (with_instructions && event->since.region)
			print_run(show, event);
		if (event->edge)
			print_line(show, event, edge_phrase(show, event));
		else if (shows_note(show, event))
			print_note(show, event);
	}
}

static void print_tails(struct show *show)
{
	struct cursor_selection *selection = &show->view.selection;
	AUTO_VEC struct tails tails = tails_find(&show->view, show->view.options->tail);

	vec_for_each(tail, &tails) {
		selection->tids = &tail->tid;
		selection->tid_count = 1;
		selection->from_time = tail->from_time;
		view_rewind(&show->view);
		print_events(show, tail->excess);
	}
}

static void print_recording(struct show *show)
{
	const struct recording *recording = show->view.recording;

	show->edges = arena_array(&show->arena, struct phrase, recording->edges.count);
	show->threads = arena_array(&show->arena, struct phrase, recording->streams.count);
	show->instructions = arena_array(&show->arena, struct map, recording->regions.count);
	show->second = UINT64_MAX;
	show->before_fraction.text = show->seconds;
	if (show->view.options->tail)
		print_tails(show);
	else
		print_events(show, 0);
	view_flush(&show->view);
}

int view_show(const struct view_options *options)
{
	struct show show = {};

	if (view_start(&show.view, options, true) && view_open(&show.view, options->files.items[0]))
		print_recording(&show);
	text_free(&show.scratch);
	arena_free(&show.arena);
	return view_finish(&show.view);
}
