# on: host
# An emulator stops a CPU for a tenth of a second at a time, which would make any request the slowest.
sed -n '/^## One slow request/,$p' "$TESTS/../docs/tutorial.md" >page
PATH=${SPILE%/*}:$PATH python3 "$TESTS/cases/manual/transcript.py" page >out || fail "the tutorial is wrong"
out_is '9 commands'
