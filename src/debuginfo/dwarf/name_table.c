#include "debuginfo/dwarf/name_table.h"

/* The block is this, and then the arrays in the order of struct name_table. */
struct block_header {
	u32 unit_count, name_count, entry_count, bucket_count;
	u64 text_size;
};

/* Gives the size of the whole block, and with @block, points @table into it. */
static u64 lay_out(const struct block_header *header, const u8 *block, struct name_table *table)
{
	u64 rows = sizeof(*header) + header->unit_count * sizeof(u64);
	u64 entries = rows + ((u64)header->name_count + 1) * sizeof(struct name_row);
	u64 buckets = entries + header->entry_count * sizeof(struct name_entry);
	u64 text = buckets + header->bucket_count * sizeof(u32);

	if (block)
		*table = (struct name_table){ header->unit_count,
					      header->name_count,
					      header->bucket_count,
					      (const u64 *)(block + sizeof(*header)),
					      (const struct name_row *)(block + rows),
					      (const struct name_entry *)(block + entries),
					      (const u32 *)(block + buckets),
					      (const char *)block + text };
	return text + header->text_size;
}

bool name_table_open(struct name_table *table, const void *block, size_t size)
{
	const struct block_header *header = block;
	bool is_sound = true;

	if (size < sizeof(*header) || !header->text_size || header->text_size > size ||
	    !header->bucket_count || lay_out(header, NULL, NULL) != size)
		return false;
	lay_out(header, block, table);
	for (u32 i = 0; i < header->name_count; i++)
		is_sound &= table->rows[i].text < header->text_size &&
			    table->rows[i].first_entry <= table->rows[i + 1].first_entry;
	for (u32 i = 0; i < header->entry_count; i++)
		is_sound &= table->entries[i].unit < header->unit_count;
	for (u32 i = 0; i < header->bucket_count; i++)
		is_sound &= table->buckets[i] <= header->name_count;
	return is_sound && table->rows[header->name_count].first_entry == header->entry_count &&
	       table->text[header->text_size - 1] == '\0';
}

/* FNV-1a. The stored table must not depend on how other maps choose to hash. */
static u32 hash_name(const char *name)
{
	u32 hash = 0x811c9dc5;

	for (; *name; name++)
		hash = (hash ^ (u8)*name) * 0x01000193;
	return hash;
}

s64 name_table_find(const struct name_table *table, const char *name)
{
	u32 hash = hash_name(name);

	for (u64 i = 0; i < table->bucket_count; i++) {
		u32 bucket = table->buckets[(hash + i) % table->bucket_count];

		if (!bucket)
			break;
		if (streq(table->text + table->rows[bucket - 1].text, name))
			return bucket - 1;
	}
	return -1;
}

struct draft_name *name_table_intern(struct name_table_draft *draft, const char *text)
{
	void **slot = map_put(&draft->by_text, text);

	if (!*slot) {
		struct draft_name *name = *slot = arena_new(&draft->arena, struct draft_name);

		*name = (struct draft_name){ .text = text, .index = draft->names.count };
		vec_push(&draft->names, name);
	}
	return *slot;
}

void name_table_add(struct name_table_draft *draft, struct draft_name *name,
		    struct name_entry entry)
{
	name->entry_count++;
	vec_push(&draft->entries, (struct draft_entry){ name->index, entry });
}

static void fill_block(const struct name_table_draft *draft, const struct name_table *table)
{
	struct name_row *rows = (struct name_row *)table->rows, next = {};
	struct name_entry *entries = (struct name_entry *)table->entries;
	u32 *buckets = (u32 *)table->buckets;

	for (u32 i = 0; i < table->unit_count; i++)
		((u64 *)table->units)[i] = draft->units.items[i];
	for (u32 i = 0; i < table->name_count; i++) {
		const struct draft_name *name = draft->names.items[i];
		size_t size = strlen(name->text) + 1;
		u32 bucket = hash_name(name->text) % table->bucket_count;

		while (buckets[bucket])
			bucket = (bucket + 1) % table->bucket_count;
		buckets[bucket] = i + 1;
		memcpy((char *)table->text + next.text, name->text, size);
		/* For now a row gives the end of its entries, which are filled backwards. */
		next.first_entry += name->entry_count;
		rows[i] = next;
		next.text += size;
	}
	rows[table->name_count] = next;
	for (size_t i = draft->entries.count; i--;)
		entries[--rows[draft->entries.items[i].name].first_entry] =
			draft->entries.items[i].entry;
}

void *name_table_finish(struct name_table_draft *draft, size_t *size)
{
	struct block_header header = { draft->units.count, draft->names.count, draft->entries.count,
				       draft->names.count + draft->names.count / 2 + 1, 1 };
	struct name_table table;

	vec_for_each(name, &draft->names)
		header.text_size += strlen((*name)->text) + 1;
	*size = lay_out(&header, NULL, NULL);

	u8 *block = xcalloc(*size, 1);

	memcpy(block, &header, sizeof(header));
	lay_out(&header, block, &table);
	fill_block(draft, &table);

	map_free(&draft->by_text);
	vec_free(&draft->names);
	vec_free(&draft->entries);
	vec_free(&draft->units);
	arena_free(&draft->arena);
	return block;
}
