# on: host
# timeout: 600
# Signals find a thread at any instruction of the cache. It loses no register, and no branch.
. "$TESTS/cases/path-record/common"
fix_addresses

digest() {
	"$SPILE" path show spile.path | grep -v -e '^#' -e '<on_timer' | grep ' random 0x' |
		cut -d ' ' -f 4- | cksum
}

for seed in $(seq "${PATH_SEEDS:-3}"); do
	make_random "$seed" 4000
	behaves_alike -- ./random many interrupted

	make_random "$seed" 2000
	behaves_alike -- ./random many
	calm=$(digest)
	behaves_alike --time calls -- ./random many interrupted
	same "$(digest)" "$calm"
done
