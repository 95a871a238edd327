/*
 * Runs regular expressions as a Pike machine: all threads move through the subject together, and no
 * instruction runs twice at one position. So time is at most pattern times subject, and memory does
 * not depend on the subject at all.
 *
 * Threads stay in order of priority, which puts those that started earliest first. The match is the
 * leftmost and then the longest, as POSIX says; among equals, the thread that comes first wins.
 */
#include "abi/regex.h"

#include "runtime/string.h"

_Static_assert((int)REGEX_ROUND_LIMIT <= (int)REPEAT_LIMIT, "a match is one repeat()");
_Static_assert(REGEX_INSTRUCTION_LIMIT * sizeof(u16) <= HEAP_ZEROS, "one clear_bytes() suffices");

typedef u64 __attribute__((may_alias)) thread_word;

INLINE const struct regex_program *program_of(const struct regex_machine *machine)
{
	return heap_at(machine->program);
}

INLINE u16 *bound_of(ref thread, u64 index)
{
	return (u16 *)heap_bytes(thread + offsetof(struct regex_thread, bounds) +
				 index * sizeof(u16));
}

INLINE u16 *running_bound(ref work, u64 index)
{
	return bound_of(work + offsetof(struct regex_machine, thread), index);
}

/* At the end this is the terminator, which no instruction consumes. */
INLINE u8 next_byte(const struct regex_machine *machine)
{
	return *heap_bytes(machine->subject + sizeof(struct string) + machine->position);
}

INLINE bool set_has(ref set, u8 byte)
{
	return (u8)*heap_bytes(set + byte / 8) >> byte % 8 & 1;
}

INLINE void copy_thread(const struct regex_machine *machine, void *to, const void *from)
{
	if (machine->thread_size == sizeof(u64))
		*(thread_word *)to = *(const thread_word *)from;
	else
		copy_bytes(to, from, machine->thread_size);
}

INLINE void push_choice(struct regex_machine *machine, u16 bound, u16 value)
{
	struct regex_choice *choice = (struct regex_choice *)heap_bytes(machine->stack_top);

	choice->bound = bound;
	choice->value = value;
	machine->stack_top += sizeof(*choice);
}

INLINE void pop_choice(struct regex_machine *machine, ref work)
{
	machine->stack_top -= sizeof(struct regex_choice);

	const struct regex_choice *choice = (struct regex_choice *)heap_bytes(machine->stack_top);

	if (choice->bound) {
		*running_bound(work, choice->bound) = choice->value;
	} else {
		machine->thread.next = choice->value;
		machine->running = true;
	}
}

INLINE void resume_thread(struct regex_machine *machine)
{
	copy_thread(machine, &machine->thread, heap_at(machine->list_at));
	machine->list_at += machine->thread_size;
	machine->running =
		!machine->match_start || machine->thread.bounds[0] <= machine->match_start;
}

/* Starts a thread at this position, unless it could not win. */
INLINE bool seed_thread(struct regex_machine *machine)
{
	u8 byte = next_byte(machine);

	if (machine->seeded || machine->match_start)
		return false;
	machine->seeded = true;
	if (machine->position && byte &&
	    !set_has(machine->program + offsetof(struct regex_program, first), byte))
		return false;
	copy_thread(machine, &machine->thread, heap_at(0));
	machine->thread.bounds[0] = machine->position + 1;
	machine->running = true;
	return true;
}

INLINE long advance(struct regex_machine *machine)
{
	ref later = machine->later;
	bool idle = machine->later_end == later;

	if (machine->position >= machine->length || (idle && machine->match_start))
		return REPEAT_STOP;
	machine->position =
		idle && program_of(machine)->anchored ? machine->length : machine->position + 1;
	machine->seeded = false;
	machine->list_end = machine->later_end;
	machine->later = machine->later_end = machine->list;
	machine->list = machine->list_at = later;
	return REPEAT_CONTINUE;
}

/* Ends the running thread's turn. It goes on at the next position if it has @consumed a byte. */
INLINE void suspend_thread(struct regex_machine *machine, bool consumed)
{
	machine->running = false;
	if (consumed) {
		copy_thread(machine, heap_at(machine->later_end), &machine->thread);
		machine->later_end += machine->thread_size;
	}
}

/*
 * A later match is always better: no thread that started after the last match is resumed, and only
 * one thread gets here at each position.
 */
INLINE long record_match(struct regex_machine *machine)
{
	struct regex_state *state = heap_at(machine->state);

	machine->running = false;
	machine->match_start = machine->thread.bounds[0];
	if (!machine->state)
		return REPEAT_STOP;
	copy_thread(machine, &state->best, &machine->thread);
	state->best.bounds[1] = machine->position + 1;
	return REPEAT_CONTINUE;
}

