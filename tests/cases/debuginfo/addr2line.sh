# on: host
# timeout: 900
# Thousands of lines of a real kernel and its modules resolve to addresses that other tools agree on.
system=$("$TESTS/harness/fetch-system" 6.1) || fail "cannot fetch the kernel"
check python3 "$TESTS/cases/debuginfo/addr2line.py" "$SPILE" "$system"
