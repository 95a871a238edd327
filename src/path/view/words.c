#include "path/view/words.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/json.h"

static const struct {
	const char *name;
	const char *mnemonic; /* for when the instruction itself is not known */
} kinds[PATH_TIME] = {
	[PATH_JUMP] = { "jump", "jmp ?" },
	[PATH_CONDITIONAL] = { "conditional", "jcc ?" },
	[PATH_CALL] = { "call", "call ?" },
	[PATH_INDIRECT_JUMP] = { "indirect-jump", "jmp *?" },
	[PATH_INDIRECT_CALL] = { "indirect-call", "call *?" },
	[PATH_RETURN] = { "return", "ret" },
	[PATH_SYSCALL] = { "syscall", "syscall" },
	[PATH_FALL] = { "instruction", "?" },
	[PATH_ENTER] = { "call", "call ?" },
	[PATH_LEAVE] = { "return", "ret" },
	[PATH_START] = { "start", NULL },
	[PATH_END] = { "end", NULL },
	[PATH_DETACH] = { "detach", NULL },
	[PATH_SIGNAL] = { "signal", NULL },
	[PATH_MOVE] = { "move", NULL },
	[PATH_EXEC] = { "exec", NULL },
	[PATH_GAP] = { "gap", NULL },
};

/* One end of an event. Of a PATH_LEAVE's origin, only the function is known. */
struct end {
	struct path_place place;
	struct code_name name;
	bool is_exact;
	struct symbol_line line;
};

static struct end end_at(const struct path_view *view, struct path_place place, bool is_exact)
{
	struct end end = {
		place, code_name(view->code, place), is_exact && path_place_is_known(place), {}
	};

	if (view->options->lines && end.is_exact)
		end.line = code_line(view->code, place);
	return end;
}

static void add_end(struct text *line, const struct end *end)
{
	const struct code_object *object = end->name.object;

	text_printf(line, "%s ", object ? object->name : "?");
	if (end->is_exact)
		text_printf(line, "0x%" PRIx64 " ", end->place.address);
	else
		text_add_string(line, "? ");

	if (end->name.function && !end->is_exact)
		text_printf(line, "<%s+?>", end->name.function->name);
	else if (end->name.function)
		text_printf(line, "<%s+0x%" PRIx64 ">", end->name.function->name, end->name.offset);
	else if (object && object->recorded->object.kind == PATH_OBJECT_FILE)
		text_printf(line, "<%s+0x%" PRIx64 ">", object->name, end->name.offset);
	else
		text_add_string(line, "<?>");
}

static void add_source(struct text *line, const char *before, const struct end *end)
{
	if (end->line.file)
		text_printf(line, "%s%s:%d", before, end->line.file, end->line.line);
	else
		text_printf(line, "%s?", before);
}

/* Addresses are strings, since many readers of JSON keep only 53 bits of a number. */
static void add_json_end(struct text *line, const char *key, const struct end *end)
{
	text_printf(line, ",\"%s\":", key);
	if (!path_place_is_known(end->place)) {
		text_add_string(line, "null");
		return;
	}
	text_add_string(line, "{\"object\":");
	json_add_string(line, end->name.object ? end->name.object->recorded->object.path : NULL);
	json_add_member(line, "function", end->name.function ? end->name.function->name : NULL);
	if (end->is_exact)
		text_printf(line, ",\"address\":\"0x%" PRIx64 "\",\"offset\":%" PRIu64,
			    end->place.address, end->name.offset);
	if (end->line.file) {
		json_add_member(line, "file", end->line.file);
		text_printf(line, ",\"line\":%d", end->line.line);
	}
	text_add_char(line, '}');
}

/* @to is NULL for an instruction that does not branch, or did not. */
static void add_step(struct text *line, const struct path_view *view, enum path_kind kind,
		     const struct end *from, const struct end *to)
{
	int machine = view->recording->machine;
	bool is_not_taken = kind == PATH_CONDITIONAL && !to;
	char text[INSTRUCTION_TEXT_SIZE];
	size_t size;
	const u8 *bytes = from->is_exact ? code_bytes(view->code, from->place, &size) : NULL;

	if (bytes && decode_supported(machine))
		decode_text(machine, bytes, size, from->place.address, text);
	else
		strcpy(text, kind == PATH_ENTER && from->is_exact ? "call" : kinds[kind].mnemonic);

	if (view->options->json) {
		text_printf(line, "\"kind\":\"%s\",\"instruction\":",
			    is_not_taken ? "not-taken" : kinds[kind].name);
		json_add_string(line, bytes ? text : NULL);
		add_json_end(line, "from", from);
		if (to)
			add_json_end(line, "to", to);
		text_add_string(line, "}\n");
		return;
	}
	add_end(line, from);
	text_printf(line, " %s%s", text, is_not_taken ? " (not taken)" : "");
	if (to) {
		text_add_string(line, " -> ");
		add_end(line, to);
	}
	if (view->options->lines)
		add_source(line, " at ", from);
	if (view->options->lines && to)
		add_source(line, " -> ", to);
	text_add_char(line, '\n');
}

