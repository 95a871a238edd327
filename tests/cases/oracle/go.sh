# on: host
# inside: [host]
# timeout: 1800
# Probes on every function of a Go program count what a recording has.
. "$TESTS/cases/oracle/common"
export GOCACHE="$XDG_CACHE_HOME/go" GO111MODULE=off
for flags in "" -w; do
	check go build -ldflags="$flags" -o work "$oracle/work.go"
	# What the scheduler and the allocator do depends on timing. They are probed, but not compared.
	agrees --skip "^(runtime|sync|internal|type|[^.]*$)" work ./work "$size"
done
