# on: 6.1
# timeout: 300
guest_only
ln -s "$TESTS/../examples" examples
PATH=${SPILE%/*}:$PATH python3 "$TESTS/cases/manual/transcript.py" "$TESTS/../docs/tutorial.md" >out ||
	fail "the tutorial is wrong"
out_is '25 commands'
