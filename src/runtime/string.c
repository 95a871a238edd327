/* Strings. What does not fit in MAXSTRINGLEN is cut off, as the language says, and counted. */
#include "runtime/string.h"

INLINE char *text_of(ref string, u64 offset)
{
	return heap_bytes(string + sizeof(struct string) + offset);
}

/* The first @count bytes of a word, which is 1 to 8. */
INLINE u64 first_bytes(u64 word, u64 count)
{
	return word & ~0ULL >> (64 - 8 * count);
}

/* Lengthens a string by up to *@count bytes, and returns where they go. */
INLINE char *extend(ref place, u64 *count)
{
	struct string *string = heap_at(place);
	u64 length = string->length, room = limit_of(string) - 1 - length;

	if (*count > room) {
		*count = room;
		mark_string(string, STRING_CUT);
	}
	string->length = length + *count;
	*text_of(place, length + *count) = '\0';
	return text_of(place, length);
}

ROUTINE rt_string_copy(ref to, ref from)
{
	u64 length = length_of(from);

	if (length < SHORT_STRING)
		copy_short_string(heap_at(to), heap_at(from));
	else if (to != from)
		copy_bytes(heap_at(to), heap_at(from), sizeof(struct string) + length + 1);
	return 0;
}

ROUTINE rt_string_append_part(ref to, ref from, u64 start, u64 count)
{
	const struct string *source = heap_at(from);
	u64 rest = start < source->length ? source->length - start : 0;

	if ((s64)count <= 0)
		return 0;
	if (source->flags)
		mark_string(heap_at(to), flags_of_part(source, count >= rest));
	if (!rest)
		return 0;
	if (count > rest)
		count = rest;

	char *end = extend(to, &count);

	copy_bytes(end, text_of(from, start), count);
	return 0;
}

ROUTINE rt_string_append(ref to, ref from)
{
	return rt_string_append_part(to, from, 0, STRING_SIZE_LIMIT);
}

ROUTINE rt_string_append_byte(ref to, u64 byte)
{
	u64 count = (u8)byte != 0;
	char *end = extend(to, &count);

	if (count)
		*end = (char)byte;
	return 0;
}

ROUTINE rt_string_append_word(ref to, u64 word, u64 count)
{
	if (!(u8)word)
		return 0;

	char *end = extend(to, &count);

	for (u64 i = 0; i < sizeof(word) && i < count; i++)
		end[i] = (char)(word >> 8 * i);
	return 0;
}

ROUTINE rt_string_inherit(ref to, ref from, u64 reaches_end)
{
	mark_string(heap_at(to), flags_of_part(heap_at(from), reaches_end));
	return 0;
}

ROUTINE rt_string_cut(ref string)
{
	mark_string(heap_at(string), STRING_CUT);
	return 0;
}

ROUTINE rt_string_is_cut(ref string)
{
	return ((const struct string *)heap_at(string))->flags & STRING_CUT;
}

ROUTINE rt_string_limit(ref string)
{
	return limit_of(heap_at(string));
}

struct filling {
	ref string;
	u64 word, left;
};

static long fill_step(u64 round UNUSED, const u64 *place)
{
	struct filling *filling = (struct filling *)((struct frame *)heap_at(*place))->scratch;
	u64 count = filling->left < sizeof(u64) ? filling->left : sizeof(u64);

	rt_string_append_word(filling->string, filling->word, count);
	filling->left -= count;
	return !filling->left;
}

ROUTINE rt_string_fill(ref place, ref to, u64 byte, u64 count)
{
	struct filling *filling = (struct filling *)((struct frame *)heap_at(place))->scratch;

	if ((s64)count <= 0)
		return 0;
	*filling = (struct filling){ to, (u8)byte * 0x0101010101010101ULL, count };
	repeat(SETTING(string_size) / sizeof(u64) + 1, fill_step, place);
	return 0;
}

ROUTINE rt_string_byte(ref string, u64 index)
{
	return index < length_of(string) ? (u8)*text_of(string, index) : 0;
}

