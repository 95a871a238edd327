# on: host
# inside: host
# system() runs no command that owes a part to a cut string, however long ago that was cut.
start='global kept, by_key, by_value
	function too_long() { return sprintf("touch made #%600s", "") }
	probe begin { kept = too_long(); by_key[too_long()] = 1; by_value[1] = too_long() }'

for statement in 'system(kept)' 'system(by_value[1])' 'foreach (key in by_key) system(key)' \
	'system(str_replace(kept, "  ", ""))' 'system(substr(kept, 0, 600))' \
	'system("touch made" . substr(kept, 510, 5))' 'system(sprintf("%-5s", kept))' \
	'system(sprintf("touch made %#s", substr(kept, 500, 20)))' 'system(tokenize(kept, "\n"))' \
	'if (kept =~ "#.*") system("touch made " . substr(matched(0), 490, 99))' \
	'try { error(kept) } catch (why) { system(why) }' \
	"system(\"touch made #$(printf '%600s' '')\")"; do
	for option in -w --in-kernel; do
		spile_fails -w $option -e "$start probe oneshot { $statement }"
		err_has '^ERROR: .*command that was cut to MAXSTRINGLEN'
		check [ ! -e made ]
	done
done

# Cut in an event's handler, and kept until the end.
spile_fails -c "$PROGRAMS/ticks $(printf '%0600d' 1)" -e 'global seen
	probe process.function("main") { seen["touch made #" . user_string($argv[1])]++ }
	probe end { foreach (command in seen) system(command) }'
err_has '^ERROR: .*command that was cut'
check [ ! -e made ]

# What comes before the cut is whole, as is a command that just fits and a place that is used again.
spile -w -e "$start"' probe oneshot {
	system(substr(kept, 0, 10)); system(sprintf("%-511s", "touch full"))
	kept = "touch again"; system(kept); println(substr(by_value[1], 600, 1) == "", [""] in by_key) }'
out_is 10
for file in made full again; do
	eventually [ -e $file ]
done
