# on: arm64
# timeout: 400
. "$TESTS/cases/why/common"
grep -E '^(rmdir_full|bind_foreign|map_empty|socket_family|chown_foreign|bpf_index)	' \
	"$TESTS/cases/why/answers" >wanted
# shellcheck disable=SC2046
spile why --rerun -e ENOTEMPTY,EADDRNOTAVAIL,EINVAL,EAFNOSUPPORT,EPERM,E2BIG -- "$PROGRAMS/failures" \
	$(cut -f1 wanted)
are_right <wanted
out_counts 6 'as a kprobe on it saw$'
check is_clean
