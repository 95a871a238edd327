#include "base/near.h"

/* Edits that turn @a into @b, a swap of neighbours being one. Both are below NEAR_LENGTH. */
static unsigned distance_between(const char *a, size_t a_length, const char *b, size_t b_length)
{
	unsigned rows[3][NEAR_LENGTH] = {};

	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			unsigned replaced = above[j - 1] + (a[i - 1] != b[j - 1]);

			row[j] = MIN(replaced, MIN(above[j], row[j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], older[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void near_offer(struct near *near, const char *candidate)
{
	size_t length = strlen(candidate), wanted_length = strnlen(near->wanted, NEAR_LENGTH - 1);
	unsigned at = near->count;

	if (length >= NEAR_LENGTH)
		return;
	if (at == NEAR_COUNT &&
	    (size_t)labs((long)length - (long)wanted_length) >= near->best[NEAR_COUNT - 1].distance)
		return;
	for (unsigned i = 0; i < near->count; i++)
		if (streq(near->best[i].name, candidate))
			return;

	unsigned distance = distance_between(near->wanted, wanted_length, candidate, length);

	for (; at && near->best[at - 1].distance > distance; at--)
		if (at < NEAR_COUNT)
			near->best[at] = near->best[at - 1];
	if (at == NEAR_COUNT)
		return;
	near->best[at].distance = distance;
	memcpy(near->best[at].name, candidate, length + 1);
	near->count += near->count < NEAR_COUNT;
}

const char *near_advice(struct near *near)
{
	char *end = near->advice;

	*end = '\0';
	for (unsigned i = 0; i < near->count; i++) {
		end = stpcpy(end, i ? ", " : " (similar: ");
		if (near->sigil)
			*end++ = near->sigil;
		end = stpcpy(end, near->best[i].name);
	}
	if (near->count)
		stpcpy(end, ")");
	return near->advice;
}
