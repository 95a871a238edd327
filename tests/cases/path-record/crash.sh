# on: host arm64
# When a command dies of a signal, record tells where, and how it came there.
ulimit -c 0
line=$(grep -n 'the last line' "$TESTS/programs/path-within.c" | cut -d: -f1)

for option in --last=64K --within=handle; do
	spile_exits 139 path record $option -- "$PROGRAMS/path-within" crash
	tr '\n' ' ' <err >joined
	file_has joined "killed by SIGSEGV.* handle at [^ ]*path-within.c:$line .* serve at .* main at .* _start "
	tail -n 1 err >last
	file_has last "path-within.c:$line +\*\(volatile int \*\)sink = 0;"
	err_has 'path-within.c:[0-9]+ +__atomic_add_fetch\(&inner_calls|if \(request == CRASH\)'
done
