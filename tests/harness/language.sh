# shellcheck shell=sh
# check_script NAME STATUS ARGUMENT...: runs language/NAME.stp. It must exit with STATUS and print
# NAME.out. Its messages must match the lines of NAME.err; with no such file there must be none.
check_script() {
	script=$TESTS/language/$1 wanted=$2
	shift 2
	spile_exits "$wanted" "$script.stp" "$@"
	out_is_file "$script.out"
	if [ -e "$script.err" ]; then
		while IFS= read -r pattern; do
			err_has "$pattern"
		done <"$script.err"
	else
		err_is
	fi
}

# check_random_script STEM OPTION...: in each executor, STEM.stp prints STEM.out, exits with
# STEM.status and gives the same messages.
check_random_script() {
	stem=$1
	shift
	read -r wanted <"$stem.status"
	spile_exits "$wanted" "$@" "$stem.stp"
	out_is_file "$stem.out"
	mv err interpreter.err
	for executor in --in-kernel --in-process=all; do
		echo "With $executor:"
		spile_exits "$wanted" "$@" $executor "$stem.stp"
		out_is_file "$stem.out"
		files_match interpreter.err err
	done
}
