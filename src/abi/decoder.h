/*
 * Decoders: small programs in the heap that turn a number, and the traced memory that it points to,
 * into text. provider/decoder/decoder.c compiles them from tables and runtime/decode.c runs them.
 * They are data so that the verifier sees one short loop, however many system calls a script
 * decodes.
 *
 * A decoder is called with an input, and works on a value that starts as a copy of it. If it cannot
 * read memory, what it wrote is replaced by its input, as an address.
 */
#pragma once

#include "abi/heap.h"

enum decode_opcode {
	/* These set the value, to .width bits from bit .shift of what they name. */
	DECODE_INPUT,	 /* the input plus .number */
	DECODE_REGISTER, /* the kernel's word at .number past the outermost decoder's input */
	DECODE_FIELD,	 /* user memory at the input plus .number, plus .mask times the index */
	DECODE_INDEX,
	DECODE_JOIN, /* as DECODE_REGISTER, but into the value's upper half */

	/* These act only if `(value & .mask) == .number`. A text is a string at .target. */
	DECODE_JUMP,
	DECODE_CALL,
	DECODE_RETURN,
	DECODE_TEXT,
	DECODE_NAME, /* adds the text, and returns */
	DECODE_FLAG, /* adds the text after any earlier flag, and clears .mask in the value */

	DECODE_REST,  /* returns if no bits are left, and else prepares for one more flag */
	DECODE_NEXT,  /* adds one to the index, and jumps */
	DECODE_SKIP,  /* passes over as many steps as the value, but no more than .number */
	DECODE_COUNT, /* moves up to .number from the value, less .mask, to the count */
	DECODE_SWAP,  /* exchanges the value's two low bytes */
	DECODE_SIGN,  /* makes the value positive, and adds the text if it was not */

	/* A number in base .width: the first finds the top digit, from a weight of .number. */
	DECODE_SCALE,
	DECODE_DIGITS,

	DECODE_ESCAPE, /* adds the value's low byte as in a C string */

	/*
	 * Adds up to `count` bytes at the input in the same way; .number is enum decode_bytes. It
	 * jumps if the string is about to fill, while there is room to say so.
	 */
	DECODE_BYTES,
};

enum decode_bytes {
	BYTES_IN_KERNEL = 1,
	BYTES_END_AT_NUL = 2,
};

struct decode_step {
	u8 opcode;
	u8 shift, width, is_signed;
	u32 target;
	u64 mask, number;
};

enum {
	DECODE_DEPTH = 5 /* of calls */
};
