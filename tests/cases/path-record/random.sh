# on: host
# timeout: 3600
# Random programs take the same path under both recorders, and compute what they do untraced.
. "$TESTS/cases/path-record/common"
fix_addresses

for seed in $(seq "${PATH_SEEDS:-9}"); do
	make_random "$seed" 1
	for source in step translate; do
		behaves_alike --source $source -- ./random
		err_is
		path_of spile.path --instructions >$source
	done
	files_match step translate
	file_has translate '^# exit with status 0'
done
