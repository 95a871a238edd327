# on: 6.1 6.12 newest arm64
# Each number has the name that the kernel's headers give it, and wild arguments do no harm.
# A number that has no name is still seen, and this kernel has no such call.
spile -DMAXSTRINGLEN=1024 -c "$PROGRAMS/every_call" -e '
probe syscall.* { if (pid() == target() && uid()) printf("%d %s(%s)\n", syscall_nr, ppfunc(), argstr) }
probe syscall.unknown.return { if (pid() == target() && retval != -38) warn(sprint(syscall_nr) . " has no name") }'
err_is
if [ "$ARCH" = x86_64 ]; then
	sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$/\2 sys_\1/p' \
		/usr/include/x86_64-linux-gnu/asm/unistd_64.h |
		grep -Ev ' sys_(exit|rt_sigreturn|sync|pause|v?fork|u(ret)?probe)$' >names
	check [ "$(wc -l <names)" -gt 350 ]
	sed 's/(.*//' out | grep -vxFf - names >missed
	file_is missed
fi
check [ "$(wc -l <out)" -gt 300 ]
out_has 'sys_read\(-1, 0xffffffffffffffff, 18446744073709551615\)$' \
	'sys_chdir\(0xffffffffffffffff\)$' 'sys_getpid\(\)$' '^472 sys_fchroot\(-1, 0xffffffff\)$'
for number in 400 511 512 519; do
	out_has "^$number sys_unknown\($number(, 0xffffffffffffffff){6}\)$"
done
