# on: host
# A server of this test's own, on loopback. Hosts one and two are it; "down" never connects, and
# "silent" never answers.
port=$(free_port)
mkdir -p bin /run/sshd
ssh-keygen -q -t ed25519 -N '' -f host-key
ssh-keygen -q -t ed25519 -N '' -f user-key
cat >sshd.conf <<END
ListenAddress 127.0.0.1:$port
HostKey $PWD/host-key
AuthorizedKeysFile $PWD/user-key.pub
AuthenticationMethods publickey
KexAlgorithms curve25519-sha256
PidFile none
StrictModes no
SetEnv PATH=$PWD/bin:/usr/bin:/bin HOME=$PWD ASAN_OPTIONS=$ASAN_OPTIONS
END
cat >ssh.conf <<END
Host down
	ProxyCommand false
Host silent
	ProxyCommand sh -c 'echo \$\$ >$PWD/connecting; exec sleep 1000'
Host *
	HostName 127.0.0.1
	Port $port
	BatchMode yes
	IdentityAgent none
	IdentityFile $PWD/user-key
	UserKnownHostsFile $PWD/known-hosts
END
echo "[127.0.0.1]:$port $(cat host-key.pub)" >known-hosts
printf '#!/bin/sh\necho $$ >%s/ssh.pid\nexec /usr/bin/ssh -F %s/ssh.conf "$@"\n' "$PWD" "$PWD" >bin/ssh
chmod +x bin/ssh
ln -s "$SPILE" bin/spile
PATH=$PWD/bin:$PATH
/usr/sbin/sshd -D -e -f "$PWD/sshd.conf" 2>sshd.log &
eventually grep -q listening sshd.log

# The script is a local file, and no shell sees the arguments.
echo 'global g = "" probe oneshot { printf("%d %s [%s] [%s] [%s] %s", remote_id(), remote_uri(), @1, @2, @3, g) }' >local.stp
spile --remote one --remote "ssh://root@two:$port" --remote-prefix -G 'g=a b' local.stp \
	-- "it's \$HOME \`id\` *" '' -x
sort -o out out
out_is "0: 0 one [it's \$HOME \`id\` *] [] [-x] a b" \
	"1: 1 ssh://root@two:$port [it's \$HOME \`id\` *] [] [-x] a b"
err_is

# Lines that are printed in pieces stay whole, and one host's failure leaves the others alone.
spile_fails --remote one --remote down --remote two --remote direct:// -o lines -e 'global n
	probe timer.us(200) { printf("%d,", remote_id()); if (++n % 5 == 0) println("") if (n == 500) exit() }'
for index in 0 2 3; do
	file_counts lines 100 "^($index,){5}\$"
done
err_has '^ERROR: down: cannot connect$'
spile_fails --remote one --remote two -e 'probe oneshot { if (remote_id()) error("broken") println("fine") }'
out_is fine
err_has '^two: ERROR: broken' '^ERROR: two: spile ended with status 1$'
spile_fails --remote one --remote-command absent -e 'probe oneshot {}'
err_has 'one: cannot run absent there'

spile --remote one --json -c "$PROGRAMS/ticks 2" -e 'global n probe process.function("tick") { n++ }'
out_is '{"type":"global","name":"n","key":[],"value":2,"remote":0,"host":"one"}'

# Ctrl-C runs the end probes, and does not wait for a host that has yet to answer.
waiting='probe begin { println(pid()) } probe timer.s(100) {} probe end { println("end") }'
spile_start --remote one --remote silent -e "$waiting"
eventually grep -q '[0-9]' out
eventually [ -s connecting ]
kill -INT "$spile_pid"
spile_wait 1
out_has '^end$'
err_has 'silent: stopped before it had started'
kill -KILL "$(cat connecting)"

# The far side ends when the connection is lost, and when the near side is killed.
is_gone() { [ ! -e "/proc/$1/exe" ]; }
for victim in ssh spile; do
	spile_start --remote one -e "$waiting"
	eventually grep -q '[0-9]' out
	far=$(head -n 1 out)
	if [ $victim = ssh ]; then
		kill -KILL "$(cat ssh.pid)"
		spile_wait 1
		err_has '^ERROR: one: '
	else
		kill -KILL "$spile_pid"
	fi
	eventually is_gone "$far"
done

for host in '' -oProxyCommand=true libvirt://guest; do
	spile_fails --remote "$host" -e 'probe oneshot {}'
	err_has 'takes \[USER@\]HOST'
done
spile_fails --agent </dev/null
err_has 'has sent no request'
