# on: host
# inside: host
# timeout: 3000
# Probes on every function of generated programs count what a recording has. ORACLE_SEEDS=12 is the
# full size: each seed then has every compiler and level, in place of one seed for all of them.
. "$TESTS/cases/oracle/common"
levels='0 1 2 3 s'
for seed in $(seq "${ORACLE_SEEDS:-1}"); do
	python3 "$TESTS/oracle/odd_program.py" "$seed" >odd.c
	[ $((seed % 2)) = 0 ] && flags='-fno-pie -no-pie -fcf-protection' || flags=
	[ $((seed % 3)) = 0 ] || flags="$flags -g"
	for compiler in gcc clang 'g++ -x c++' 'clang++ -x c++'; do
		[ -z "$ORACLE_SEEDS" ] && [ "${compiler#*++}" != "$compiler" ] && levels=2
		for level in $levels; do
			echo "seed $seed: $compiler -O$level $flags"
			# shellcheck disable=SC2086
			check $compiler -w -O$level $flags odd.c -o odd
			agrees odd ./odd
		done
	done
done
