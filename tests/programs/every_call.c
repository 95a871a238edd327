/*
 * every_call: as an unprivileged user, makes each system call that returns at once, with -1 for
 * every argument. It calls close(-77) first.
 */
#include <err.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_left_out(long number)
{
	static const long numbers[] = {
		SYS_exit,  SYS_exit_group, SYS_rt_sigreturn, SYS_sync,
#ifdef __x86_64__
		SYS_pause, SYS_fork,	   SYS_vfork,	     335,
		336, /* these two are for uprobes */
#endif
	};

	for (size_t i = 0; i < sizeof(numbers) / sizeof(*numbers); i++)
		if (numbers[i] == number)
			return 1;
	return 0;
}

int main(void)
{
	if (setgid(65534) || setuid(65534))
		err(1, "setuid");
	close(-77);
	for (long number = 0; number < 520; number++)
		if (!is_left_out(number))
			syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
	_exit(0);
}
