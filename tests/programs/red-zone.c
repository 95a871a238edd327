/*
 * Keeps a word in the red zone across five-byte nops, and prints whether the word and the nops are
 * as they were. Linux 6.18 turns a uprobe on such a nop into a call, which overwrites that word.
 */
// build red-zone on x86_64:
#include <stdio.h>
#include <string.h>

/* A note as <sys/sdt.h> writes it, for the instruction that follows. */
#define MARK(name)                                                                                 \
	".pushsection .note.stapsdt, \"\", @note\n"                                                \
	".balign 4; .long 8, 2f - 1f, 3; .asciz \"stapsdt\"\n"                                     \
	"1: .quad 3f, 0, 0; .asciz \"test\", \"" name "\", \"8@%rdi\"\n"                           \
	"2: .balign 4; .popsection; 3:\n"
#define NOP ".byte 0x0f, 0x1f, 0x44, 0, 0\n"

extern const char first_nop[], marked_nop[], looped_nop[];
long keep(long word);

/* clang-format off */
__asm__(".text; .globl keep; .type keep, @function; keep: .cfi_startproc\n"
	"first_nop:" NOP
	"mov %rdi, -8(%rsp)\n"
	MARK("plain") "marked_nop:" NOP
	"mov $2, %ecx\n"
	MARK("before_loop") "looped_nop:" NOP
	"4: dec %ecx; jnz 4b\n"
	"mov -8(%rsp), %rax; ret\n"
	".cfi_endproc; .size keep, . - keep");
/* clang-format on */

int main(void)
{
	static const char nop[] = { 0x0f, 0x1f, 0x44, 0, 0 };
	long sum = keep(10);

	sum += keep(20);
	printf("%ld %s\n", sum,
	       memcmp(first_nop, nop, sizeof(nop)) != 0 ||
			       memcmp(marked_nop, nop, sizeof(nop)) != 0 ||
			       memcmp(looped_nop, nop, sizeof(nop)) != 0 ?
		       "patched" :
		       "untouched");
	return 0;
}
