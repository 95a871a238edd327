# on: host
# Code that is written at run time is run as it then is, and each version is in the recording.
. "$TESTS/cases/path-record/common"

behaves_alike -- "$PROGRAMS/path-jit"
out_is 'writable 1 2 3 7' 'protected 4 5 6' 'remapped 8 9' 'aliased 10 11 12' 'faults 2' 'traps 6'
"$SPILE" path show --instructions spile.path |
	sed -En 's/.* (\[anon\]|[^ ]*memfd:jit[^ ]*) .* mov \$(0x.), %eax.*/\2/p' >out
out_is 0x1 0x2 0x3 0x7 0x4 0x5 0x6 0x8 0x9 0xa 0xb 0xc
