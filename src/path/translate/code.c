#include "path/translate/code.h"

#include "base/search.h"

struct code_mark *mark_continue(struct cache_code *code)
{
	if (!code->marks.count)
		vec_push(&code->marks, (struct code_mark){});
	else if (vec_last(&code->marks)->offset != code->buffer.used)
		vec_push(&code->marks, *vec_last(&code->marks));
	vec_last(&code->marks)->offset = code->buffer.used;
	return vec_last(&code->marks);
}

struct code_mark *mark_begin(struct cache_code *code, enum mark_kind kind, u64 value)
{
	struct code_mark last = code->marks.count ? *vec_last(&code->marks) : (struct code_mark){};

	if (kind != MARK_COPIED || last.kind != MARK_COPIED ||
	    last.value + (code->buffer.used - last.offset) != value)
		*mark_continue(code) = (struct code_mark){ .value = value,
							   .offset = code->buffer.used,
							   .kind = kind };
	return vec_last(&code->marks);
}

struct code_mark mark_find(const struct cache_code *code, u32 offset)
{
	size_t above = vec_partition_point(each, &code->marks, each->offset <= offset);
	struct code_mark mark = code->marks.items[above - 1];

	if (mark.kind == MARK_COPIED) {
		mark.kind = MARK_AT;
		mark.value += offset - mark.offset;
	}
	return mark;
}

void code_reserve_literals(struct cache_code *code)
{
	const u32 reach = 512 << 10, line = 64;

	if (code->literals_end - code->literal >= LITERAL_POOL / 4 &&
	    code->buffer.used - code->literal < reach)
		return;
	code->literal = ROUND_UP(code->buffer.used, line);
	code->buffer.used = code->literals_end = code->literal + LITERAL_POOL;
}

u32 code_literal(struct cache_code *code, u64 value)
{
	memcpy(code->buffer.bytes + code->literal, &value, sizeof(value));
	code->literal += sizeof(value);
	return code->literal - sizeof(value);
}

void code_publish(struct cache_code *code)
{
	char *bytes = (char *)code->buffer.bytes;

	__builtin___clear_cache(bytes + code->published, bytes + code->buffer.used);
	code->published = code->buffer.used;
}
