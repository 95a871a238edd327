# on: host 6.12 newest arm64
# inside: host
# One session follows every way in, since loading takes long under emulation.
start='main __libc_start_call_main __libc_start_main _start '
cat >each <<-END
	for mode in sort signal alloca thread "load $PROGRAMS/libstacks.so" jit; do
		$PROGRAMS/stacks \$mode
	done >maps
	$PROGRAMS/stacks-clang alloca
	$PROGRAMS/stacks-static sort
	$PROGRAMS/stacks-bare plain
END
spile -c 'sh each' -e "probe process(\"$PROGRAMS/stacks*\").function(\"leaf\") {
	print_ubacktrace(); println(\"end\") }"
rm "$(cat maps)"
err_is
mv out all

next_is() {
	sed '/^end$/q' all >out
	sed -i '1,/^end$/d' all
	frames_are "leaf inner outer $1"
}
next_is "compare (msort[^ ]* )+qsort_r $start"
next_is "on_signal (__restore_rt|__kernel_rt_sigreturn) [_a-z]*pthread_kill[^ ]* (raise|gsignal) $start"
next_is "with_alloca $start"
next_is 'in_thread start_thread (__clone3|clone3|clone|thread_start) '
next_is "in_library $start"
out_has ' : in_library\+0x[0-9a-f]+/0x[0-9a-f]+ \[/.*/libstacks.so\]$'
next_is "compiled_late through_jit $start"
out_has ' : compiled_late\+.* \[jit\]$' ' : through_jit\+.* \(inexact\)$'
next_is "with_alloca $start"
next_is "compare .*$start"
