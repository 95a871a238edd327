# shellcheck shell=sh
# The vocabulary of tests/cases. A check that does not hold ends the case. Patterns are extended
# regular expressions, matched against one line at a time.

# fail MESSAGE: ends the case, showing what spile last printed.
fail() {
	for stream in out err; do
		[ -s $stream ] && echo "--- $stream" && head -n 30 $stream
	done
	echo "--- $*"
	exit 1
} >&2

# skip REASON: ends a case that cannot run here.
skip() {
	echo "$*"
	exit 77
}

# check COMMAND...: the command succeeds.
check() {
	"$@" || fail "does not hold: $*"
}

# same ACTUAL EXPECTED: the two strings are equal.
same() {
	[ "$1" = "$2" ] || fail "got '$1', expected '$2'"
}

# eventually COMMAND...: the command succeeds within a minute.
eventually() {
	attempts_left=1200
	until "$@" 2>/dev/null; do
		[ $((attempts_left -= 1)) -gt 0 ] || fail "never held: $*"
		sleep 0.05
	done
}

# Running spile. Its output goes to the file `out` and its messages to `err`.

# spile_exits STATUS ARGUMENT...
spile_exits() {
	status_wanted=$1
	shift
	"$SPILE" "$@" >out 2>err
	status_seen=$?
	[ $status_seen = "$status_wanted" ] ||
		fail "exit status $status_seen, not $status_wanted, from: spile $*"
}

spile() { spile_exits 0 "$@"; }
spile_fails() { spile_exits 1 "$@"; }

# script_refused SCRIPT PATTERN: it does not compile, and a message matches. The script's own text,
# which messages quote, does not count.
script_refused() {
	spile_fails -p4 -e "$1"
	grep -vF -e "$1" err | grep -Eq -e "$2" || fail "no message about '$1' matches: $2"
}

# spile_start ARGUMENT...: runs it in the background, as process $spile_pid.
spile_start() {
	: >out
	"$SPILE" "$@" >out 2>err &
	spile_pid=$!
}

# spile_wait [STATUS]: it ends, by default with success.
spile_wait() {
	wait "$spile_pid"
	status_seen=$?
	[ $status_seen = "${1:-0}" ] || fail "exit status $status_seen, not ${1:-0}, from spile"
}

# spile_stop [SIGNAL]: it ends with success on a signal, by default Ctrl-C's.
spile_stop() {
	kill -"${1:-INT}" "$spile_pid"
	spile_wait 0
}

# Looking at files.

