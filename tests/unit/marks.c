/* The operands that assemblers write for a mark's arguments. */
#include "debuginfo/variable/marks.h"

#include "base/text.h"
#include "unit.h"

static void add_register(struct text *text, const struct machine *machine,
			 const struct register_part *part)
{
	if (part->width)
		text_printf(text, "+%s:%u", machine->registers[part->number].name, part->width);
}

static void check(unsigned elf, const char *operand, const char *expected)
{
	const struct machine *machine = machine_find(elf);
	AUTO_TEXT struct text text = {};
	struct mark_argument argument;

	if (mark_parse_argument(machine, operand, &argument)) {
		text_printf(&text, "%c%u %s%s%+" PRId64, argument.is_signed ? 's' : 'u',
			    argument.size, argument.is_in_memory ? "at " : "", argument.symbol,
			    argument.number);
		add_register(&text, machine, &argument.base);
		add_register(&text, machine, &argument.index);
		if (argument.index.width)
			text_printf(&text, "*%u", argument.scale);
		if (argument.adds_thread_pointer)
			text_add_string(&text, " from thread");
	}
	assert_string_equal(text_string(&text), expected);
}

static void x86_64(UNUSED void **state)
{
	check(EM_X86_64, "-4@%edi", "s4 +0+rdi:32");
	check(EM_X86_64, "%rax", "s8 +0+rax:64");
	check(EM_X86_64, "-8@$-5", "s8 -5");
	check(EM_X86_64, "8@-24(%rbp)", "u8 at -24+rbp:64");
	check(EM_X86_64, "2@8(%rax,%rbx,2)", "u2 at +8+rax:64+rbx:64*2");
	check(EM_X86_64, "1@(%rax,%r9)", "u1 at +0+rax:64+r9:64*1");
	check(EM_X86_64, "4@table(,%rdx,4)", "u4 at table+0+rdx:64*4");
	check(EM_X86_64, "4@12+count.0(%rip)", "u4 at count.0+12");
	check(EM_X86_64, "4@table-4(%rip)", "u4 at table-4");
	check(EM_X86_64, "8@function@GOTPCREL(%rip)", "u8 function+0");
	check(EM_X86_64, "4@%fs:8+own@tpoff", "u4 at own+8 from thread");
	check(EM_X86_64, "4@%fs:own@TPOFF+8(,%rdi,4)", "u4 at own+8+rdi:64*4 from thread");
	check(EM_X86_64, "8@own@dtpoff(%rax)", "u8 at own+0+rax:64");
}

static void aarch64(UNUSED void **state)
{
	check(EM_AARCH64, "-4@x1", "s4 +0+x1:64");
	check(EM_AARCH64, "-4@-7", "s4 -7");
	check(EM_AARCH64, "8@xzr", "u8 +0");
	check(EM_AARCH64, "8@[sp, 16]", "u8 at +16+sp:64");
	check(EM_AARCH64, "8@[x29, #-8]", "u8 at -8+x29:64");
	check(EM_AARCH64, "8@[x0, #:lo12:table+8]", "u8 at table+8+x0:64");
	check(EM_AARCH64, "4@[x0, w1, sxtw 2]", "u4 at +0+x0:64+x1:32*4");
}

static void the_rest_is_refused(UNUSED void **state)
{
	static const char *const operands[] = {
		"",
		"4@",
		"3@%eax",
		"16@%rax",
		"8f@%xmm0",
		"4@%gs:x",
		"4@%fs:x@ntpoff",
		"4@(%rax",
		"4@8(%rip)",
		"4@a+b(%rip)",
		"8@[x0, #:got_lo12:a]",
		"8@[x0",
		"4@%eax!",
	};

	for (size_t i = 0; i < ARRAY_SIZE(operands); i++) {
		check(EM_X86_64, operands[i], "");
		check(EM_AARCH64, operands[i], "");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_64),
		cmocka_unit_test(aarch64),
		cmocka_unit_test(the_rest_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
