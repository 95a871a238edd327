#include "why/inquiry/report.h"

#include "base/json.h"

/* The occurrences of a failure that have one answer. */
struct report_entry {
	const struct failure *failure;
	const struct finding *finding; /* the latest of them */
	struct suspects suspects;      /* its own, with those that are on one line as one */
	u64 count, examined;
	u64 unattributed; /* occurrences that were not examined, and may have any of its answers */
};

static const struct {
	const char *name, *text;
} kinds[] = {
	[SUSPECT_TEST] = { "test", "this test decided it" },
	[SUSPECT_FAULT] = { "fault", "this access to memory faulted" },
	[SUSPECT_CONSTANT] = { "constant",
			       "it is made here, and no test in the function decided it" },
	[SUSPECT_COMPUTED] = { "computed", "it is computed here from another value" },
	[SUSPECT_MEMORY] = { "memory", "it is read here from memory, where this call was not seen "
				       "to put it" },
	[SUSPECT_OPAQUE] = { "opaque",
			     "it is returned by a function whose path cannot be followed" },
	[SUSPECT_UNSEEN] = { "unseen",
			     "it is returned by code that ftrace does not see, through a pointer" },
	[SUSPECT_HOOK] = { "hook",
			   "a BPF program or a kprobe on this function may have returned it" },
	[SUSPECT_TOO_COMPLEX] = { "too_complex", "there are too many paths to follow from here" },
	[SUSPECT_NO_FIXUPS] = { "no_fixups",
				"an access to memory faulted, and only debug info tells where" },
	[SUSPECT_NO_HANDLER] = { "no_handler", "the call's handler never ran: a seccomp filter or "
					       "a tracer refused it" },
};

static const char *const coverage_texts[] = {
	[COVERAGE_LATE] = "the call began before it was watched",
	[COVERAGE_OVERRUN] = "the kernel's trace buffer overran; raise --kernel-buffer",
	[COVERAGE_TOO_LONG] = "the call entered more than a million functions",
};

static bool have_one_answer(const struct finding *a, const struct finding *b)
{
	if (a->coverage != b->coverage || a->suspects.count != b->suspects.count)
		return false;
	vec_for_each(suspect, &a->suspects) {
		bool is_shared = false;

		vec_for_each(other, &b->suspects)
			is_shared |= suspects_are_same(suspect, other);
		if (!is_shared)
			return false;
	}
	return true;
}

static bool are_on_one_line(const struct why_report *report, const struct suspect *a,
			    const struct suspect *b)
{
	if (a->kind != b->kind || a->chain.count != b->chain.count || !a->chain.count)
		return false;
	for (size_t i = 0; i + 1 < a->chain.count; i++)
		if (a->chain.items[i].address != b->chain.items[i].address)
			return false;

	struct source_lines left = kernel_source_lines(report->source, *vec_last(&a->chain));
	struct source_lines right = kernel_source_lines(report->source, *vec_last(&b->chain));

	for (size_t i = 0; i < MIN(left.count, right.count); i++)
		if (left.items[i].line != right.items[i].line ||
		    !streq(left.items[i].file, right.items[i].file))
			return false;
	return left.count && left.count == right.count;
}

/* `if (a || b)` is two tests, and one answer. Its offset and its values are then left out. */
static struct suspects merge_by_line(const struct why_report *report, const struct suspects *all)
{
	struct arena *arena = &report->source->arena;
	struct suspects merged = {};

	vec_for_each(suspect, all) {
		struct suspect *same = NULL;

		vec_for_each(known, &merged)
			same = are_on_one_line(report, known, suspect) ? known : same;
		if (!same) {
			vec_push_in(arena, &merged, *suspect);
			continue;
		}
		same->snapshot = (struct snapshot){};
		same->chain.items = arena_copy(arena, same->chain.items,
					       same->chain.count * sizeof(struct waypoint));
		vec_last(&same->chain)->precision = PRECISION_LINE;
	}
	return merged;
}

