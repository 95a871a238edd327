#include "debuginfo/elf/notes.h"

#include <elf.h>

#include "base/reader.h"

/* Fields are padded to four bytes, but the last one's padding may be missing. */
static struct reader take_field(struct reader *notes, u32 size)
{
	struct reader field = reader_take(notes, size);

	reader_skip(notes, MIN(-size % 4, notes->end - notes->at));
	return field;
}

bool notes_next(struct reader *notes, const char *owner, u32 type, struct reader *contents)
{
	while (notes->at < notes->end) {
		u32 name_size = reader_number(notes, 4), size = reader_number(notes, 4);
		bool has_type = reader_number(notes, 4) == type;
		struct reader name = take_field(notes, name_size);

		*contents = take_field(notes, size);
		if (!notes->failed && has_type && name_size == strlen(owner) + 1 &&
		    !memcmp(name.at, owner, name_size))
			return true;
	}
	return false;
}

bool build_id_from_notes(const void *notes, size_t size, struct build_id *id)
{
	struct reader reader = { notes, (const u8 *)notes + size, false }, contents;

	while (notes_next(&reader, "GNU", NT_GNU_BUILD_ID, &contents)) {
		if (contents.end - contents.at <= BUILD_ID_LIMIT) {
			id->size = contents.end - contents.at;
			memcpy(id->bytes, contents.at, id->size);
			return id->size > 0;
		}
	}
	return false;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct build_id_text build_id_format(const struct build_id *id)
{
	struct build_id_text text = { "" };

	for (size_t i = 0; i < id->size; i++) {
		text.digits[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
		text.digits[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
	}
	return text;
}
