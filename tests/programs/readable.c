/* Passes offer() the addresses of numbers and strings, for a probe to read. */
// build readable: -O0
#include <stdint.h>
#include <uchar.h>

static int64_t number = (int64_t)0x8182838485868788;
static char bytes[] = "a\"b\n\0c";
static char16_t narrow[] = u"aé€😀", lone[] = { 'a', 0xd800, 'b', 0 };
static char32_t wide[] = U"aé€😀";

__attribute__((noinline)) static void offer(void *number_at, void *text, void *utf16, void *utf32,
					    void *invalid)
{
	__asm__ volatile("" : : "r"(number_at), "r"(text), "r"(utf16), "r"(utf32), "r"(invalid));
}

int main(void)
{
	/* A probe cannot read a page that has not been touched. */
	void *volatile places[] = { &number, bytes, narrow, wide, lone };

	for (int i = 0; i < 5; i++)
		(void)*(volatile char *)places[i];
	offer(places[0], places[1], places[2], places[3], places[4]);
	goto done;
done:
	return 0;
}