/* The function that made the error, if every suspect agrees on it; or NULL. */
static const struct code_symbol *maker_of(const struct suspects *suspects)
{
	const struct code_symbol *maker = NULL;

	vec_for_each(suspect, suspects) {
		if (suspect_is_lost(suspect) ||
		    (maker && maker != vec_last(&suspect->chain)->function))
			return NULL;
		maker = vec_last(&suspect->chain)->function;
	}
	return maker;
}

/* How many calls all the suspects' chains begin with. */
static size_t shared_length(const struct suspects *suspects)
{
	const struct suspect *first = suspects->items;
	size_t length = SIZE_MAX;

	vec_for_each(suspect, suspects) {
		size_t same = 0;

		while (same + 1 < MIN(suspect->chain.count, first->chain.count) &&
		       suspect->chain.items[same].address == first->chain.items[same].address)
			same++;
		length = MIN(length, same);
	}
	return length;
}

static struct shown_variables values_of(const struct why_report *report,
					const struct suspect *suspect)
{
	if (suspect->kind != SUSPECT_TEST || !suspect->snapshot.known)
		return (struct shown_variables){};
	return kernel_source_values(report->source, vec_last(&suspect->chain)->address,
				    &suspect->snapshot);
}

/* The symbol that holds it, which may be a function's cold part. */
static const struct code_symbol *symbol_of(const struct why_report *report, struct waypoint place)
{
	return kernel_memory_symbol(report->source->memory, place.address) ?: place.function;
}

static void add_printable(struct text *text, const char *string)
{
	text_add_printable(text, string, strlen(string));
}

enum {
	FILE_COLUMN = 48
};

static void add_file(struct text *text, size_t line_start, const struct source_line *line)
{
	size_t width = text->length - line_start;

	text_add_repeated(text, ' ', width + 2 < FILE_COLUMN ? FILE_COLUMN - width : 2);
	text_printf(text, "%s:%d", line->file, line->line);
}

static void add_values(const struct shown_variables *values, const char *function, int indent,
		       struct text *text)
{
	const size_t width = 100;
	size_t line_start = 0;

	vec_for_each(value, values) {
		if (!streq(value->function, function))
			continue;
		if (line_start &&
		    text->length - line_start + strlen(value->name) + strlen(value->value) >
			    width) {
			text_add_string(text, ",\n");
			line_start = 0;
		}
		if (line_start) {
			text_add_string(text, ", ");
		} else {
			line_start = text->length;
			text_add_repeated(text, ' ', indent);
		}
		text_printf(text, "%s = %s", value->name, value->value);
	}
	text_add_string(text, line_start ? "\n" : "");
}

/* With @values, it is the place itself, and has its source text too. */
static void add_waypoint(const struct why_report *report, struct waypoint place, int indent,
			 const struct shown_variables *values, struct text *text)
{
	struct source_lines lines = kernel_source_lines(report->source, place);
	const struct code_symbol *symbol = symbol_of(report, place);
	size_t start = text->length;

	text_printf(text, "%*s%s", indent, "", symbol->name);
	if (place.precision == PRECISION_INSTRUCTION)
		text_printf(text, "+0x%" PRIx64, place.address - symbol->start);
	if (symbol->module)
		text_printf(text, " [%s]", symbol->module);
	text_add_string(text, lines.count ? "" : "\n");
	vec_for_each(line, &lines) {
		if (line != lines.items) {
			start = text->length;
			text_printf(text, "%*s  %s (inlined)", indent, "", line->function);
		}
		add_file(text, start, line);
		text_add_char(text, '\n');
		if (values && line->text) {
			text_printf(text, "%*s    | ", indent, "");
			add_printable(text, line->text);
			text_add_char(text, '\n');
		}
		if (values)
			add_values(values, line->function, indent + 6, text);
	}
}

