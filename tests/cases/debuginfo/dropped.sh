# on: host arm64
# inside: host
# An argument or a result that the compiler has dropped is refused, and one that it has kept is read.
cat >script <<'END'
@define show(name, value) %( try { println(@name, " ", @value) } catch { println(@name, " refused") } %)
probe process.function("ignored").return { @show("ignored", returnval()) }
probe process.function("used").return { @show("used", returnval()) }
END
for program in dropped-bare dropped-clang-bare; do
	spile -c "$PROGRAMS/$program" script
	out_is 'ignored refused' 'used 10'
done
spile -c "$PROGRAMS/dropped-clang-bare" -e 'probe process.function("used") { println(long_arg(1)) }'
out_is 2
err_has 'LLVM may have dropped arguments of local functions such as used'
spile_fails -c "$PROGRAMS/dropped-bare" -e 'probe process.function("lazy") { println(long_arg(1)) }'
err_has 'no argument number 1 to read, or the compiler has dropped it'

cat >>script <<'END'
probe process.function("lazy") { @show("first", long_arg(1)) @show("second", long_arg(2)) }
probe process.function("halved").return { println(@choose_defined($return->first, 22)) }
probe process.function("filled").return { println($return->words[3]) }
END
for program in dropped dropped-clang; do
	echo $program
	spile -c "$PROGRAMS/$program" script
	out_is 'ignored refused' 'used 10' 'first refused' 'second 2' 22 34
	script_refused "probe process(\"$PROGRAMS/$program\").function(\"ignored\").return { println(\$return) }" \
		'the result of ignored is optimised out'
done
