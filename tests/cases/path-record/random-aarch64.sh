# on: arm64
# timeout: 900
# Random programs take the same path under both recorders, and compute what they do untraced, also
# when signals find them at any instruction of the cache.
. "$TESTS/cases/path-record/common"

digest() {
	"$SPILE" path calls --function f0 spile.path | grep -v on_timer | cut -c1-10,35- | md5sum
}

for seed in 1 2 3; do
	program=$PROGRAMS/path-random-$seed
	for source in step translate; do
		behaves_alike --source $source -- "$program"
		err_is
		path_of spile.path --instructions | grep -v '<atomic+' >$source
	done
	files_match step translate
	file_has translate '^# exit with status 0'

	behaves_alike -- "$program" many
	calm=$(digest)
	behaves_alike -- "$program" many interrupted
	same "$(digest)" "$calm"
	path_of spile.path --tail 1 >out
	out_lacks '^# gap'
done

# The processor's check of a branch's landing still ends a program that fails it.
ulimit -c 0
spile_exits 132 path record -- "$PROGRAMS/path-random-1" call no pad
err_has 'killed by SIGILL'
