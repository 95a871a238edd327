# on: host
# inside: host
# Each line is printed or counted, however long the reader stalls; and exit() and end probes work.
read_late() {
	eventually test -e finished
	cat >out
}
"$SPILE" -s 1 -c "$PROGRAMS/crowd 4 10000; touch finished" -e "
	probe process(\"$PROGRAMS/crowd\").function(\"speak\") { println(user_string(\$text)) }
	probe end { println(\"end\") }" 2>err | read_late
lost=$(sed -n 's/^WARNING: lost \([0-9]*\) output records$/\1/p' err | tail -n 1)
check test "$lost" -gt 0
out_counts $((40000 - lost)) '^(a{200}|b{200}|c{200}|d{200})$'
same "$(tail -n 1 out)" end

rm finished
"$SPILE" -w -s 1 -c "$PROGRAMS/crowd 1 30000; touch finished" -e "global hits
	probe process(\"$PROGRAMS/crowd\").function(\"speak\") { println(user_string(\$text)); if (++hits == 20000) exit() }
	probe end { println(\"end \", hits) }" 2>err | read_late
lost=$(sed -n 's/^WARNING: lost \([0-9]*\) output records$/\1/p' err | tail -n 1)
out_counts $((20000 - lost)) '^a{200}$'
same "$(tail -n 1 out)" 'end 20000'
