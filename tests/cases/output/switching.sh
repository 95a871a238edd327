# on: host
# switch_file() and SIGUSR2 go on in the next file that is not there.
echo earlier >log.1
ln -s log.1 log.2
spile -o log -e 'probe oneshot { println(1); switch_file(); println(2); switch_file(); println(3) }'
same "$(cat log log.1 log.3 log.4 | xargs)" '1 earlier 2 3'

script='probe begin { println("first") } probe end { println("last") }'
for way in '' '--remote direct://'; do
	rm -f log*
	# shellcheck disable=SC2086
	spile_start $way -o log -e "$script"
	eventually test -s log
	kill -USR2 "$spile_pid"
	eventually test -e log.1
	spile_stop TERM
	file_is log first
	file_is log.1 last
done

spile_start -e "$script"
eventually test -s out
kill -USR2 "$spile_pid"
spile_stop TERM
out_is first last
