# on: host
total() { awk '{ sum += $NF } END { print sum }' "$1"; }

spile profile --format folded -F 1000 -o - -c "$PROGRAMS/stacks spin 300"
out_counts "$(wc -l <out)" '^[^; ]+(;[^;]+)* [0-9]+$'
grep '^stacks;_start;__libc_start_main;__libc_start_call_main;main;spin' out >spinning
check [ $(($(total spinning) * 10)) -gt $(($(total out) * 9)) ]
file_has spinning ';spin;.*;do_syscall_64;'

"$PROGRAMS/stacks" spin 100000 &
spile profile --format pprof -x $! -T 0.3 -o profile.gz
HOME=$PWD check go tool pprof -symbolize=none -traces profile.gz >out
out_has '^Type: cpu$'
out_joined_has ' spin +main +__libc_start_call_main +__libc_start_main +_start +stacks '

# A command that fails is still profiled, and one that cannot start leaves the file alone.
spile_fails profile --format folded -o kept -c "$PROGRAMS/stacks spin 50; exit 3"
spile_fails profile --format html -o kept -c ./missing
file_has kept ';main;spin'

spile_fails profile -c true
err_has 'give -o FILE'
spile_fails profile -o missing/file -c 'touch ran'
err_has 'cannot write missing/file'
check [ ! -e ran ]
spile_fails profile -o file --format svg -c true
err_has 'html, folded or pprof'
spile_fails profile -o file -F 0 -c true
err_has '^ERROR: -F takes a number'

# A thread's name is escaped, and a semicolon cannot pass for the end of a frame.
odd=$(printf 'a\tb;c')
cp "$PROGRAMS/stacks" "$odd"
spile profile --format folded -o - -- "./$odd" spin 100
out_has '^a\\tb:c;_start;.*;main;spin'
