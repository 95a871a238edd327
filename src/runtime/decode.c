/* Runs decoders (abi/decoder.h), one step in each round of a single loop. */
#include "abi/decoder.h"
#include "runtime/string.h"

enum {
	STEP_LIMIT = 1 << 16,
	CUT_MARK_ROOM = sizeof("\\000\"...")
};

struct call {
	u64 input;
	u32 back;  /* the step to return to */
	u16 mark;  /* the length of the string at the call */
	u16 index; /* of the next byte or element */
};

/* In the frame's scratch. */
struct decoder_state {
	ref string;
	u64 value;
	u64 count; /* of bytes to add, or the weight of the next digit */
	u64 word;  /* the aligned word around the next byte */
	u32 at, depth;
	struct call calls[DECODE_DEPTH];
};

_Static_assert(sizeof(struct decoder_state) <= sizeof(((struct frame *)0)->scratch), "too large");

INLINE struct decoder_state *machine_of(ref frame)
{
	return (struct decoder_state *)((struct frame *)heap_at(frame))->scratch;
}

INLINE struct call *call_of(ref frame, u64 depth)
{
	return heap_at(frame + offsetof(struct frame, scratch) +
		       offsetof(struct decoder_state, calls) + depth * sizeof(struct call));
}

INLINE u64 least(u64 a, u64 b)
{
	return a < b ? a : b;
}

INLINE u64 digit_of(u64 value)
{
	return '0' + value + (value + 6) / 16 * ('a' - '9' - 1);
}

/* Replaces what follows @mark in a string with an address. */
ROUTINE rt_decode_address(ref string, u64 mark, u64 address)
{
	((struct string *)heap_at(string))->length = mark;
	rt_string_append_byte(string, '0');
	rt_string_append_byte(string, 'x');
	for (int shift = 60; shift >= 0; shift -= 4) {
		u64 rest = address >> shift, is_shown = (rest | -rest) >> 63 | !shift;

		rt_string_append_byte(string, digit_of(rest & 15) * is_shown);
	}
	return 0;
}

ROUTINE rt_decode_escape(ref string, u64 byte)
{
	/* The letters of \a to \r, lowest first. */
	const u64 letters = 0x7266766e746261;

	byte = (u8)byte;
	if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\')
		return rt_string_append_byte(string, byte);
	rt_string_append_byte(string, '\\');
	if (byte == '"' || byte == '\\')
		return rt_string_append_byte(string, byte);
	if (!byte)
		return rt_string_append_byte(string, '0');
	if (byte >= '\a' && byte <= '\r')
		return rt_string_append_byte(string, letters >> (byte - '\a') * 8);
	rt_string_append_byte(string, '0' + (byte >> 6));
	rt_string_append_byte(string, '0' + (byte >> 3 & 7));
	return rt_string_append_byte(string, '0' + (byte & 7));
}

/* Reads @size bytes into machine->word, and tells whether it failed. */
ROUTINE rt_decode_read(ref frame, u64 in_kernel, u64 address, u64 size)
{
	struct decoder_state *machine = machine_of(frame);

	machine->word = 0;
	OPAQUE(size);
	if (size > sizeof(u64))
		return true;
	if (in_kernel)
		return bpf_probe_read_kernel(&machine->word, size, (const void *)address) != 0;
	return bpf_probe_read_user(&machine->word, size, (const void *)address) != 0;
}

/* This is not part of the routine above, since the verifier allows calls no deeper. */
INLINE bool fails_to_read(ref frame, bool in_kernel, u64 address, u64 size)
{
	ref word = frame + offsetof(struct frame, scratch) + offsetof(struct decoder_state, word);

	return rt_decode_read(frame, in_kernel, address, size) &&
	       (in_kernel || rt_read_cached(word, address, size));
}

enum step_result {
	GO_ON,
	STAY,
	JUMP,
	RETURN,
	FAULT
};

INLINE enum step_result load(ref frame, const struct decode_step *step, const struct call *call)
{
	struct decoder_state *machine = machine_of(frame);
	u64 bits = call->input + step->number;

	if (step->opcode == DECODE_INDEX) {
		bits = call->index;
	} else if (step->opcode == DECODE_FIELD) {
		if (fails_to_read(frame, false, bits + call->index * step->mask,
				  (step->shift + step->width + 7) / 8))
			return FAULT;
		bits = machine->word;
	} else if (step->opcode != DECODE_INPUT) {
		if (fails_to_read(frame, true, machine->calls[0].input + step->number, sizeof(u64)))
			return FAULT;
		bits = machine->word;
	}
	if (step->opcode == DECODE_JOIN)
		bits = bits << 32 | (u32)machine->value;

	u64 spare = (64 - step->width) & 63;

	bits <<= (spare - step->shift) & 63;
	machine->value = step->is_signed ? (u64)((s64)bits >> spare) : bits >> spare;
	return GO_ON;
}

