# on: newest [6.1]
# Events are confined to a cgroup or a container, whose paths and IDs are then the ones meant.
guest_only
top=/sys/fs/cgroup
[ -e $top/cgroup.procs ] || check mount -t cgroup2 none $top
id=$(printf 'c0ffee%058d' 1) other=$(printf 'c0ffee%058d' 2)
box=/kubepods.slice/pod.slice/cri-containerd-$id.scope
check mkdir -p "$top$box/inner" "$top/docker/$other" "$top/libpod-conmon-$id.scope" image app
cp "$PROGRAMS/ticks" "$PROGRAMS/stacks" image/
chmod 755 .
in_cgroup() { echo "sh -c 'echo \$\$ >$top$1/cgroup.procs; exec $2'"; }

# A process that starts later is covered, and so is a cgroup below.
ticks="$PROGRAMS/ticks 1"
work="$(in_cgroup "$box/inner" "$ticks"); $(in_cgroup "/docker/$other" "$ticks")
	$(in_cgroup "/libpod-conmon-$id.scope" "$ticks"); $ticks"
script="probe process(\"$PROGRAMS/ticks\").function(\"tick\") { printdln(\" \", cgroup_path(), cgroup_id(), container_id()) }"
inner="$box/inner $(stat -c %i "$top$box/inner") $id"
spile -c "$work" -e "$script"
out_is "$inner" "/docker/$other $(stat -c %i "$top/docker/$other") $other" \
	"/libpod-conmon-$id.scope $(stat -c %i "$top/libpod-conmon-$id.scope") " '/ 1 '
spile --cgroup $top/kubepods.slice -c "$work" -e "$script"
out_is "$inner"

spile_fails --container c0ffee -e "$script"
err_has 'IDs of several containers'
spile_fails --container bad -e "$script"
err_has 'no running container'
spile_fails --container "$other" -e "$script"
err_has 'has no process'
spile_fails --cgroup /none -e "$script"
err_has 'cannot find the cgroup'

# The container has its own mounts, processes and users. Its first process is 1, and user 7, there.
cat >start <<END
echo \$\$ >$top$box/cgroup.procs
exec unshare -mpf --kill-child --map-user=7 --map-group=8 --keep-caps sh -c 'mount --bind image app; touch ready
	until [ -e go ]; do sleep 0.1; done; app/ticks 1; exec app/stacks nap 100000'
END
sh start &
eventually test -e ready
first=$(pgrep -P $!)
spile --container "containerd://$id" -e "probe begin { system(\"touch go\") }
	probe process(\"$PWD/app/ticks\").function(\"tick\") {
		printdln(\" \", ppid() == $first, ns_ppid(), ns_pid() == ns_tid() && ns_pid() < pid(), ns_uid(), ns_egid(), uid())
		exit()
	}"
out_is '1 1 1 7 8 0'
spile --target-namespaces "$first" -e "probe oneshot {
	printdln(\" \", task_ns_pid(pid2task($first)), task_ns_euid(pid2task($first)), ns_pid()) }"
out_is '1 7 0'

eventually grep -q nanosleep "/proc/$first/stack"
spile profile --off-cpu --container "$id" -T 0.5 -o waits.folded
same "$(cut -d';' -f1 waits.folded | sort -u | xargs)" 'stacks unshare'
file_has waits.folded '^stacks;_start;.*;main;.*do_nanosleep'
