/* Preloaded into spile, it lets each thread run on for a while between being seized and stopped. */
// build libpath-slow-seize.so on x86_64: -shared -fPIC
#include <stdarg.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

long ptrace(enum __ptrace_request request, ...)
{
	va_list list;
	long arguments[3], result;

	va_start(list, request);
	for (int i = 0; i < 3; i++)
		arguments[i] = va_arg(list, long);
	va_end(list);
	result = syscall(SYS_ptrace, request, arguments[0], arguments[1], arguments[2]);
	if (request == PTRACE_SEIZE && result == 0)
		usleep(50 * 1000);
	return result;
}
