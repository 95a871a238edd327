# on: 6.1 newest arm64
. "$TESTS/aliases.sh"
answers_for 'kprocess\..*'
fire "$PROGRAMS/lives" '
@define is_ours %( target_set_pid(pid()) %)
probe kprocess.create { if (@is_ours) printdln(" ", "create", tid(), new_pid, new_tid, task_execname(task)) }
probe kprocess.start { if (@is_ours) println("start ", tid()) }
probe kprocess.exec { if (@is_ours) printdln(" ", name, tid(), filename, args) }
probe kprocess.exec_complete { if (@is_ours) printdln(" ", "complete", tid(), success, errno, retstr, cmdline_str()) }
probe kprocess.exit { if (@is_ours) printdln(" ", "exit", tid(), code) }
probe kprocess.release { if (target_set_pid(pid)) printdln(" ", "release", released_pid, released_tid, tid()) }
probe syscall.close { if (fd == -77) printdln(" ", "orphan", @is_ours, target_set_pid(stp_pid())) }
probe end { target_set_report() }'
main='' thread='' exiting='' running='' killed='' leaving='' orphan=''
# shellcheck source=/dev/null
. ./ids
out_has "^create $main $main $thread lives\$" "^create $main $exiting $exiting lives\$" \
	"^start $thread\$" "^start $killed\$" \
	"^execve $running \"/no/such/program\" \[\"none\"\]\$" \
	"^complete $running 0 -2 -2 \(ENOENT\) .*/lives\$" "^complete $running 1 0 0 lives two words\$" \
	"^exit $thread 0\$" "^exit $exiting 768\$" "^exit $killed 15\$" \
	"^release $main $thread $thread\$" "^release $exiting $exiting $main\$" \
	'^orphan 1 0$' "^$main begat $leaving\$" "^$leaving begat $orphan\$"
out_counts 6 '^create '
out_counts 6 '^start '
all_have_fired
