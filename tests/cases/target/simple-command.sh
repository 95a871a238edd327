# on: host
# inside: host
# With redirections and assignments the target is still the program, and they work as in a shell.
cat >show <<'END'
#!/bin/sh
echo "$$ $# [$*] [${NAME:-}] [$(cat)]"
echo message >&2
END
chmod +x show
echo input >in
mkdir tools
cp show tools/tool

# runs COMMAND FILE LINE...: the file has those lines, with PID for the target.
runs() {
	spile -o target -c "$1" -e 'probe end { println(target()) }' </dev/null
	sed "s/^$(cat target) /PID /" "$2" >seen
	shift 2
	file_is seen "$@"
}

runs './show >said' said 'PID 0 [] [] []'
runs './show<in>said a "b >c" 2>&1' said 'PID 2 [a b >c] [] [input]' message
runs './show 2 >> said 2>/dev/null' said "$(head -n 1 said)" message 'PID 1 [2] [] []'
runs "2>'two words' ./show 3<in <&3 3<&- 1>&2" 'two words' 'PID 0 [] [] [input]' message
runs 'NAME="a b" ./show NAME=c $((1 + 2))' out 'PID 2 [NAME=c 3] [a b] []'
runs 'PATH=tools:$PATH tool i* >|said' said 'PID 1 [in] [] []'

# The shell's own words are left to it.
runs 'exec ./show >said' said 'PID 0 [] [] []'
runs 'A=1 NAME=$A$A exec ./show' out 'PID 0 [] [11] []'

spile -c "A=1 $PROGRAMS/ticks 1 >/dev/null" -e 'probe process.function("tick") { println(pid() == target()) }'
out_is 1

spile_fails -c './show <absent' -e 'probe end { println(1) }'
err_has 'cannot open absent for ./show: No such file'
spile_fails -c './show >in' -e 'probe begin { missing() }'
file_is in input
