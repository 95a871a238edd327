# on: host
# timeout: 3000
# target: tests/patch-driver
# Generated programs give the same output with every instruction patched, and each site is hit as
# often as single-stepping passes it. PATCH_SEEDS=20 is the full size.
. "$TESTS/cases/patch/common"

for seed in $(seq "${PATCH_SEEDS:-1}"); do
	python3 "$TESTS/oracle/odd_program.py" "$seed" >odd.c
	for compiler in 'gcc -O2' 'clang -O1' 'g++ -x c++ -Os' 'clang++ -x c++ -O3 -static'; do
		echo "seed $seed: $compiler"
		# shellcheck disable=SC2086
		check $compiler -w odd.c -o odd
		./odd >wanted
		for places in all returns; do
			drive -c ./odd "odd:$places:*"
			only_some_refused
			grep -v '^= ' out >got
			files_match wanted got
		done
	done
done

drive -a -c "$victim-fixed time 50" "$victim-fixed:all:*"
only_some_refused
grep '^= ' out >patched
sed 's/^refused [^ ]* \([^:]*\):.*/ \1 /' err >refused
drive -a -S -c "$victim-fixed time 50" "$victim-fixed:all:*"
grep '^= ' out | grep -vFf refused >stepped
file_has stepped ' 50$'
files_match stepped patched
