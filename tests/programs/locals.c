/*
 * locals: has each of two threads set a thread-local variable, and then call look() and pass a
 * mark. Given libraries, it loads each in turn, has that do the same, and unloads it.
 */
// build locals:
// build locals-static: -static -DALONE
// build locals-clang with clang:
// build liblocals.so: -shared -fPIC -DLIBRARY
// build liblocals-exec.so: -shared -fPIC -DLIBRARY -ftls-model=initial-exec
// build liblocals-hidden.so: -shared -fPIC -DLIBRARY -fvisibility=hidden
// build liblocals-large.so: -shared -fPIC -DLIBRARY -DLARGE
// build liblocals-clang.so with clang: -shared -fPIC -DLIBRARY -fvisibility=protected
// build liblocals-gnu2.so on x86_64: -shared -fPIC -DLIBRARY -mtls-dialect=gnu2
// build liblocals-gnu2-large.so on x86_64: -shared -fPIC -DLIBRARY -mtls-dialect=gnu2 -DLARGE
// build liblocals-trad.so on aarch64: -shared -fPIC -DLIBRARY -mtls-dialect=trad
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <sys/sdt.h>

/* A large block does not fit in the room that the loader keeps beside each thread. */
#ifdef LARGE
#define PADDING 9000
#else
#define PADDING 3
#endif

__thread long padding[PADDING] = { 1 };
__thread long own;
__thread int row[4] = { 5, 6, 7, 8 };

__attribute__((noinline)) void look(void)
{
	__asm__ volatile("" : : : "memory");
}

__attribute__((visibility("default"), noinline)) void *set(void *number)
{
	own = (long)number + padding[0] - 1;
	look();
	STAP_PROBE3(locals, passed, own, row[2], row[(long)number & 3]);
	return NULL;
}

#ifndef LIBRARY

static void run(void *(*function)(void *))
{
	pthread_t thread;

	function((void *)11);
	pthread_create(&thread, NULL, function, (void *)22);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv __attribute__((unused)))
{
	if (argc == 1)
		run(set);
#ifndef ALONE
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);

		if (!library)
			errx(1, "%s", dlerror());
		run((void *(*)(void *))dlsym(library, "set"));
		dlclose(library);
	}
#endif
	return 0;
}

#endif
