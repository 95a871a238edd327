# on: host
# Random C gives what it gives when it is compiled, in the interpreter and in the kernel.
for seed in $(seq "${C_SEEDS:-20}"); do
	python3 "$TESTS/cases/embedded/random_c.py" "$seed" >f.h || fail "seed $seed"
	printf '#include <stdio.h>\n#include "f.h"\nint main(void) { printf("%%ld %%ld\\n", f(3), f(-123456789012)); }\n' >f.c
	check gcc -w -fwrapv -fno-strict-aliasing f.c -o f
	./f >expected
	printf '%%{\n%s\n%%}\nfunction g:long(n:long) %%{ STAP_RETURN(f(STAP_ARG_n)); %%}
		probe oneshot { printf("%%d %%d\\n", g(3), g(-123456789012)) }\n' "$(cat f.h)" >f.stp
	for place in '' --in-kernel; do
		spile -g $place f.stp
		cmp -s expected out || fail "seed $seed, $place: it should be $(cat expected)"
		err_is
	done
done
