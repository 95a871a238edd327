/* The expected texts and targets are what the GNU assembler was given. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "arch/decode.h"

struct sample {
	const char *code;
	u8 length;
	enum instruction_kind kind;
	u64 target;
	const char *text;
};

static void check(int machine, const struct sample *samples, size_t count)
{
	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		char text[INSTRUCTION_TEXT_SIZE];
		struct instruction decoded;

		decode_text(machine, sample->code, sample->length, 0x1000, text);
		assert_string_equal(text, sample->text);
		assert_true(decode_instruction(machine, sample->code, sample->length, 0x1000,
					       &decoded));
		assert_int_equal(decoded.length, sample->length);
		assert_int_equal(decoded.kind, sample->kind);
		assert_int_equal(decoded.target, sample->target);
		assert_false(decode_instruction(machine, sample->code, sample->length - 1, 0x1000,
						&decoded));
	}
}

static void x86_64(UNUSED void **state)
{
	static const struct sample samples[] = {
		{ "\x55", 1, INSTRUCTION_PUSH, 0, "push %rbp" },
		{ "\x48\x89\xe5", 3, INSTRUCTION_PLAIN, 0, "mov %rsp, %rbp" },
		{ "\x66\x90", 2, INSTRUCTION_NOP, 0, "nop" },
		{ "\xf3\x0f\x1e\xfa", 4, INSTRUCTION_LANDING_PAD, 0, "endbr64" },
		{ "\xeb\xfe", 2, INSTRUCTION_JUMP, 0x1000, "jmp 0x1000" },
		{ "\x7f\x10", 2, INSTRUCTION_CONDITIONAL, 0x1012, "jg 0x1012" },
		{ "\xe3\x02", 2, INSTRUCTION_CONDITIONAL, 0x1004, "jrcxz 0x1004" },
		{ "\xe8\xfb\xfe\xff\xff", 5, INSTRUCTION_CALL, 0xf00, "call 0xf00" },
		{ "\x41\xff\xd4", 3, INSTRUCTION_INDIRECT_CALL, 0, "call *%r12" },
		{ "\xff\x25\x10\x00\x00\x00", 6, INSTRUCTION_INDIRECT_JUMP, 0, "jmp *0x10(%rip)" },
		{ "\xc3", 1, INSTRUCTION_RETURN, 0, "ret" },
		{ "\x0f\x05", 2, INSTRUCTION_SYSCALL, 0, "syscall" },
		{ "\xcd\x80", 2, INSTRUCTION_SYSCALL, 0, "int $0x80" },
		{ "\x0f\x0b", 2, INSTRUCTION_TRAP, 0, "ud2" },
	};

	if (!decode_supported(EM_X86_64)) {
		print_message("this build has no Zydis\n");
		skip();
	}
	check(EM_X86_64, samples, ARRAY_SIZE(samples));
}

static void aarch64(UNUSED void **state)
{
	static const struct sample samples[] = {
		{ "\xff\xff\xff\x17", 4, INSTRUCTION_JUMP, 0xffc, "b 0xffc" },
		{ "\x04\x00\x00\x94", 4, INSTRUCTION_CALL, 0x1010, "bl 0x1010" },
		{ "\xc1\xff\xff\x54", 4, INSTRUCTION_CONDITIONAL, 0xff8, "b.ne 0xff8" },
		{ "\x43\x00\x00\xb4", 4, INSTRUCTION_CONDITIONAL, 0x1008, "cbz x3, 0x1008" },
		{ "\xe0\xff\xff\x37", 4, INSTRUCTION_CONDITIONAL, 0xffc, "tbnz w0, #31, 0xffc" },
		{ "\x20\x02\x1f\xd6", 4, INSTRUCTION_INDIRECT_JUMP, 0, "br x17" },
		{ "\x40\x00\x3f\xd6", 4, INSTRUCTION_INDIRECT_CALL, 0, "blr x2" },
		{ "\xc0\x03\x5f\xd6", 4, INSTRUCTION_RETURN, 0, "ret" },
		{ "\xff\x0b\x5f\xd6", 4, INSTRUCTION_RETURN, 0, "retaa" },
		{ "\x01\x00\x00\xd4", 4, INSTRUCTION_SYSCALL, 0, "svc #0x0" },
		{ "\x00\x7d\x20\xd4", 4, INSTRUCTION_TRAP, 0, "brk #0x3e8" },
		{ "\x1f\x20\x03\xd5", 4, INSTRUCTION_NOP, 0, "nop" },
		{ "\x5f\x24\x03\xd5", 4, INSTRUCTION_LANDING_PAD, 0, "bti" },
	};

	check(EM_AARCH64, samples, ARRAY_SIZE(samples));
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(x86_64), cmocka_unit_test(aarch64) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