void words_add_edge(struct text *line, const struct path_view *view, const struct path_edge *edge)
{
	struct end from = end_at(view, edge->from, edge->kind != PATH_LEAVE);
	struct end to = end_at(view, edge->to, true);

	add_step(line, view, edge->kind, &from, &to);
}

void words_add_instruction(struct text *line, const struct path_view *view, struct path_place place)
{
	struct end at = end_at(view, place, true);

	add_step(line, view, PATH_FALL, &at, NULL);
}

void words_add_not_taken(struct text *line, const struct path_view *view, struct path_place place)
{
	struct end at = end_at(view, place, true);

	add_step(line, view, PATH_CONDITIONAL, &at, NULL);
}

static void add_signal(struct text *text, u64 number)
{
	const char *name = number < NSIG ? sigabbrev_np(number) : NULL;

	if (name)
		text_printf(text, "SIG%s", name);
	else
		text_printf(text, "%" PRIu64, number);
}

static const char *move_reason(u64 move)
{
	static const char *const reasons[] = {
		[PATH_MOVE_OTHER] = "moved by the kernel",
		[PATH_MOVE_HANDLER] = "signal handler",
		[PATH_MOVE_SIGRETURN] = "return from a signal handler",
		[PATH_MOVE_RESTART] = "system call restarted",
		[PATH_MOVE_RSEQ_ABORT] = "restartable sequence aborted",
		[PATH_MOVE_KERNEL] = "entry to the kernel",
	};

	return reasons[move < ARRAY_SIZE(reasons) ? move : PATH_MOVE_OTHER];
}

void words_add_summary(struct text *text, const struct path_event *note)
{
	int status = note->value;

	switch (note->kind) {
	case PATH_START:
		text_add_string(text, "start of ");
		symbol_add_escaped(text, note->text[0] ? note->text : "a thread");
		if (note->value)
			text_printf(text, ", made by %" PRIu64, note->value);
		break;
	case PATH_END:
		text_add_string(text,
				WIFSIGNALED(status) ? "killed by signal " : "exit with status ");
		if (WIFSIGNALED(status))
			add_signal(text, WTERMSIG(status));
		else
			text_printf(text, "%d", WEXITSTATUS(status));
		break;
	case PATH_DETACH:
		text_add_string(text, "end of the recording");
		break;
	case PATH_SIGNAL:
		text_add_string(text, "signal ");
		add_signal(text, note->value);
		break;
	case PATH_MOVE:
		text_add_string(text, move_reason(note->value));
		break;
	case PATH_EXEC:
	case PATH_GAP:
		text_add_string(text, note->kind == PATH_EXEC ? "exec " : "gap: ");
		symbol_add_escaped(text, note->text);
		break;
	default:
		text_printf(text, "an event of kind %d, which needs a later spile", note->kind);
	}
}

void words_add_note(struct text *line, const struct path_view *view, const struct path_event *note)
{
	struct end from = end_at(view, note->from, true), to = end_at(view, note->to, true);
	AUTO_TEXT struct text summary = {};

	words_add_summary(&summary, note);
	if (view->options->json) {
		text_printf(line, "\"kind\":\"%s\",\"value\":%" PRIu64 ",\"text\":",
			    kinds[note->kind].name ?: "unknown", note->value);
		json_add_string(line, text_string(&summary));
		add_json_end(line, "from", &from);
		add_json_end(line, "to", &to);
		text_add_string(line, "}\n");
		return;
	}
	text_add_string(line, text_string(&summary));
	if (from.is_exact) {
		text_add_string(line, "; at ");
		add_end(line, &from);
	}
	if (to.is_exact && !path_place_equal(to.place, from.place)) {
		text_add_string(line, "; goes on at ");
		add_end(line, &to);
	}
	text_add_char(line, '\n');
}

void words_add_duration(struct text *out, u64 nanoseconds)
{
	static const char *const units[] = { "us", "ms", "s" };
	double amount = nanoseconds / 1e3;
	size_t unit = 0;

	for (; amount >= 1e3 && unit + 1 < ARRAY_SIZE(units); unit++)
		amount /= 1e3;
	text_printf(out, " %8.3f %-2s", amount, units[unit]);
}
