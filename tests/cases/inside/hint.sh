# on: host
# One line names --in-process when traps take much of the target's time, and -W takes no offence.
. "$TESTS/cases/inside/common"
script='probe process.function("step").return { if ($return < 0) println("never") }'
spile -W -c './hosted threads 100000' -e "$script"
file_counts err 1 "^hint: .*traps have taken about [0-9]+% of the target's CPU time; --in-process"
spile -c './hosted threads 10' -e "$script"
err_lacks .
inside -c './hosted threads 100000' -e "$script"
err_lacks .
