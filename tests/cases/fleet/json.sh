# on: host
# is_json FILE: every line is strict UTF-8 and a JSON object with a type.
is_json() {
	check python3 -c 'import json, sys
for line in open(sys.argv[1], "rb"): json.loads(line.decode())["type"]' "$1"
}

spile --json -c 'echo from the command' -e 'global count, name, table, times, never
	probe begin {
		printf("say \"%d\"\n", 1); println("é\t\\"); warn("careful")
		count = -3; name = "a\nb"; table["k\"", 2] = "v"; times[1] <<< 2; times[1] <<< 6
		if (count_of_nothing()) never <<< 1
	}
	function count_of_nothing() { return 0 }'
out_is '{"type":"print","text":"say \"1\"\n"}' '{"type":"print","text":"é\u0009\\\n"}' \
	'{"type":"warning","text":"careful"}' \
	'{"type":"global","name":"count","key":[],"value":-3}' \
	'{"type":"global","name":"name","key":[],"value":"a\nb"}' \
	'{"type":"global","name":"table","key":["k\"",2],"value":"v"}' \
	'{"type":"global","name":"times","key":[1],"value":{"count":2,"min":2,"max":6,"sum":8,"avg":4}}' \
	'{"type":"global","name":"never","key":[],"value":{"count":0}}'
err_is 'from the command'

# Every byte, as output, as a key and in a message.
spile --json -t -e 'global keys probe oneshot {
	for (i = 0; i < 256; i++) printf("%c", i)
	for (i = 1; i < 256; i++) text .= sprintf("%c", i)
	keys[text] = 1; warn(text); print("\xe2\x82") }'
is_json out
out_has '"text":"\\u0000"' '"text":"\\ufffd\\ufffd"' '"type":"global"'

spile_fails --json -e 'probe begin { print(1); error("broken") }'
out_is '{"type":"print","text":"1"}' '{"type":"error","text":"broken","at":"<input>:1:25"}'
err_is
spile_fails --json -e 'probe begin { nothing() }'
is_json out
out_has '^\{"type":"error","text":".*nothing.*","at":"<input>:1:15"\}$'
spile_fails --json -o file -e 'probe begin { error("broken") }'
file_has file '"type":"error"'
err_has '^ERROR: broken'

# The reader stalls until the command is done, so that the buffer overflows.
mkfifo finished
"$SPILE" --json -s 1 -c "sh -c '$PROGRAMS/ticks 5000; echo >finished'" \
	-e "probe process(\"$PROGRAMS/ticks\").function(\"tick\") {
		for (i = 0; i < 20; i++) printf(\"%d %d %d %d\\n\", i, i, i, i) }" |
	{ read -r _ <finished && cat; } >out
is_json out
lost=$(sed -n 's/^{"type":"lost","what":"records","total":\([0-9]*\),.*/\1/p' out | tail -n 1)
same $((lost + $(grep -c '"type":"print"' out))) 100000

spile --json -l 'timer.s(1)'
out_is '{"type":"probe","point":"timer.s(1)"}'
spile --json -L "process(\"$PROGRAMS/ticks\").function(\"tick\")"
is_json out
out_has '"point":"process\(\\".*"variables":\[\{"name":"\$number","type":"long int"\}\]\}$'
