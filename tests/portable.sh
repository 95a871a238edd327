# shellcheck shell=sh
# portable.sh SPILE TICKS: uses every part of a portable spile, in a root that holds only it and a static
# tests/programs/ticks.c. tests/install runs this, in a mount namespace of its own or in a guest.
set -eu
root=$(mktemp -d)
mkdir "$root/proc" "$root/sys" "$root/dev" "$root/tmp"
cp "$1" "$root/spile"
cp "$2" "$root/ticks"
for folder in proc sys dev; do
	mount --rbind "/$folder" "$root/$folder"
done
alone() { chroot "$root" /spile "$@"; }

# gives PATTERN ARGUMENT...
gives() {
	pattern=$1
	shift
	alone "$@" >"$root/tmp/out" || { echo "failed: spile $*" && exit 1; }
	grep -Eq "$pattern" "$root/tmp/out" || { cat "$root/tmp/out" && echo "no '$pattern' from: spile $*" && exit 1; }
}

# shellcheck disable=SC2016
count='probe process.function("tick") { print($number) }'
gives '^ENOENT$' -e 'probe oneshot { println(errno_str(2)) }'
gives '^012$' -c '/ticks 3' -e "$count"
gives '^012$' --in-process -c '/ticks 3' -e "$count"
gives '^main.* \[ticks\]' -c '/ticks 1' -e 'probe process.function("tick") { print(sprint_ubacktrace()) }'
alone path record --source translate -o /tmp/path -- /ticks 3
gives '^ +3 .* tick' path calls /tmp/path
gives ' (mov|ldr) ' path show --instructions /tmp/path
gives '^ok +decoder' doctor

chroot "$root" /spile --listen 0 -T 60 -e 'global answer = 42
	probe prometheus { @prometheus_dump_array0(answer, "answer") }' 2>"$root/tmp/err" &
until url=$(grep -o 'http://[^ ]*' "$root/tmp/err"); do
	kill -0 $!
	sleep 1
done
busybox wget -qO "$root/tmp/page" "$url"
kill $!
wait $!
grep -q '^answer 42' "$root/tmp/page"
