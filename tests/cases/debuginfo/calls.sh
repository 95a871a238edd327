# on: host
# inside: host
# Arguments and results of random signatures are right, or refused where the compiler dropped them.
# CALL_SEEDS=N tries more programs.
generator=$TESTS/cases/debuginfo/calls.py

for seed in $(seq "${CALL_SEEDS:-1}"); do
	for build in 'c gcc -O0' 'c gcc -O2' 'c clang -O0' 'c clang -O3' \
		'cc g++ -O0' 'cc g++ -O2' 'cc clang++ -O0' 'cc clang++ -O2'; do
		echo "seed $seed: $build"
		check python3 "$generator" write "${build%% *}" "$seed" 20
		# shellcheck disable=SC2086
		check ${build#* } -g -w -Wno-psabi -o calls "calls.${build%% *}"
		spile -c ./calls script
		check python3 "$generator" check
	done
done
