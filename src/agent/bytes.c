/* The functions of the C library that the compiler may call even in freestanding code. */
#include "agent/agent.h"

/* -ffreestanding keeps these loops from being turned into calls of the functions themselves. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved */

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	char *target = to;
	const char *source = from;
	size_t at = 0;

	for (; at + sizeof(u64) <= size; at += sizeof(u64))
		__builtin_memcpy(target + at, source + at, sizeof(u64));
	for (; at < size; at++)
		target[at] = source[at];
	return to;
}

void *memset(void *to, int byte, size_t size)
{
	for (size_t at = 0; at < size; at++)
		((char *)to)[at] = (char)byte;
	return to;
}

size_t strnlen(const char *string, size_t limit)
{
	size_t length = 0;

	while (length < limit && string[length])
		length++;
	return length;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
