# on: host
for megabytes in 1 3; do
	spile -s $megabytes -c "$PROGRAMS/ticks 1000" -e 'probe process.function("tick") { println($number) }'
	seq 0 999 >numbers
	out_is_file numbers
done
spile_fails -s 0 -e 'probe oneshot { println(1) }'
err_has '-s'
