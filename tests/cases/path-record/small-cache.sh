# on: host
# A cache that keeps filling up is replaced while threads run in it, and the path is the same.
. "$TESTS/cases/path-record/common"
fix_addresses

behaves_alike --cache-size 64K -- "$PROGRAMS/path-tricks" threads
err_is
same "$(calls_to mark)" 400

make_random 2 3
for size in 64K 1M; do
	behaves_alike --cache-size $size -- ./random many
	path_of spile.path --instructions >$size
done
files_match 1M 64K
