#include "ir/image.h"

void image_init(struct image *image, struct arena *arena, u32 string_size)
{
	*image = (struct image){
		.arena = arena,
		.string_limit = string_size,
		.string_size = string_size,
		.end = { HEAP_CONTROL + sizeof(struct control), HEAP_PRIVATE },
		.literals = { .arena = arena },
		.literal_texts = { .arena = arena },
		.position_indexes = { .arena = arena },
	};
	vec_push_in(arena, &image->positions, NOWHERE);
}

ref image_reserve(struct image *image, enum region region, u64 size)
{
	ref place = image->end[region];

	image->end[region] += ROUND_UP(size, sizeof(u64));
	return place;
}

ref image_reserve_apart(struct image *image, enum region region, u64 size)
{
	image->end[region] = ROUND_UP(image->end[region], CACHE_LINE);
	return image_reserve(image, region, ROUND_UP(size, CACHE_LINE));
}

void image_write(struct image *image, ref place, const void *bytes, size_t size)
{
	vec_push_in(image->arena, &image->pieces,
		    (struct image_piece){ place, size, arena_copy(image->arena, bytes, size) });
}

void image_write_string(struct image *image, ref place, const char *text)
{
	u32 length = strnlen(text, image->string_limit - 1);
	struct string head = { .length = length, .flags = text[length] ? STRING_CUT : 0 };

	image_write(image, place, &head, sizeof(head));
	image_write(image, place + sizeof(head), arena_strndup(image->arena, text, length),
		    length + 1);
}

ref image_add(struct image *image, const void *bytes, size_t size)
{
	ref place = image_reserve(image, REGION_SHARED, size);

	image_write(image, place, bytes, size);
	return place;
}

ref image_literal(struct image *image, const char *text)
{
	ref place = (ref)map_get(&image->literals, text);

	if (place)
		return place;

	size_t length = strnlen(text, image->string_limit - 1);
	char *whole = arena_strdup(image->arena, text);

	place = image_reserve(image, REGION_SHARED, STRING_PLACE(length + 1));
	*map_put(&image->literals, whole) = (void *)place;
	*map_put_number(&image->literal_texts, place) =
		text[length] ? arena_strndup(image->arena, text, length) : whole;
	image->has_cut_literals |= text[length] != '\0';
	image_write_string(image, place, text);
	return place;
}

const char *image_literal_text(const struct image *image, ref literal)
{
	return map_get_number(&image->literal_texts, literal);
}

u32 image_position(struct image *image, struct span span)
{
	u64 key = hash_number((uintptr_t)span.source, span.offset);
	void **index = map_put_number(&image->position_indexes, key);

	if (!*index || image->positions.items[(uintptr_t)*index].offset != span.offset ||
	    image->positions.items[(uintptr_t)*index].source != span.source) {
		*index = (void *)image->positions.count;
		vec_push_in(image->arena, &image->positions, span);
	}
	return (uintptr_t)*index;
}
