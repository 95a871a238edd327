# on: 6.1
# timeout: 300
guest_only
ln -s "$TESTS/../examples" examples
sed '/^## One slow request/,$d' "$TESTS/../docs/tutorial.md" >page
PATH=${SPILE%/*}:$PATH python3 "$TESTS/cases/manual/transcript.py" page >out || fail "the tutorial is wrong"
out_is '16 commands'
