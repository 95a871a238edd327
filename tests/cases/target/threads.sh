# on: host [6.1]
# inside: host
# A thread's ID means its process, and a process outlives its main thread.
. "$TESTS/cases/target/common"
cp "$PROGRAMS/tenant" "$PROGRAMS/libtenant.so" .

start_tenant() {
	rm -f leave
	./tenant load ./libtenant.so thread leave touch started await go work 3 serve 2 touch finished \
		>/dev/null &
	target=$!
	eventually test -s started
}

lose_main_thread() {
	: >leave
	eventually is_zombie $target
}

start_tenant
start_counting 'process.function("work")' 'target()' -x "$(cat started)"
counted "$target 3"

start_tenant
start_counting "process($(cat started)).function(\"work\")" 'pid()'
counted "$target 3"

start_tenant
lose_main_thread
start_counting 'process.function("work"), process.library("tenant").function("serve")' 'ppfunc()' \
	-x $target
counted 'serve 2' 'work 3'

start_tenant
lose_main_thread
start_counting "process($target).function(\"work\"),
	process(\"/proc/$target/exe\").library(\"tenant\").function(\"serve\")" 'ppfunc()' -x $target
counted 'serve 2' 'work 3'

start_tenant
start_counting "process($target).function(\"work\")" 'ppfunc()'
lose_main_thread
counted 'work 3'
err_is

rm leave
./tenant thread leave touch started await go load ./libtenant.so serve 2 touch finished >/dev/null &
target=$!
eventually test -s started
start_counting "process($target).library(\"$PWD/libtenant.so\").function(\"serve\")" 'ppfunc()'
lose_main_thread
counted 'serve 2'

start_tenant
lose_main_thread
spile_start path record -p "$(cat started)"
eventually test -s spile.path
: >go
spile_wait 0
spile path show --function work spile.path
out_counts 3 ' call .*<work\+0x0>$'
