/* Aggregates (abi/table.h). BPF has no 128-bit or signed division, so both are spelled out. */
#include "abi/table.h"
#include "runtime/platform.h"

struct wide {
	u64 low, high;
};

INLINE u64 magnitude(s64 value)
{
	u64 sign = value >> 63;

	return (value ^ sign) - sign;
}

INLINE struct wide multiply(u64 a, u64 b)
{
	u64 a_low = (u32)a, a_high = a >> 32, b_low = (u32)b, b_high = b >> 32;
	u64 middle = a_high * b_low + (a_low * b_low >> 32);
	u64 other = a_low * b_high + (u32)middle;

	return (struct wide){ a * b, a_high * b_high + (middle >> 32) + (other >> 32) };
}

INLINE struct wide subtract(struct wide a, struct wide b)
{
	return (struct wide){ a.low - b.low, a.high - b.high - (a.low < b.low) };
}

/* The divisor is below 2^63. There is no branch, for the verifier's sake. */
ROUTINE rt_wide_divide(u64 high, u64 low, u64 divisor)
{
	for (int i = 0; i < 64; i++) {
		high = (high << 1 | low >> 63) - divisor;

		u64 borrowed = (s64)high >> 63;

		OPAQUE(borrowed);
		high += divisor & borrowed;
		low = (low << 1) + 1 + borrowed;
	}
	return low;
}

/* How many bits @value has, without its leading zeros. */
INLINE u64 bit_length(u64 value)
{
	const u64 ones = 0x0101010101010101;

	for (int shift = 1; shift < 64; shift *= 2)
		value |= value >> shift;
	value -= value >> 1 & ones * 0x55;
	OPAQUE(value);
	value = (value & ones * 0x33) + (value >> 2 & ones * 0x33);
	return ((value + (value >> 4)) & ones * 0x0f) * ones >> 56;
}

ROUTINE rt_stats_bucket(u64 value, ref place)
{
	const struct stats_shape *shape = heap_at(place);

	if (shape->histogram == HISTOGRAM_LOG) {
		u64 bits = bit_length(magnitude((s64)value));

		return (s64)value < 0 ? LOG_ZERO - bits : LOG_ZERO + bits;
	}
	if ((s64)value < shape->low)
		return 0;

	u64 steps = (value - shape->low) / (u64)shape->step;

	return steps < shape->bucket_count - 2 ? steps + 1 : shape->bucket_count - 1;
}

INLINE u64 *bucket_for(ref stats, u64 value, ref shape)
{
	return heap_at(stats + sizeof(struct stats) + rt_stats_bucket(value, shape) * sizeof(u64));
}

ROUTINE rt_stats_add(ref place, u64 value, ref shape_place)
{
	const struct stats_shape *shape = heap_at(shape_place);
	struct stats *stats = heap_at(place);

	stats->count++;
	stats->sum += value;
	if (STATS_LEAST(value) > stats->least)
		stats->least = STATS_LEAST(value);
	if (STATS_GREATEST(value) > stats->greatest)
		stats->greatest = STATS_GREATEST(value);
	if (shape->squares) {
		struct wide square = multiply(magnitude((s64)value), magnitude((s64)value));

		stats->squares_low += square.low;
		stats->squares_high += square.high + (stats->squares_low < square.low);
	}
	if (shape->histogram)
		++*bucket_for(place, value, shape_place);
	return 0;
}

static long raise_step(u64 round UNUSED, const u64 *frame)
{
	const u64 *scratch = ((struct frame *)heap_at(*frame))->scratch;
	u64 *place = heap_at(scratch[0]);
	u64 old = READ_ONCE(*place);

	return old >= scratch[1] || __sync_val_compare_and_swap(place, old, scratch[1]) == old;
}

INLINE void raise_to(ref frame, ref place, u64 value)
{
	u64 *scratch = ((struct frame *)heap_at(frame))->scratch;

	if (READ_ONCE(*(u64 *)heap_at(place)) >= value)
		return;
	scratch[0] = place;
	scratch[1] = value;
	repeat(REPEAT_LIMIT, raise_step, frame);
}

ROUTINE rt_stats_add_delta(ref frame, ref place, u64 value, ref shape_place)
{
	const struct stats_shape *shape = heap_at(shape_place);
	struct stats *stats = heap_at(place);

	__sync_fetch_and_add(&stats->count, 1);
	__sync_fetch_and_add(&stats->sum, value);
	if (shape->extremes) {
		raise_to(frame, place + offsetof(struct stats, least), STATS_LEAST(value));
		raise_to(frame, place + offsetof(struct stats, greatest), STATS_GREATEST(value));
	}
	if (shape->squares) {
		struct wide square = multiply(magnitude((s64)value), magnitude((s64)value));
		u64 low = __sync_fetch_and_add(&stats->squares_low, square.low) + square.low;

		__sync_fetch_and_add(&stats->squares_high, square.high + (low < square.low));
	}
	if (shape->histogram)
		__sync_fetch_and_add(bucket_for(place, value, shape_place), 1);
	return 0;
}

/*
 * The sample variance, rounded down: (squares - sum^2 / n) / (n - 1). With sum = mean * n + rest,
 * sum^2 / n is mean * (sum + rest) + rest^2 / n. It stops at the largest number.
 */
ROUTINE rt_stats_variance(ref place)
{
	const struct stats *stats = heap_at(place);
	u64 count = stats->count, sum = magnitude((s64)stats->sum);

	if (count < 2)
		return 0;

	u64 rest = sum % count;
	struct wide square = multiply(rest, rest);
	u64 share = rt_wide_divide(square.high, square.low, count);
	struct wide spread = { stats->squares_low, stats->squares_high };

	spread = subtract(spread, multiply(sum / count, sum + rest));
	spread = subtract(spread, (struct wide){ share + (share * count != square.low), 0 });
	if (spread.high >= count - 1)
		return INT64_MAX;

	u64 variance = rt_wide_divide(spread.high, spread.low, count - 1);

	return variance > INT64_MAX ? INT64_MAX : variance;
}

ROUTINE rt_stats_get(ref place, u64 extractor)
{
	const struct stats *stats = heap_at(place);
	u64 sign = (s64)stats->sum >> 63;

	if (!stats->count)
		return 0;
	switch (extractor) {
	case EXTRACT_COUNT:
		return stats->count;
	case EXTRACT_SUM:
		return stats->sum;
	case EXTRACT_MIN:
		return STATS_LEAST(stats->least);
	case EXTRACT_MAX:
		return STATS_GREATEST(stats->greatest);
	case EXTRACT_AVG:
		return (magnitude((s64)stats->sum) / stats->count ^ sign) - sign;
	default:
		return rt_stats_variance(place);
	}
}

ROUTINE rt_stats_clear(ref place, u64 size)
{
	clear_bytes(heap_at(place), size);
	return 0;
}
