/* The outcomes of branches, and the pages of ftrace's ring buffer. */
#include "path/kernel/outcome.h"
#include "path/kernel/pages.h"
#include "unit.h"

static struct branch_outcome plan(int machine, const void *code, size_t size, const char *callee)
{
	struct instruction instruction;
	struct branch_outcome outcome;

	assert_true(decode_instruction(machine, code, size, 0x1000, &instruction));
	assert_true(outcome_plan(machine, code, &instruction, callee, &outcome));
	return outcome;
}

/* The processor itself compares two numbers, and gives its flags and each condition's verdict. */
#ifdef __x86_64__
#define CONDITIONS "o,no,b,ae,e,ne,be,a,s,ns,p,np,l,ge,le,g"
#define COMPARE                                                                                    \
	"mov %[at], %%rdi; cmp %[a], %[b]\n.irp c," CONDITIONS                                     \
	"\nset\\c (%%rdi); lea 1(%%rdi), %%rdi\n.endr\n"                                           \
	"lea -128(%%rsp), %%rsp; pushf; pop %[flags]; lea 128(%%rsp), %%rsp"
#define SCRATCH "rdi"
#else
#define CONDITIONS "eq,ne,cs,cc,mi,pl,vs,vc,hi,ls,ge,lt,gt,le"
#define COMPARE                                                                                    \
	"mov x9, %[at]; cmp %[a], %[b]\n.irp c," CONDITIONS                                        \
	"\ncset w10, \\c; strb w10, [x9], 1\n.endr\nmrs %[flags], nzcv"
#define SCRATCH "x9", "x10"
#endif

static void conditions_agree_with_the_processor(UNUSED void **state)
{
	static const s64 numbers[] = { 0, 1, 2, 3, -1, -2, INT64_MAX, INT64_MIN };

	for (size_t i = 0; i < ARRAY_SIZE(numbers) * ARRAY_SIZE(numbers); i++) {
		u8 holds[16] = { [14] = true, true };
		u64 flags;

		__asm__ volatile(COMPARE
				 : [flags] "=&r"(flags)
				 : [at] "r"(holds), [a] "r"(numbers[i / ARRAY_SIZE(numbers)]),
				   [b] "r"(numbers[i % ARRAY_SIZE(numbers)])
				 : SCRATCH, "cc", "memory");
		for (u8 condition = 0; condition < 16; condition++) {
			u8 codes[][6] = { { 0x70 + condition },
					  { 0x0f, 0x80 + condition },
					  { condition, 0, 0, 0x54 } };
			struct branch_outcome outcome = plan(
				DECODE_HOST, codes[DECODE_HOST == EM_AARCH64 ? 2 : i % 2], 6, NULL);

			assert_int_equal(outcome_is_taken(&outcome, flags), holds[condition]);
		}
	}
}

static void aarch64_tests_registers(UNUSED void **state)
{
	static const struct {
		u32 word;
		const char *fetch;
		u64 taken, not_taken;
	} branches[] = {
		{ 0x34000043, "%x3", 1ULL << 32, 1 },	      /* cbz w3 */
		{ 0xb5000053, "%x19", 1ULL << 32, 0 },	      /* cbnz x19 */
		{ 0x36080041, "%x1", ~2ULL, 2 },	      /* tbz w1, 1 */
		{ 0xb7f80040, "%x0", 1ULL << 63, INT64_MAX }, /* tbnz x0, 63 */
	};

	for (size_t i = 0; i < ARRAY_SIZE(branches); i++) {
		struct branch_outcome outcome = plan(EM_AARCH64, &branches[i].word, 4, NULL);

		assert_string_equal(outcome.fetch, branches[i].fetch);
		assert_true(outcome_is_taken(&outcome, branches[i].taken));
		assert_false(outcome_is_taken(&outcome, branches[i].not_taken));
	}
	assert_string_equal(plan(EM_AARCH64, &(u32){ 0xd65f03c0 }, 4, NULL).fetch, "%x30");
	assert_string_equal(plan(EM_AARCH64, &(u32){ 0xd63f0080 }, 4, NULL).fetch, "%x4");
}

static void thunks_count_as_their_branches(UNUSED void **state)
{
	struct branch_outcome outcome;

	if (!decode_supported(EM_X86_64))
		return;
	outcome = plan(EM_X86_64, "\xe8\0\0\0", 5, "__x86_indirect_thunk_r11");
	assert_int_equal(outcome.kind, PATH_INDIRECT_CALL);
	assert_string_equal(outcome.fetch, "%r11");
	outcome = plan(EM_X86_64, "\xe9\0\0\0", 5, "srso_return_thunk");
	assert_int_equal(outcome.kind, PATH_RETURN);
	assert_string_equal(outcome.fetch, "$stack0");
	assert_string_equal(plan(EM_X86_64, "\xff\xe2", 2, NULL).fetch, "%dx");
}

#define HEAD(type, delta) ((delta) << 5 | (type))
#define EVENT(tid, value) 7, tid, value

static void add_page(struct pages *pages, u64 time, u64 flags, const u32 *words, size_t size)
{
	u64 page[64] = { time, size | flags };

	memcpy(&page[2], words, size);
	pages_add(pages, (const u8 *)page, sizeof(page));
}

static void expect_record(struct pages *pages, enum traced_kind kind, u64 time, u64 value)
{
	const struct traced *record = pages_next(pages);

	assert_non_null(record);
	assert_int_equal(record->kind, kind);
	assert_int_equal(record->time, time);
	assert_int_equal(record->fields[0], value);
}

static void pages_merge_by_time(UNUSED void **state)
{
	/* clang-format off */
	static const u32 first[] = {
		HEAD(3, 10), EVENT(1, 100),
		HEAD(29, 1), 12, 0, 0,		    /* discarded */
		HEAD(0, 9), 16, EVENT(1, 101),	    /* with its length */
		HEAD(3, 0), 8, 1, 999,		    /* of another kind */
		HEAD(30, 5), 1,			    /* a long wait */
		HEAD(3, 0), EVENT(1, 102),
	};
	static const u32 second[] = {
		HEAD(31, 1015), 0,		    /* an absolute time */
		HEAD(3, 0), EVENT(2, 200),
		HEAD(28, 0), EVENT(2, 201),	    /* longer than the page */
	};
	/* clang-format on */
	struct pages pages = { .layouts[TRACED_FAULT] = { 7, 12, { { 8, 4 } } },
			       .read_until = 900 };

	add_page(&pages, 1000, 0, first, sizeof(first));
	add_page(&pages, 1005, 1U << 31, second, sizeof(second));
	pages_sort(&pages, 2000);
	expect_record(&pages, TRACED_LOST, 900, 1005);
	expect_record(&pages, TRACED_FAULT, 1010, 100);
	expect_record(&pages, TRACED_FAULT, 1015, 200);
	expect_record(&pages, TRACED_FAULT, 1020, 101);
	assert_null(pages_next(&pages));
	pages_sort(&pages, 1 << 28);
	expect_record(&pages, TRACED_FAULT, 1025 + (1 << 27), 102);
	assert_null(pages_next(&pages));
	pages_close(&pages);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(conditions_agree_with_the_processor),
		cmocka_unit_test(aarch64_tests_registers),
		cmocka_unit_test(thunks_count_as_their_branches),
		cmocka_unit_test(pages_merge_by_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
