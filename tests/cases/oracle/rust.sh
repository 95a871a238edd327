# on: host [sanitized]
# inside: [host]
# timeout: 1800
# Probes on every function of a Rust program count what a recording has.
. "$TESTS/cases/oracle/common"
for level in 0 2; do
	check rustc -g -C opt-level=$level "$oracle/work.rs" -o work
	agrees work ./work "$size"
done
