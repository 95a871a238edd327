# on: host 6.1 6.12 newest arm64
# inside: host
spile -c "$PROGRAMS/lives" -e '
probe process.begin, process.end, process.thread.begin, process.thread.end { printdln(" ", pp(), execname(), pid(), tid()) }
probe process("'"$PROGRAMS"'/lives").end { println("program ends ", pid()) }'
main='' thread='' exiting='' running='' killed='' leaving=''
# shellcheck source=/dev/null
. ./ids
out_counts 1 "^process.thread.begin lives $main $thread\$"
out_counts 1 "^process.thread.end lives $main $thread\$"
out_counts 2 '^process.thread'
for process in $main $exiting $killed $leaving; do
	out_counts 1 "^process.begin lives $process $process\$"
	out_counts 1 "^process.end lives $process $process\$"
	out_counts 1 "^program ends $process\$"
done

# It begins again when it runs a program.
out_counts 2 "^process.begin lives $running $running\$"
