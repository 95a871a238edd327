# on: host arm64
refused() {
	pattern=$1
	shift
	spile_fails path record "$@"
	err_has "$pattern"
	check [ ! -e spile.path ]
}

refused 'either a command or -x'
refused "'true' would be a command, but -x already names the target" -p 1 true
refused 'cannot run ./absent: No such file' ./absent
refused 'no such process' -p 2147483647
refused "process ID, not 'x'" -p x
refused "auto, translate, step, pt or bts, not 'guess'" --source guess true
refused "number of seconds, or a time such as 500ms, not '-1'" --duration -1 true
refused "size such as .* not '3 apples'" --last '3 apples' true
refused 'takes a size from 4K' --last 10 true
refused 'no option --fast' --fast true
refused 'needs a value' --last
refused 'cannot write absent/file' -o absent/file true
refused 'cannot write /dev/full: No space' -o /dev/full true

# A mistake does not cost the recording that was there.
echo precious >kept.path
spile_fails path record -o kept.path ./absent
file_is kept.path precious
