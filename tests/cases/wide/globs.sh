# on: 6.1 newest
# A glob finds every function that ftrace can hook, whether or not BTF describes it.
spile -l 'kprobe.function("[a-z]*")'
sed 's/^[^"]*"//; s/".*//' out | sort -u >listed
grep -E '^(do|vfs|ip)_[a-z_]*$' /sys/kernel/tracing/available_filter_functions | sort -u >traceable
check test "$(wc -l <traceable)" -gt 400
comm -13 listed traceable >absent
file_is absent
out_lacks '"(entry_SYSCALL_64_after_hwframe|ftrace_call)"'
