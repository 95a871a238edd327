# on: host
# The build refuses tapsets that disagree with the tables in src/tapset, and scripts get near names.
top=$TESTS/..

# embed_refuses FILE SED-SCRIPT PATTERN: with FILE so edited, the build fails with such a message.
embed_refuses() {
	cp "$top"/tapset/*.stp* .
	sed -i "$2" "$1"
	! python3 "$top/src/syntax/embed_tapsets.py" builtin.c ./*.stp* 2>err || fail "it took $2"
	err_has "$3"
	check test ! -e builtin.c
}

embed_refuses context.stp 's/@site("ppfunc")/@site("ppfunk")/' \
	'context.stp: @site "ppfunk" is not declared \(similar: ppfunc'
embed_refuses context.stp 's/@site("pn")/""/' '@site "pn" is declared, but no tapset uses it'
embed_refuses units.stp 's/"page_size"/"pagesize"/' '@session "pagesize" .*similar: page_size'
err_has '@session "page_size" is declared, but no tapset uses it'
embed_refuses registers.stp 's/__x29/__x31/' 'hidden variable "__x31" is not declared'
embed_refuses syscalls.stp 's/__compat/__compact/' '"__compact" .*similar: __compat'
embed_refuses task_events.stp 's/$__signal/9/' '"__signal" is declared, but no tapset uses it'
embed_refuses tokenize.stp 's/__handler_tokens_taken/__handler_taken/g' '"__handler_taken" is not'
embed_refuses context.stp 's/__pid_tgid/__pid_tid/' '"__pid_tid" .*similar: __pid_tgid'
embed_refuses procfs.stp 's/__reply_more (text:string)/__reply_more ()/' \
	'"__reply_more" is declared with 1 parameters, but not so defined'
rm ./*.stp*

# A function with no flags is declared only so that C can name it.
sed -n 's/^ROW(\(\w*\), "\w*", [0-9]*).*/\1/p' "$top/src/tapset/functions.def" >enumerators
check test -s enumerators
while read -r name; do
	check grep -rqw --include='*.c' "$name" "$top/src"
done <enumerators

tick="probe process(\"$PROGRAMS/ticks\").function(\"tick\")"
script_refused "$tick { println(\$__user_mod) }" 'similar: \$__user_mode'
script_refused "$tick { println(\$__rxa) }" 'similar: \$__rax'
script_refused "$tick { println(\$\$parm) }" 'similar: \$\$parms'
script_refused 'probe timer.profile { println($__pcc) }' 'similar: \$__pc'
script_refused 'probe syscall.read { println($$nmae) }' 'similar: \$\$name'

mkdir mine
echo 'function is_narrow() { return $__compt }' >mine/narrow.stp
spile_fails -p4 -I mine -e 'probe syscall.read { println(is_narrow()) }'
err_has 'similar: \$__compat.* at mine/narrow.stp:1'
sed -i s/compt/compat/ mine/narrow.stp
spile -p4 -I mine -e 'probe syscall.read { println(is_narrow()) }'
