/* What the routines that write strings share: their limits, and the counting of cuts. */
#pragma once

#include "runtime/platform.h"

/* A string below this length, as a task's name is, needs no loop and no helper. */
enum {
	SHORT_STRING = 16
};

INLINE void copy_short_string(u64 *to, const u64 *from)
{
	to[0] = from[0];
	to[1] = from[1];
	to[2] = from[2];
}

INLINE u64 length_of(ref string)
{
	return ((const struct string *)heap_at(string))->length;
}

/* Begins a new string, with none of the flags of the one that was in its place. */
INLINE void begin_string(struct string *string, u64 length)
{
	*string = (struct string){ .length = length };
}

/* The most bytes that it may have, with its terminator. */
INLINE u64 limit_of(const struct string *string)
{
	return string->flags & STRING_HOLDS_STACK ? SETTING(string_size) : SETTING(string_limit);
}

/* Adds enum string_flag bits. A cut is counted once, however many strings it passes into. */
INLINE void mark_string(struct string *string, u64 flags)
{
	flags |= string->flags;
	if ((flags & (STRING_CUT | STRING_COUNTED)) == STRING_CUT) {
		count_loss(LOSS_STRING, 1);
		flags |= STRING_COUNTED;
	}
	string->flags = flags;
}

/* The flags of a substring of @whole. It counts as cut only if it reaches the cut end. */
INLINE u64 flags_of_part(const struct string *whole, bool reaches_end)
{
	return whole->flags & (reaches_end ? ~0U : STRING_HOLDS_STACK);
}

#ifndef __bpf__

/* Makes the string at @place from text of any length. It starts with @flags. */
INLINE void store_string(ref place, const char *text, u64 length, u64 flags)
{
	struct string *string = heap_at(place);

	string->flags = flags;
	string->length = length < limit_of(string) ? length : limit_of(string) - 1;
	memmove(string->text, text, string->length);
	string->text[string->length] = '\0';
	mark_string(string, string->length < length ? STRING_CUT : 0);
}

#endif
