# on: 6.12 [newest]
# With no patterns: interrupts too, and none of ptrace's work.
# shellcheck disable=SC1091
. "$TESTS/cases/path-kernel/common"
spile path record --kernel -- "$PROGRAMS/ticks" 20000
check is_restored
spile path show spile.path
out_has 'gap: the entry code of an interrupt' '<hrtimer_interrupt\+0x0>$' '<__x64_sys_openat\+0x0>$'
out_lacks 'ptrace_stop|ptrace_notify|sys_futex|sys_memfd_create|overran'

# No branch of the program comes between the entry and the exit of a visit.
check awk '/gap: the entry code/ { inside = 1 } /gap: the kernel.s exit/ { inside = 0 }
	inside && !/^#/ && $3 != "?" && $4 != "?" && $4 !~ /^0xffff/ { print; exit 1 }' out
