# on: host
# A process can spoil only its own results, and sees no others. WILD_SEEDS=500 is the full size.
. "$TESTS/cases/inside/common"

# It finds what it has told itself, and nothing that came from elsewhere.
inside -c './hosted spy' -o told -G 'own=secret of script' -e 'global counted, own = ""
	probe process.function("tell") { counted[user_string($text)]++ } probe end { println(own) }'
out_has 'found secret of second'
out_lacks 'first|script'
inside -c './hosted spy' -o told -e 'global last
	probe process.function("tell") { println(last); last = user_string($text) }'
file_is told '' 'secret of first '
out_lacks first

for seed in $(seq "${WILD_SEEDS:-20}"); do
	inside --suppress-handler-errors -c "./hosted wild $seed" -e 'global sizes, names, locked, open
		probe process.function("step") {
			sizes[$number % 3] <<< $number; open[tid(), $number] = open[tid(), 0] . "x"
			printf("%*d %s\n", 3, $number, execname())
		}
		probe process.function("step").return { locked[$return] = locked[0] . @entry(pp()) }
		probe process.function("tell") { names[user_string($text), sprint_ubacktrace()]++; println("told ", user_string($text)) }
		probe timer.ms(1), end { foreach ([name, stack] in names) println("counted ", name) }
		probe end { foreach (k in sizes) print(@variance(sizes[k])); foreach (k in locked) print(locked[k]) }
		probe never { system("echo run") }'
	for line in 'told tame' 'counted tame'; do
		grep -aqx "$line" out || fail "seed $seed spoils the parent"
	done
done

# One that has stopped in a handler holds up neither spile nor the others for good.
inside -c './hosted stopped' -e 'global n, work, sum
	probe process.function("step") { for (i = 0; i < 300; i++) work = work + i; sum++; if ($number == 2) println("after") }
	probe timer.ms(5) { n = sum }'
out_has '^after$'
