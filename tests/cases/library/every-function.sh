# on: host
# Every public function is called by some test, outside its comments.
check "$SPILE" --dump-functions >functions
cut -d: -f1 functions | sort -u >public
check [ "$(wc -l <public)" -gt 400 ]
cat "$TESTS"/cases/*/*.sh "$TESTS"/cases/*/*.stp "$TESTS"/language/*.stp | grep -v '^[[:space:]]*#' |
	grep -oE '[A-Za-z_][A-Za-z_0-9]*\(' | tr -d '(' | sort -u >called
comm -23 public called >untested
[ ! -s untested ] || fail "no test calls: $(xargs <untested)"