INLINE enum step_result act(ref frame, const struct decode_step *step, const struct call *call)
{
	struct decoder_state *machine = machine_of(frame);

	if ((machine->value & step->mask) != step->number)
		return GO_ON;
	if (step->opcode == DECODE_RETURN)
		return RETURN;
	if (step->opcode == DECODE_CALL)
		*call_of(frame, ++machine->depth) = (struct call){
			.input = machine->value,
			.back = machine->at + sizeof(*step),
			.mark = length_of(machine->string),
		};
	if (step->opcode == DECODE_CALL || step->opcode == DECODE_JUMP)
		return JUMP;
	if (step->opcode == DECODE_FLAG) {
		machine->value &= ~step->mask;
		if (length_of(machine->string) > call->mark)
			rt_string_append_byte(machine->string, '|');
	}
	rt_string_append(machine->string, step->target);
	return step->opcode == DECODE_NAME ? RETURN : GO_ON;
}

/* An aligned word is all on one page, so reading it faults only if its bytes are wanted. */
INLINE enum step_result add_byte(ref frame, const struct decode_step *step, struct call *call)
{
	struct decoder_state *machine = machine_of(frame);
	u64 address = call->input + call->index, skip = address % sizeof(u64);

	if (call->index >= machine->count)
		return GO_ON;
	if ((!call->index || !skip) &&
	    fails_to_read(frame, step->number & BYTES_IN_KERNEL, address - skip, sizeof(u64)))
		return FAULT;

	u8 byte = machine->word >> skip * 8;

	if (!byte && step->number & BYTES_END_AT_NUL)
		return GO_ON;
	if (length_of(machine->string) + CUT_MARK_ROOM > SETTING(string_limit)) {
		rt_string_cut(machine->string);
		return JUMP;
	}
	rt_decode_escape(machine->string, byte);
	call->index++;
	return STAY;
}

INLINE enum step_result carry_out(ref frame, const struct decode_step *step, struct call *call)
{
	struct decoder_state *machine = machine_of(frame);

	if (step->opcode <= DECODE_JOIN)
		return load(frame, step, call);
	if (step->opcode <= DECODE_FLAG)
		return act(frame, step, call);
	switch (step->opcode) {
	case DECODE_REST:
		if (length_of(machine->string) == call->mark)
			return GO_ON;
		if (!machine->value)
			return RETURN;
		rt_string_append_byte(machine->string, '|');
		return GO_ON;
	case DECODE_NEXT:
		call->index++;
		return JUMP;
	case DECODE_SKIP:
		machine->at += least(machine->value, step->number) * sizeof(*step);
		return GO_ON;
	case DECODE_COUNT:
		machine->value -= step->mask;
		machine->count = least(machine->value, step->number);
		machine->value -= machine->count;
		return GO_ON;
	case DECODE_SWAP:
		machine->value = __builtin_bswap16(machine->value);
		return GO_ON;
	case DECODE_SIGN:
		if ((s64)machine->value < 0) {
			machine->value = -machine->value;
			rt_string_append(machine->string, step->target);
		}
		return GO_ON;
	case DECODE_SCALE:
		if (!call->index++)
			machine->count = step->number;
		if (machine->value / machine->count < step->width)
			return GO_ON;
		machine->count *= step->width;
		return STAY;
	case DECODE_DIGITS:
		rt_string_append_byte(machine->string,
				      digit_of(machine->value / machine->count % step->width));
		machine->count /= step->width;
		return machine->count ? STAY : RETURN;
	case DECODE_ESCAPE:
		rt_decode_escape(machine->string, machine->value);
		return GO_ON;
	default:
		return add_byte(frame, step, call);
	}
}

/* A routine, so that the verifier follows it once and not for each path through the loop. */
ROUTINE rt_decode_step(ref frame)
{
	struct decoder_state *machine = machine_of(frame);
	const struct decode_step *step = heap_at(machine->at);
	struct call *call = call_of(frame, machine->depth);

	switch (carry_out(frame, step, call)) {
	case GO_ON:
		machine->at += sizeof(*step);
		return REPEAT_CONTINUE;
	case STAY:
		return REPEAT_CONTINUE;
	case JUMP:
		machine->at = step->target;
		return REPEAT_CONTINUE;
	case FAULT:
		rt_decode_address(machine->string, call->mark, call->input);
		break;
	case RETURN:
		break;
	}
	if (length_of(machine->string) + 1 >= SETTING(string_limit) &&
	    rt_string_is_cut(machine->string))
		return REPEAT_STOP;
	machine->at = call->back;
	return machine->depth-- ? REPEAT_CONTINUE : REPEAT_STOP;
}

static long decode_round(u64 round UNUSED, const u64 *frame)
{
	return rt_decode_step(*frame) != REPEAT_CONTINUE;
}

INLINE u64 run(ref frame, ref string, ref decoder, u64 input, u64 count)
{
	struct decoder_state *machine = machine_of(frame);

	machine->string = string;
	machine->value = input;
	machine->count = count;
	machine->at = decoder;
	machine->depth = 0;
	machine->calls[0] = (struct call){ .input = input, .mark = length_of(string) };
	return repeat(STEP_LIMIT, decode_round, frame);
}

ROUTINE rt_append_decoded(ref frame, ref string, ref decoder, u64 input, u64 count)
{
	return run(frame, string, decoder, input, count);
}

ROUTINE rt_decode(ref frame, ref place, ref decoder, u64 input)
{
	struct string *string = heap_at(place);

	begin_string(string, 0);
	string->text[0] = '\0';
	return run(frame, place, decoder, input, 0);
}