# file_is FILE LINE...: it holds exactly those lines; with none, it is empty.
file_is() {
	file_checked=$1
	shift
	if [ $# = 0 ]; then
		[ ! -s "$file_checked" ] || fail "$file_checked is not empty"
	else
		printf '%s\n' "$@" >expected
		files_match expected "$file_checked"
	fi
}

# files_match EXPECTED ACTUAL
files_match() { diff -u "$1" "$2" >&2 || fail "$2 differs from $1"; }

# file_has FILE PATTERN...: each pattern matches some line.
file_has() {
	file_checked=$1
	shift
	for pattern_checked; do
		grep -Eq -e "$pattern_checked" "$file_checked" ||
			fail "no line of $file_checked matches: $pattern_checked"
	done
}

# file_counts FILE COUNT PATTERN: that many lines match.
file_counts() {
	lines_seen=$(grep -Ec -e "$3" "$1")
	[ "$lines_seen" = "$2" ] || fail "$lines_seen lines of $1, not $2, match: $3"
}

out_is() { file_is out "$@"; }
out_is_file() { files_match "$1" out; }
out_has() { file_has out "$@"; }
out_lacks() { file_counts out 0 "$1"; }
out_counts() { file_counts out "$@"; }
# The hints about slow traps and slow removal depend on the machine, and have tests of their own.
err_is() {
	sed -Ei "/^hint: the (probes' traps|kernel removes)/d" err
	file_is err "$@"
}
err_has() { file_has err "$@"; }
err_lacks() { file_counts err 0 "$1"; }

# out_joined_has PATTERN: it matches the whole output, with a space in place of each newline.
out_joined_has() {
	tr '\n' ' ' <out | grep -Eq -e "$1" || fail "the joined output does not match: $1"
}

# free_port: prints a TCP port of loopback that nothing has.
free_port() {
	python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# frames_are PATTERN: it matches all the functions of the printed stacks, each followed by a space.
# A frame with no name is `?`, and the line that ends a cut stack is `cut`.
frames_are() {
	frames_seen=$(sed -n 's/^ 0x[0-9a-f]* : \([^+ ]*\).*/\1/p; s/^ 0x.*/?/p; s/^ <stack cut.*/cut/p' out |
		tr '\n' ' ')
	echo "$frames_seen" | grep -Eq -e "^$1\$" || fail "the frames are: $frames_seen"
}

# Devices for probes to watch. Cases share a boot, so each of these may find its work already done.

guest_only() {
	[ "$MACHINE" != host ] || fail "this changes the whole system, so it runs only in a guest"
}

# make_ram_disk: sets $disk to a 16 MiB device that takes bios directly, with no request queue.
make_ram_disk() {
	guest_only
	check modprobe brd
	disk=/dev/ram0
}

# make_loop_disk: sets $disk to a new 16 MiB device whose I/O goes through the request layer.
make_loop_disk() {
	guest_only
	check modprobe loop
	disk=$(losetup -f)
	check truncate -s 16M "/run/${disk##*/}.image"
	check losetup "$disk" "/run/${disk##*/}.image"
}

# mount_nfs: sets $nfs to a folder that this kernel serves to itself over NFS 4.1.
mount_nfs() {
	guest_only
	nfs=/run/nfs
	[ -d $nfs ] && return
	check modprobe -a nfsd nfsv4
	# The server will end its grace period early only if it has this folder to track clients in.
	# Newer kernels need a daemon for that, and so are left to wait out the shortest period.
	mkdir -p $nfs /run/exported /var/lib/nfs/v4recovery
	check mount -t tmpfs exported /run/exported
	check mount -t nfsd nfsd /proc/fs/nfsd
	for setting in 'versions:-3 +4' 'nfsv4gracetime:10' 'portlist:tcp 2049' 'threads:2'; do
		echo "${setting#*:}" >"/proc/fs/nfsd/${setting%%:*}" || fail "nfsd refuses $setting"
	done
	echo Y >/proc/fs/nfsd/v4_end_grace 2>/dev/null
	eventually grep -q Y /proc/fs/nfsd/v4_end_grace
	# With no mountd to answer the kernel's questions, the answers go into its caches beforehand.
	expiry=$((0x7fffffff)) insecure=0x2 no_subtree_check=0x400 fsid=0x2000
	flags=$((insecure | no_subtree_check | fsid))
	echo "nfsd 127.0.0.1 $expiry self" >/proc/net/rpc/auth.unix.ip/channel
	echo "self /run/exported $expiry $flags 65534 65534 0" >/proc/net/rpc/nfsd.export/channel
	printf 'self 1 \\x00000000 %s /run/exported\n' $expiry >/proc/net/rpc/nfsd.fh/channel
	check /run/bin/busybox mount -t nfs4 -o vers=4.1,addr=127.0.0.1,clientaddr=127.0.0.1 \
		127.0.0.1:/ $nfs
}

# make_file_system: sets $folder to the root of a new ext4 file system on the loop device $disk.
make_file_system() {
	make_loop_disk
	folder=/run/${disk##*/}
	check mkfs.ext4 -q -b 4096 -O ^has_journal -E lazy_itable_init=0 "$disk"
	check mkdir "$folder"
	check mount -o noatime "$disk" "$folder"
}

# make_networks: joins the network namespaces left and right, in which `ip netns exec` runs commands,
# through the router in middle. Each knows its neighbours already, so that the links are quiet.
#   left: 10.1.0.2 fd01::2 (l0) -- (m1) 10.1.0.1 middle 10.2.0.1 (m2) -- (r0) 10.2.0.2 fd02::2 :right
make_networks() {
	guest_only
	[ -e /run/netns/right ] && return
	for side in left middle right; do
		check ip netns add $side
		check ip netns exec $side sh -c 'cd /proc/sys/net/ipv6/conf/default &&
			echo 0 >accept_dad && echo 0 >router_solicitations && ip link set lo up'
	done
	check ip netns exec middle sh -c 'cd /proc/sys/net &&
		echo 1 >ipv4/ip_forward && echo 1 >ipv6/conf/all/forwarding'
	link_to_middle left l0 1 1500
	link_to_middle right r0 2 1280
}

# link_to_middle NAMESPACE DEVICE NUMBER MTU
link_to_middle() {
	check ip -n middle -batch - <<-EOF
		link add m$3 address 2:0:0:0:$3:1 mtu $4 type veth peer $2 address 2:0:0:0:$3:2 mtu $4 netns $1
		link set m$3 up
		address add 10.$3.0.1/24 dev m$3
		address add fd0$3::1/64 dev m$3
		neighbour add 10.$3.0.2 lladdr 2:0:0:0:$3:2 dev m$3
		neighbour add fd0$3::2 lladdr 2:0:0:0:$3:2 dev m$3
	EOF
	check ip -n "$1" -batch - <<-EOF
		link set $2 up
		address add 10.$3.0.2/24 dev $2
		address add fd0$3::2/64 dev $2
		neighbour add 10.$3.0.1 lladdr 2:0:0:0:$3:1 dev $2
		neighbour add fd0$3::1 lladdr 2:0:0:0:$3:1 dev $2
		route add default via 10.$3.0.1
		route add default via fd0$3::1
	EOF
}