INLINE long execute(struct regex_machine *machine, ref work)
{
	const struct regex_program *program = program_of(machine);
	u64 index = machine->thread.next++;
	u16 *visited = (u16 *)heap_bytes(work + program->visited + index * sizeof(u16));
	const struct regex_instruction *instruction = (const struct regex_instruction *)heap_bytes(
		machine->program + sizeof(*program) + index * sizeof(*instruction));
	s64 operand = instruction->operand;

	if (*visited == machine->position + 1) {
		machine->running = false;
		return REPEAT_CONTINUE;
	}
	*visited = machine->position + 1;
	switch (instruction->operation) {
	case REGEX_BYTE:
		suspend_thread(machine, next_byte(machine) == operand);
		break;
	case REGEX_SET:
		suspend_thread(machine, set_has(machine->program + program->sets +
							operand * sizeof(struct regex_set),
						next_byte(machine)));
		break;
	case REGEX_SPLIT:
		push_choice(machine, 0, index + operand);
		break;
	case REGEX_JUMP:
		machine->thread.next = index + operand;
		break;
	case REGEX_SAVE:
		if (machine->state) {
			push_choice(machine, operand, *running_bound(work, operand));
			*running_bound(work, operand) = machine->position + 1;
		}
		break;
	case REGEX_BEGIN:
		machine->running = !machine->position;
		break;
	case REGEX_END:
		machine->running = machine->position == machine->length;
		break;
	default:
		return record_match(machine);
	}
	return REPEAT_CONTINUE;
}

static long match_step(u64 round UNUSED, const u64 *work)
{
	struct regex_machine *machine = heap_at(*work);

	if (machine->running)
		return execute(machine, *work);
	if (machine->stack_top != machine->stack)
		pop_choice(machine, *work);
	else if (machine->list_at != machine->list_end)
		resume_thread(machine);
	else if (!seed_thread(machine))
		return advance(machine);
	return REPEAT_CONTINUE;
}

INLINE void start(struct regex_machine *machine, ref work)
{
	const struct regex_program *program = program_of(machine);

	machine->thread_size = REGEX_THREAD_SIZE(machine->state ? program->group_count : 1);
	machine->position = machine->running = machine->seeded = machine->match_start = 0;
	machine->length = ((const struct string *)heap_at(machine->subject))->length;
	machine->stack = machine->stack_top = work + program->stack;
	machine->list = machine->list_at = machine->list_end = work + program->lists[0];
	machine->later = machine->later_end = work + program->lists[1];
	clear_bytes(heap_at(work + program->visited), program->instruction_count * sizeof(u16));
}

ROUTINE rt_regex_match(ref program, ref subject, ref work, ref state)
{
	struct regex_machine *machine = heap_at(work);

	machine->program = program;
	machine->subject = subject;
	machine->state = state;
	start(machine, work);

	/* Patterns are sized for MAXSTRINGLEN, so only the text of a stack can take too long. */
	if (repeat(REGEX_ROUND_LIMIT, match_step, work) == REGEX_ROUND_LIMIT)
		count_loss(LOSS_STRING, 1);
	if (!machine->state)
		return machine->match_start != 0;

	struct regex_state *result = heap_at(machine->state);

	result->group_count = 0;
	if (!machine->match_start)
		return false;
	result->group_count = program_of(machine)->group_count;
	copy_bytes(result + 1, heap_at(machine->subject),
		   sizeof(struct string) + machine->length + 1);
	return true;
}

ROUTINE rt_regex_group_count(ref state)
{
	return ((const struct regex_state *)heap_at(state))->group_count;
}

ROUTINE rt_regex_group(ref to, ref state, u64 group)
{
	const struct regex_state *result = heap_at(state);
	struct string *string = heap_at(to);
	ref best = state + offsetof(struct regex_state, best);
	const struct string *subject = heap_at(state + sizeof(*result));
	u64 length = 0, flags = 0;

	if (group < result->group_count && *bound_of(best, 2 * group)) {
		u64 first = *bound_of(best, 2 * group);

		length = *bound_of(best, 2 * group + 1) - first;
		flags = flags_of_part(subject, first - 1 + length == subject->length);
		copy_bytes(string->text,
			   heap_bytes(state + sizeof(*result) + sizeof(*string) + first - 1),
			   length);
	}
	string->length = length;
	string->flags = flags;
	*heap_bytes(to + sizeof(*string) + length) = '\0';
	return 0;
}
