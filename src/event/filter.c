#include "event/filter.h"

enum {
	NESTING_LIMIT = 64,
	GLOB_SIZE = 256
};

struct filtering {
	const char *at, *name;
	unsigned depth;
	bool is_wrong;
};

static bool take(struct filtering *self, char c)
{
	self->at += strspn(self->at, " \t");
	if (*self->at != c || self->is_wrong)
		return false;
	self->at++;
	return true;
}

static bool glob(struct filtering *self)
{
	size_t length = strcspn(self->at, " \t&|()");
	char pattern[GLOB_SIZE];

	if (!length || length >= sizeof(pattern)) {
		self->is_wrong = true;
		return false;
	}
	*(char *)mempcpy(pattern, self->at, length) = '\0';
	self->at += length;
	return glob_matches(pattern, self->name);
}

static bool alternatives(struct filtering *self);

static bool operand(struct filtering *self)
{
	bool is_negated = false;

	while (take(self, '!'))
		is_negated = !is_negated;
	if (!take(self, '('))
		return glob(self) != is_negated;
	self->is_wrong = ++self->depth > NESTING_LIMIT;

	bool passes = alternatives(self);

	self->depth--;
	self->is_wrong |= !take(self, ')');
	return passes != is_negated;
}

static bool alternatives(struct filtering *self)
{
	bool any = false;

	do {
		bool all = operand(self);

		while (take(self, '&'))
			all &= operand(self);
		any |= all;
	} while (take(self, '|'));
	return any;
}

bool event_filter_check(const char *filter, struct error *error)
{
	struct filtering self = { .at = filter, .name = "" };

	alternatives(&self);
	if (self.is_wrong || *self.at)
		return fail(error, "the filter '%.200s' should be like 'vfs_* & !(*read | *write)'",
			    filter);
	return true;
}

bool event_filter_passes(const char *filter, const char *name)
{
	return alternatives(&(struct filtering){ .at = filter, .name = name });
}
