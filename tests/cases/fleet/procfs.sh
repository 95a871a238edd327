# on: host
export SPILE_RUN_DIR="$PWD/run"
folder=run/knobs

for executor in -w --in-kernel; do
	spile_start $executor -m knobs -e 'global level = 7, reads, lines
		probe begin { println("ready") }
		probe procfs("level").read { $value = "stale"; $value = sprintf("%d\n", level) }
		probe procfs("level").write { level = strtol($value, 10) }
		probe procfs("a/b").umask(022).read.maxsize(64) {
			reads++
			for (i = 0; i < 500; i++) $value .= sprintf("line %d\n", i)
		}
		probe procfs("a/b").read { $value .= sprintf("read %d\n", reads) }
		probe procfs.write { if ($value == "quit") exit() else lines++ }
		probe procfs("lines").read { $value = sprint(lines) }'
	eventually grep -q ready out
	same "$(stat -c %a $folder/level $folder/a/b $folder/command | tr '\n' ' ')" '600 444 200 '

	same "$(cat $folder/level)" 7
	for level in 1 22 3; do
		echo $level >$folder/level
		same "$(cat $folder/level)" $level
	done
	exec 3>$folder/level
	for level in 44 5; do
		echo $level >&3
		same "$(cat $folder/level)" $level
	done
	exec 3>&-

	# An answer outgrows MAXSTRINGLEN, and a reader that dawdles holds up no other.
	exec 3<$folder/a/b
	same "$(tail -n 1 $folder/a/b)" 'read 2'
	cat <&3 >first
	exec 3<&-
	file_counts first 500 '^line '
	file_has first '^read 1$'

	writers=
	for _ in 1 2 3 4; do
		for _ in $(seq 25); do echo line >$folder/command; done &
		writers="$writers $!"
	done
	# shellcheck disable=SC2086
	wait $writers
	same "$(cat $folder/lines)" 100

	"$SPILE" -m knobs -e 'probe procfs.write {}' 2>second && fail "two sessions share a folder"
	file_has second 'another session has the folder'
	printf quit >$folder/command
	spile_wait
	err_is
	check [ ! -e $folder ]
done

script_refused 'probe procfs.read { println($value) }' 'can only be set'
script_refused 'probe procfs.write { $value = "" }' 'can only be read'
script_refused 'probe procfs("../x").read {}' 'begin with a dot'
spile -L 'procfs("x").read'
out_is 'procfs("x").read $value:string'
