/* marked: passes static probes of each kind, and prints whether the guarded one was switched on. */
// build marked:
// build marked-O0: -O0
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT: the header's own name */
#include <stdio.h>
#include <sys/sdt.h>

#define SEMAPHORE(name) volatile unsigned short name __attribute__((section(".probes")))

SEMAPHORE(shop_opened_semaphore);
SEMAPHORE(shop_item__sold_semaphore);
SEMAPHORE(till_guarded_semaphore);

int stock[4] = { 10, 20, 30, 40 };

int main(int argc, char **argv __attribute__((unused)))
{
	signed char change = (signed char)-argc;
	unsigned short code = 65534 + argc;

	STAP_PROBE(shop, opened);
	for (int i = 0; i < argc + 1; i++)
		STAP_PROBE6(shop, item__sold, i, stock[i], change, code, 1L << 40, "apple");
	if (till_guarded_semaphore)
		STAP_PROBE1(till, guarded, stock[3]);
	puts(till_guarded_semaphore ? "on" : "off");
	return 0;
}
