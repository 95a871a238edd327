/*
 * A unit's version and sizes, then its abbreviations and its DIEs; and all of it as a line table.
 */
#include "debuginfo/dwarf/scanner.h"

#include "fuzz.h"

enum {
	HEADER_SIZE = 4
};

/* A copy of exactly that size, so that ASan sees a read past either part. */
static struct bytes isolate(const u8 *data, size_t size)
{
	return (struct bytes){ memcpy(xmalloc(size ?: 1), data, size), size };
}

static bool accepts_none(const char *folder, const char *name, void *total)
{
	*(size_t *)total += strlen(folder) + strlen(name);
	return false;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (size <= HEADER_SIZE)
		return 0;

	size_t rest = size - HEADER_SIZE, split = MIN((size_t)data[1], rest), total = 0;
	struct scan_input input = {
		.abbreviations = isolate(data + HEADER_SIZE, split),
		.unit = isolate(data + HEADER_SIZE + split, rest - split),
		.root = MIN((size_t)data[2] % 16, rest - split),
		.string_offsets = isolate(data, data[3] % size),
		.version = 2 + data[0] % 4,
		.address_size = data[0] & 4 ? 8 : 4,
		.offset_size = data[0] & 8 ? 8 : 4,
	};
	struct scan_records records = {};

	scan_unit(&input, &records);
	for (size_t i = 0; i < records.count; i++)
		if (records.items[i].parent >= (s32)i || records.items[i].kind >= SCAN_NOTHING ||
		    records.items[i].die >= input.unit.size - input.root)
			BUG("record %zu leads outside the unit", i);
	scan_files(input.unit, &(struct scan_strings){ input.abbreviations, input.string_offsets },
		   accepts_none, &total);
	vec_free(&records);
	free((void *)input.abbreviations.start);
	free((void *)input.unit.start);
	free((void *)input.string_offsets.start);
	return 0;
}
