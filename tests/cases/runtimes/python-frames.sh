# on: host 6.1 newest
# Python's frames are among the native ones, in every form of a stack, after the process has gone.
cat >a.py <<'END'
import os
class Till:
    def settle(self):
        os.getppid()
def checkout():
    sorted([1], key=lambda item: Till().settle())
checkout()
checkout()
END
file=$PWD/a.py
for python in ${SPILE_PYTHONS:-/usr/bin/python3}; do
	spile -c "$python $file" -e '
		global keys
		probe syscall.getppid {
			if (pid() != target()) next
			keys[ubacktrace()]++
			print_ubacktrace()
		}
		probe end { foreach (key in keys) printf("%d times\n%s", keys[key], sprint_ustack(key)) }'
	err_is
	loop='_PyEval_EvalFrameDefault[^ ]* '
	frames_are "(_*getppid .*${loop}Till.settle (.*$loop)?checkout.<locals>.<lambda> [^c].*${loop}checkout (.*$loop)?<module> .*PyEval_EvalCode .*_start ){2}"
	out_counts 2 '^1 times$'
	grep '^[^ ].*\[python]$' out | sort -u >named
	file_is named "<module> at $file:7 [python]" "<module> at $file:8 [python]" \
		"Till.settle at $file:4 [python]" "checkout at $file:6 [python]" \
		"checkout.<locals>.<lambda> at $file:6 [python]"

	# A handler that looks inside a stack has the same text.
	spile -c "$python $file" -e 'probe syscall.getppid {
		if (pid() == target() && isinstr(sprint_ubacktrace(), "Till.settle"))
			print(sprint_ubacktrace())
	}'
	grep '\[python]$' out | sort -u >seen
	files_match named seen
done
