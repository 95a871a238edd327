# on: host
# inside: host
# A handler's first test is made before its aliases' code only where no one could tell.
ticks="$PROGRAMS/ticks 3"
at='process.function("tick")'
spile -c "$ticks" -e "global counted, after, entered, gate = 1
	probe counting = $at { counted++ }
	probe counting { if (pid() == 1) println(\"init\") }
	probe followed += $at { after++ }
	probe followed { if (pid() == 1) println(\"init\") }
	probe followed { if (pid() != 1) next; println(\"init\") }
	probe $at.return { if (pid() == 1) println(@entry(entered++)) }
	probe closing = $at { gate = \$number == 1 }
	probe closing { if (gate) println(\"open \", \$number) }
	probe doubled = $at { twice = 2 * \$number }
	probe doubled { if (!(pid() != target() || execname() == \"x\") && twice == 4) println(\"twice \", twice) }
	probe doubled { if (tid() != pid() || twice) next; else println(\"else \", twice) }
	probe $at.return { if (pid() == target() && execname() == \"ticks\" && @entry(\$number) == 2) println(\"back\") }
	probe end { printdln(\" \", counted, after, entered) }"
sort out >sorted
file_is sorted '3 3 3' back 'else 0' 'open 1' 'twice 4'

# The test comes before the decoding.
spile -p3 -e 'probe syscall.openat { if (execname() == "x") println(argstr) }'
out_joined_has 'routine task_name.*routine (append_)?decode'
