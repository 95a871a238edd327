/*
 * Changes to a sound index, as pairs of a place and a byte; a last odd byte cuts it short. Whatever
 * still opens is safe to search and to walk.
 */
#include "debuginfo/dwarf/name_table.h"
#include "fuzz.h"

static const char *const names[] = { "vfs_read", "schedule", "a", "task_struct", "jiffies" };

static u8 *make_block(size_t *size)
{
	struct name_table_draft draft = {};

	vec_push(&draft.units, 11);
	vec_push(&draft.units, 400);
	for (u32 i = 0; i < 2 * ARRAY_SIZE(names); i++)
		name_table_add(&draft, name_table_intern(&draft, names[i % ARRAY_SIZE(names)]),
			       (struct name_entry){ .unit = i % 2, .kind = i % 4, .die = i });
	return name_table_finish(&draft, size);
}

static u64 walk(const struct name_table *table)
{
	u64 sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		s64 found = name_table_find(table, names[i]);

		if (found >= 0 && !streq(table->text + table->rows[found].text, names[i]))
			BUG("%s led to another name", names[i]);
	}
	for (u32 name = 0; name < table->name_count; name++) {
		const struct name_row *row = &table->rows[name];

		sum += strlen(table->text + row->text) + name_table_find(table, "absent");
		for (u32 i = row->first_entry; i < row[1].first_entry; i++)
			sum += table->units[table->entries[i].unit];
	}
	return sum;
}

static volatile u64 sink;

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t length;
	AUTO_FREE u8 *block = make_block(&length);
	struct name_table table;

	for (size_t i = 0; i + 1 < size; i += 2)
		block[data[i] % length] = data[i + 1];
	if (size % 2) {
		length = 1 + data[size - 1] % length;
		block = xrealloc(block, length);
	}
	if (name_table_open(&table, block, length))
		sink += walk(&table);
	else if (!size)
		BUG("a sound index was refused");
	return 0;
}