static void add_suspect(const struct why_report *report, const struct suspect *suspect, size_t from,
			int indent, struct text *text)
{
	for (size_t i = from; i < suspect->chain.count; i++) {
		struct shown_variables values = {};
		bool is_last = i + 1 == suspect->chain.count;

		if (is_last)
			values = values_of(report, suspect);
		add_waypoint(report, suspect->chain.items[i], indent, is_last ? &values : NULL,
			     text);
	}
	text_printf(text, "%*s^ %s", indent, "", kinds[suspect->kind].text);
	if (suspect->callee)
		text_printf(text, " (%s)", suspect->callee->name);
	if (suspect->kind == SUSPECT_TEST && suspect->snapshot.is_observed)
		text_add_string(text, ", as a kprobe on it saw");
	text_add_char(text, '\n');
}

static void add_answer(const struct why_report *report, const struct report_entry *entry,
		       struct text *text)
{
	const struct finding *finding = entry->finding;
	const struct suspects *suspects = &entry->suspects;
	const struct code_symbol *maker = maker_of(suspects);
	size_t shared = shared_length(suspects);

	if (maker)
		text_printf(text, "  Made in %s", maker->name);
	if (suspects->count == 1)
		text_add_string(text, maker ? ":\n" : "  The trail was lost:\n");
	else
		text_printf(text, "%s one of %zu places:\n", maker ? ", at" : "  It comes from",
			    suspects->count);
	for (size_t i = 0; i < shared; i++)
		add_waypoint(report, suspects->items[0].chain.items[i], 4, NULL, text);
	vec_for_each(suspect, suspects) {
		if (suspects->count > 1)
			text_add_string(text,
					suspect == suspects->items ? "    either\n" : "    or\n");
		add_suspect(report, suspect, shared, suspects->count > 1 ? 6 : 4, text);
	}
	if (finding->went_another_way)
		text_add_string(text, "  When it was run again, the call failed somewhere else.\n");
	else if (suspects->count > 1 && report->how_to_narrow)
		text_printf(text, "  %s\n", report->how_to_narrow);
}

static void add_text(const struct why_report *report, const struct report_entry *entry,
		     struct text *text)
{
	const struct failure *failure = entry->failure;
	const struct finding *finding = entry->finding;

	text_printf(text, "%s(", failure->syscall);
	add_printable(text, finding->arguments);
	text_printf(text, ") = %s (%s)\n", failure->error_name, strerror(failure->error));
	if (entry->count == 1)
		text_add_string(text, "  Once");
	else
		text_printf(text, "  %" PRIu64 " times", entry->count);
	if (entry->examined < entry->count)
		text_printf(text, " (%" PRIu64 " examined)", entry->examined);
	if (entry->unattributed)
		text_printf(text, " (and %" PRIu64 " not examined)", entry->unattributed);
	text_add_string(text, ", in ");
	add_printable(text, failure->process);
	text_printf(text, " (%u)%s:\n", finding->pid, failure->is_routine ? ", and routine" : "");
	vec_for_each(frame, &failure->stack) {
		text_add_string(text, "    ");
		add_printable(text, *frame);
		text_add_char(text, '\n');
	}
	if (finding->coverage == COVERAGE_WHOLE)
		add_answer(report, entry, text);
	else
		text_printf(text, "  The trail was lost: %s.\n", coverage_texts[finding->coverage]);
	text_add_char(text, '\n');
}

static void add_json_waypoint(const struct why_report *report, struct waypoint place,
			      struct text *text)
{
	struct source_lines lines = kernel_source_lines(report->source, place);
	const struct code_symbol *symbol = symbol_of(report, place);

