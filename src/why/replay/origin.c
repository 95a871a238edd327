#include "why/replay/origin.h"

void origins_start(struct origins *origins, struct arena *arena)
{
	*origins = (struct origins){ .arena = arena, .numbers.arena = arena };
	vec_push_in(arena, &origins->all, (struct origin){ .kind = ORIGIN_SEVERAL });
}

static u32 intern(struct origins *origins, u64 hash, struct origin origin)
{
	void **known = map_put_number(&origins->numbers, hash);

	if (!*known) {
		*known = (void *)origins->all.count;
		origin.members = arena_copy(origins->arena, origin.members,
					    origin.member_count * sizeof(u32));
		vec_push_in(origins->arena, &origins->all, origin);
	}
	return (uintptr_t)*known;
}

u32 origins_add(struct origins *origins, struct origin origin)
{
	u64 hash = hash_number(hash_number(origin.kind, (uintptr_t)origin.frame),
			       (uintptr_t)origin.step);

	hash = hash_number(hash_number(hash, (uintptr_t)origin.handed_over), origin.callee_key);
	return intern(origins, hash, origin);
}

const u32 *origins_members(const struct origins *origins, const u32 *number, u32 *count)
{
	const struct origin *origin = origin_of(origins, *number);

	*count = origin->kind == ORIGIN_SEVERAL ? origin->member_count : 1;
	return origin->kind == ORIGIN_SEVERAL ? origin->members : number;
}

u32 origins_unite(struct origins *origins, u32 a, u32 b)
{
	if (!a || !b || a == b)
		return a ?: b;

	u32 left_count, right_count, count = 0;
	const u32 *left = origins_members(origins, &a, &left_count);
	const u32 *right = origins_members(origins, &b, &right_count);
	AUTO_FREE u32 *both = xmalloc((left_count + right_count) * sizeof(u32));

	for (u32 i = 0, j = 0; i < left_count || j < right_count; count++) {
		both[count] = MIN(i < left_count ? left[i] : UINT32_MAX,
				  j < right_count ? right[j] : UINT32_MAX);
		i += i < left_count && left[i] == both[count];
		j += j < right_count && right[j] == both[count];
	}
	if (count == left_count)
		return a;
	return intern(origins, hash_bytes(0, both, count * sizeof(u32)),
		      (struct origin){ ORIGIN_SEVERAL, .members = both, .member_count = count });
}
