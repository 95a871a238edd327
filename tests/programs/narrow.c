/* narrow: a 32-bit program with no C library, which makes a few system calls. */
// build narrow on x86_64: -m32 -static -nostdlib -fno-pie -fno-stack-protector -fomit-frame-pointer
// build narrow with clang on aarch64: --target=armv7-linux-gnueabi -static -nostdlib -fuse-ld=lld

#ifdef __arm__

enum {
	OPENAT = 322,
	EXIT_GROUP = 248
};

static long call(long number, long a, long b, long c, long d, long e, long f)
{
	register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
	register long r3 __asm__("r3") = d, r4 __asm__("r4") = e, r5 __asm__("r5") = f;
	register long r7 __asm__("r7") = number;

	__asm__ volatile("svc 0"
			 : "+r"(r0)
			 : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r7)
			 : "memory");
	return r0;
}

/* A 64-bit argument starts in an even register. */
#define WIDE(low, high) 0, low, high

#else

enum {
	OPENAT = 295,
	EXIT_GROUP = 252
};

static long call(long number, long a, long b, long c, long d, long e,
		 long f __attribute__((unused)))
{
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
			 : "memory");
	return number;
}

#define WIDE(low, high) low, high, 0

#endif

enum {
	WRITE = 4,
	NANOSLEEP = 162,
	PREAD64 = 180,
	GETUID32 = 199
};

void _start(void) /* NOLINT: the entry point's usual name */
{
	static const long time[] = { 0, 1000 };

	call(OPENAT, -100, (long)"/no/such/file", 1, 0, 0, 0);
	call(WRITE, 77, (long)"hi", 2, 0, 0, 0);
	call(PREAD64, 77, 0x1000, 9, WIDE(5, 1));
	call(NANOSLEEP, (long)time, 0, 0, 0, 0, 0);
	call(GETUID32, 0, 0, 0, 0, 0, 0);
	call(EXIT_GROUP, 0, 0, 0, 0, 0, 0);
}