	if (place.precision != PRECISION_INSTRUCTION)
		text_add_string(text, "{\"offset\":null");
	else
		text_printf(text, "{\"offset\":%" PRIu64, place.address - symbol->start);
	json_add_member(text, "symbol", symbol->name);
	json_add_member(text, "module", symbol->module);
	text_add_string(text, ",\"lines\":[");
	vec_for_each(line, &lines) {
		text_printf(text, "%s{\"line\":%d", line == lines.items ? "" : ",", line->line);
		json_add_member(text, "file", line->file);
		json_add_member(text, "function", line->function);
		json_add_member(text, "text", line->text);
		text_add_char(text, '}');
	}
	text_add_string(text, "]}");
}

static void add_json_suspect(const struct why_report *report, const struct suspect *suspect,
			     struct text *text)
{
	struct shown_variables values = values_of(report, suspect);

	text_printf(text, "{\"observed\":%s", suspect->snapshot.is_observed ? "true" : "false");
	json_add_member(text, "kind", kinds[suspect->kind].name);
	json_add_member(text, "callee", suspect->callee ? suspect->callee->name : NULL);
	text_add_string(text, ",\"chain\":[");
	vec_for_each(place, &suspect->chain) {
		text_add_string(text, place == suspect->chain.items ? "" : ",");
		add_json_waypoint(report, *place, text);
	}
	text_add_string(text, "],\"variables\":[");
	vec_for_each(value, &values) {
		text_add_string(text, value == values.items ? "{\"function\":" : ",{\"function\":");
		json_add_string(text, value->function);
		json_add_member(text, "name", value->name);
		json_add_member(text, "value", value->value);
		text_add_char(text, '}');
	}
	text_add_string(text, "]}");
}

static void add_json(const struct why_report *report, const struct report_entry *entry,
		     struct text *text)
{
	const struct failure *failure = entry->failure;
	const struct finding *finding = entry->finding;
	const struct code_symbol *maker = maker_of(&entry->suspects);

	text_add_string(text, "{\"type\":\"failure\"");
	json_add_member(text, "syscall", failure->syscall);
	json_add_member(text, "arguments", finding->arguments);
	json_add_member(text, "error", failure->error_name);
	text_printf(text,
		    ",\"errno\":%d,\"count\":%" PRIu64 ",\"examined\":%" PRIu64
		    ",\"unattributed\":%" PRIu64 ",\"routine\":%s,\"pid\":%u",
		    failure->error, entry->count, entry->examined, entry->unattributed,
		    failure->is_routine ? "true" : "false", finding->pid);
	json_add_member(text, "process", failure->process);
	text_add_string(text, ",\"stack\":[");
	vec_for_each(frame, &failure->stack) {
		text_add_string(text, frame == failure->stack.items ? "" : ",");
		json_add_string(text, *frame);
	}
	text_add_char(text, ']');
	json_add_member(text, "function", maker ? maker->name : NULL);
	json_add_member(text, "unwatched", coverage_texts[finding->coverage]);
	text_add_string(text, ",\"places\":[");
	vec_for_each(suspect, &entry->suspects) {
		text_add_string(text, suspect == entry->suspects.items ? "" : ",");
		add_json_suspect(report, suspect, text);
	}
	text_add_string(text, "]}\n");
}

void why_report_add(const struct why_report *report, const struct failure *failure,
		    struct text *text)
{
	AUTO_VEC VEC(struct report_entry) entries = {};
	u64 unexamined = failure->count - failure->findings.count;

	for (size_t i = failure->findings.count; i--;) {
		const struct finding *finding = &failure->findings.items[i];
		size_t at = 0;

		while (at < entries.count && !have_one_answer(entries.items[at].finding, finding))
			at++;
		if (at == entries.count)
			vec_push(&entries,
				 (struct report_entry){ failure, finding,
							merge_by_line(report, &finding->suspects),
							.count = 0 });
		entries.items[at].count = ++entries.items[at].examined;
	}
	if (entries.count == 1)
		entries.items[0].count += unexamined;
	else if (entries.count)
		entries.items[0].unattributed = unexamined;
	vec_for_each(entry, &entries)
		(report->is_json ? add_json : add_text)(report, entry, text);
}
