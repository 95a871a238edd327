#include "base/duration.h"

static const struct {
	const char *suffix;
	double nanoseconds;
} units[] = {
	{ "", 1e9 },  { "ns", 1 },   { "us", 1e3 },   { "ms", 1e6 },
	{ "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 },
};

bool duration_parse(const char *text, u64 *nanoseconds)
{
	char *suffix;
	/* A double is too coarse for the nanoseconds of a large timestamp. */
	long double number = strtold(text, &suffix);

	for (size_t i = 0; i < ARRAY_SIZE(units) && suffix != text; i++) {
		long double scaled = number * units[i].nanoseconds;

		if (streq(suffix, units[i].suffix) && scaled >= 0 && scaled <= 4e18) {
			*nanoseconds = scaled + 0.5L;
			return true;
		}
	}
	return false;
}