/*
 * The loops below take a word at a time. They find the last word by exclusive or, from which the
 * verifier learns no bounds on the length, so it can merge its states at the loop's exits.
 */
ROUTINE rt_string_compare(ref left, ref right)
{
	const struct string *a = heap_at(left), *b = heap_at(right);
	u64 last = a->length < b->length ? a->length : b->length;
	u64 x = 0, y = 0, at;

	for (at = 0; at < SETTING(string_size); at += sizeof(u64)) {
		x = load_word(a->text + at);
		y = load_word(b->text + at);
		if (x != y || (at ^ last) < sizeof(u64))
			break;
	}
	return rt_word_compare(x, y, last - at + 1);
}

/* Orders two words by their first @count bytes, or by all. */
ROUTINE rt_word_compare(u64 a, u64 b, u64 count)
{
	if (count < sizeof(u64)) {
		a = first_bytes(a, count);
		b = first_bytes(b, count);
	}
	if (a == b)
		return 0;
	return __builtin_bswap64(a) < __builtin_bswap64(b) ? -1 : 1;
}

ROUTINE rt_string_equal(ref left, ref right)
{
	const struct string *a = heap_at(left), *b = heap_at(right);
	u64 length = a->length, difference = load_word(a->text) ^ load_word(b->text);

	if (length != b->length)
		return false;
	if (length >= SHORT_STRING)
		return !rt_string_compare(left, right);
	if (length >= sizeof(u64) && !difference)
		difference = load_word(a->text + sizeof(u64)) ^ load_word(b->text + sizeof(u64));
	else if (length >= sizeof(u64))
		return false;
	return !first_bytes(difference, length % sizeof(u64) + 1);
}

ROUTINE rt_string_hash(ref place, u64 hash)
{
	const struct string *string = heap_at(place);
	u64 length = string->length, word = load_word(string->text);

	hash ^= SETTING(seed);
	if (length >= SHORT_STRING)
		return rt_long_string_hash(place, hash);
	if (length >= sizeof(u64)) {
		hash = mix(hash, word);
		word = load_word(string->text + sizeof(u64));
	}
	return mix(hash, first_bytes(word, length % sizeof(u64) + 1));
}

ROUTINE rt_long_string_hash(ref place, u64 hash)
{
	const struct string *string = heap_at(place);
	u64 last = string->length, word = 0;

	for (u64 at = 0; at < SETTING(string_size); at += sizeof(u64)) {
		word = load_word(string->text + at);
		if ((at ^ last) < sizeof(u64))
			break;
		hash = mix(hash, word);
	}
	return mix(hash, first_bytes(word, last % sizeof(u64) + 1));
}

ROUTINE rt_string_is_at(ref string, ref part, u64 offset)
{
	const struct string *needle = heap_at(part);
	const char *text = text_of(string, offset);
	u64 length = needle->length, difference = 0;

	if (offset > length_of(string) || length > length_of(string) - offset)
		return false;
	for (u64 at = 0; at < SETTING(string_size); at += sizeof(u64)) {
		difference = load_word(text + at) ^ load_word(needle->text + at);
		if ((at ^ length) < sizeof(u64))
			break;
		if (difference)
			return false;
	}
	return !(difference & ((1ULL << length % sizeof(u64) * 8) - 1));
}

struct search {
	ref string, needle;
	u64 offset, found;
};

static long find_step(u64 round UNUSED, const u64 *place)
{
	struct search *search = (struct search *)((struct frame *)heap_at(*place))->scratch;

	if (rt_string_is_at(search->string, search->needle, search->offset)) {
		search->found = search->offset;
		return REPEAT_STOP;
	}
	return ++search->offset > length_of(search->string);
}

ROUTINE rt_string_find(ref place, ref string, ref needle, u64 start)
{
	struct search *search = (struct search *)((struct frame *)heap_at(place))->scratch;

	*search = (struct search){ string, needle, start, -1 };
	repeat(STRING_SIZE_LIMIT, find_step, place);
	return search->found;
}
