/* Takes records of output (abi/format.h) from a process's ring, and passes on only sound ones. */
#include "output/record.h"
#include "run/inside/inside.h"
#include "runtime/string.h"

/* The words of a batch that are yet to be checked. */
struct unchecked {
	u64 *at, *end;
};

static bool skip_words(struct unchecked *words, u64 count)
{
	if (count > (u64)(words->end - words->at))
		return false;
	words->at += count;
	return true;
}

static bool check_string(struct unchecked *words)
{
	struct string *string = (struct string *)words->at;

	if (!skip_words(words, 1) ||
	    string->length > MAX(SETTING(string_size), FORMAT_MEMORY_LIMIT) ||
	    !skip_words(words, RECORD_STRING_SIZE(string->length) / sizeof(u64) - 1))
		return false;
	string->text[string->length] = '\0';
	return true;
}

static bool check_values(const struct record_format *record, struct unchecked *words)
{
	if (!skip_words(words, record->number_count))
		return false;
	vec_for_each(piece, &record->format.pieces)
		if (format_takes_bytes(piece) && !check_string(words))
			return false;
	return true;
}

/* As rt_report_failure() does. Returns whether the session outlives the error, and so shows it. */
static bool count_error(struct inside_process *process, u64 position, const char *message)
{
	struct session *session = process->inside->session;
	struct control *control = session->control;
	u64 earlier = __sync_fetch_and_add(&control->errors, 1);

	if (earlier == SETTING(max_errors)) {
		store_string(control->fatal_message, message, strlen(message),
			     STRING_HOLDS_STACK | STRING_COUNTED);
		control->fatal_position = position;
		rt_exit();
	}
	return earlier < SETTING(max_errors);
}

/* Passes one record, and clears *@is_shown if it is to be left out. */
static bool check_record(struct inside_process *process, struct unchecked *words, bool *is_shown)
{
	const struct program *program = process->inside->session->program;
	const u64 *record = words->at++;

	if (*record != FORMAT_OF_ERRORS)
		return *record < program->formats.count &&
		       process->inside->allowed_formats[*record] &&
		       check_values(&program->formats.items[*record], words);
	if (!skip_words(words, 1) || !check_string(words) || !record[1] ||
	    record[1] >= program->image.positions.count)
		return false;
	*is_shown = count_error(process, record[1], ((const struct string *)(record + 2))->text);
	return true;
}

static bool take_batch(struct inside_process *process, u64 *records, u64 size, u64 time)
{
	struct unchecked words = { records, records + size / sizeof(u64) };
	u64 *kept = records;

	while (words.at < words.end) {
		u64 *start = words.at;
		bool is_shown = true;

		if (!check_record(process, &words, &is_shown))
			return false;
		if (is_shown && kept != start)
			memmove(kept, start, (words.at - start) * sizeof(u64));
		kept += is_shown ? words.at - start : 0;
	}
	order_add(process->inside->session, time, records, (kept - records) * sizeof(u64));
	return true;
}

static void read_ring(struct inside_process *process, void *to, u64 size)
{
	const struct agent_constants *model = &process->inside->model;
	const char *ring = (const char *)process->memory + model->ring;
	u64 start = process->ring_tail % model->runtime.settings.ring_size;
	u64 first = MIN(size, model->runtime.settings.ring_size - start);

	memcpy(to, ring + start, first);
	memcpy((char *)to + first, ring, size - first);
	process->ring_tail += size;
}

static bool take_batches(struct inside_process *process, u64 head)
{
	u64 records[OUTPUT_SIZE_LIMIT / sizeof(u64)], now = monotonic_ns();
	struct agent_batch batch;

	if (head - process->ring_tail > SETTING(ring_size))
		return false;
	while (process->ring_tail != head) {
		if (head - process->ring_tail < sizeof(batch))
			return false;
		read_ring(process, &batch, sizeof(batch));
		if (batch.size > MIN(head - process->ring_tail, sizeof(records)) ||
		    batch.size % sizeof(u64))
			return false;
		read_ring(process, records, batch.size);
		process->last_time = MAX(process->last_time, MIN(batch.time, now));
		if (!take_batch(process, records, batch.size, process->last_time))
			return false;
	}
	return true;
}

void records_collect(struct inside_process *process)
{
	u64 head = __atomic_load_n(&process->memory->ring_head, __ATOMIC_ACQUIRE);

	if (process->is_wild || head == process->ring_tail)
		return;
	if (take_batches(process, head))
		__atomic_store_n(&process->memory->ring_tail, process->ring_tail, __ATOMIC_RELEASE);
	else
		process_disown(process);
}
