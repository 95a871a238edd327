# on: host
ln -s "$SPILE" stap
PATH=$PWD:$PATH
export PATH

# The kernel passes all that follows the interpreter as one argument.
printf '#!%s -w -DMAXACTION=50 --suppress-handler-errors\nprobe oneshot { x = 1; println(@1) }\n' \
	"$PWD/stap" >direct
printf '#!/usr/bin/env stap\nprobe oneshot { println(@1) }\n' >by-path
printf '#!/bin/sh\n//bin/true && exec stap -g --all-modules "$0" "$@"\nprobe oneshot { println(@1) }\n' \
	>wrapped
for script in direct by-path wrapped; do
	chmod +x $script
	check ./$script 'two words' >out 2>err
	out_is 'two words'
	err_is
done

# stap has no subcommands, and wrappers read its version.
cp by-path doctor
check stap doctor hello >out
out_is hello
check stap -V >out
out_has '^Systemtap translator/driver \(version 5\.6/spile [0-9.]+\)$'
