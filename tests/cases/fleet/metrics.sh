# on: host
cat >metrics.stp <<'END'
global calls, odd, quoted, big[20000], total
function double(number) { return 2 * number }
function shout(text) { return text . "!" }
probe begin {
	odd["quote\" slash\\ line\n tab\t é \xff", 7] = 1
	odd["quote\" slash\\ line\n tab\t é \xfe", 7] = 2
	quoted["\"a\\\"b\\tc\"..."] = 3
	for (i = 0; i < 4000; i++) big[i] = i
	println("ready")
}
probe process(@1).function("tick") { calls[$number % 2]++; total++ }
probe prometheus {
	$value .= "# TYPE calls counter\n"
	@prometheus_dump_array1(calls, "calls", "parity")
	@prometheus_dump_array2_map(odd, "odd", "text", "number", double, shout, double)
	@prometheus_dump_array1_unquoted(quoted, "quoted", "text")
}
probe prometheus {
	@prometheus_dump_array0(total, "total")
	@prometheus_dump_array1(big, "big", "i") @prometheus_dump_array1(big, "bigger", "i")
	@prometheus_dump_array1(big, "biggest", "i")
}
END
cp "$PROGRAMS/ticks" .
spile_start --listen 0 metrics.stp ./ticks
eventually grep -q ready out
err_has '^Serving http://127.0.0.1:[0-9]+/metrics$'
url=$(sed -n 's/^Serving //p' err)
address=${url#http://} address=${address%/*}
get() { curl --noproxy '*' -sS "$@"; }

./ticks 5
check get -f "$url" -o page
file_has page '^calls\{parity="0"\} 3$' '^calls\{parity="1"\} 2$' '^total 5$' \
	'^odd\{text="quote\\" slash\\\\ line\\n tab	 é \\\\xff!",number="14"\} 2$' \
	'^quoted\{text="a\\"b\\\\tc\.\.\."\} 3$'
file_counts page 12000 '^big'
same "$(get -o /dev/null -w '%{http_code}' "http://$address/other")" 404
same "$(get -o /dev/null -w '%{http_code}' -d x "$url")" 405

# Prometheus itself scrapes it, and finds the labels as they were.
server=127.0.0.1:$(free_port)
cat >prometheus.yml <<END
scrape_configs:
  - { job_name: spile, scrape_interval: 1s, static_configs: [targets: ["$address"]] }
END
prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address="$server" \
	2>prometheus.log &
prometheus=$!
is_one() { get -G "http://$server/api/v1/query" --data-urlencode "query=$1" | grep -q ',"1"\]'; }
./ticks 4
eventually is_one 'sum(calls) == bool 9'
check is_one 'odd{text="quote\" slash\\ line\n tab\t é \\xfe!"} == bool 4'
check is_one 'count(biggest) == bool 4000'
kill $prometheus

"$SPILE" --listen "$address" -e 'probe prometheus {}' 2>second && fail "two sessions share a port"
file_has second "cannot listen on $address: Address already in use"
spile_stop

# A handler that fails gives no metrics, rather than some. It runs in the kernel for a shared global.
for executor in -w --in-kernel; do
	spile_start $executor --suppress-handler-errors --listen 127.0.0.1:0 -e 'global n
		probe begin { println("ready") }
		probe prometheus { @prometheus_dump_array0(n, "n") if (n++ == 1) error("broken") }'
	eventually grep -q ready out
	url=$(sed -n 's/^Serving //p' err)
	same "$(get "$url")" 'n 0'
	same "$(get -o /dev/null -w '%{http_code}' "$url")" 500
	same "$(get "$url")" 'n 2'
	kill -INT "$spile_pid"
	wait "$spile_pid"
done

# With no --listen, the metrics are a file.
export SPILE_RUN_DIR="$PWD/run"
spile -m own -c 'cat run/own/__prometheus' -e 'probe prometheus { $value = "up 1\n" }'
out_is 'up 1'

spile_fails --listen 0 -e 'probe begin {}'
err_has 'nothing to serve'
for address in 70000 :80 127.0.0.1 ::1:80; do
	spile_fails --listen $address -e 'probe prometheus {}'
	err_has 'should be like 9900'
done
ldd "$SPILE" >out
out_lacks microhttpd
