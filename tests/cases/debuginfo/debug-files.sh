# on: host
# Every way of storing debug info gives the same values, and that of another build is refused.
cat >one.c <<'END'
struct pair { int left, right; };
static int secret = 1;
static __attribute__((noipa)) int twin(struct pair *pair) { return pair->right + secret++; }
int other(struct pair *pair);
int main(void) { struct pair pair = { 3, 4 }; return twin(&pair) + other(&pair) != 10; }
END
cat >two.c <<'END'
struct pair { int left, right; };
static int secret = 2;
static __attribute__((noipa)) int twin(struct pair *pair) { return pair->left + secret++; }
int other(struct pair *pair) { return twin(pair); }
END
build() { check gcc -g -O2 one.c two.c -o program "$@"; }
script='probe process.function("twin") { println($pair->right, " ", $secret) }'
works() {
	echo "$1"
	shift
	spile "$@" -c ./program -e "$script"
	out_is '4 1' '4 2'
}
separate() {
	check objcopy --only-keep-debug "$@" program program.debug
	check strip program
}

build
works 'static functions of one name'
spile -c ./program -e 'probe process.function("twin@two.c") { println($secret, @var("secret@one.c")) }'
out_is 22

for version in 4 5; do
	build -gdwarf-$version -gsplit-dwarf
	works "split DWARF $version"
	for compiler in gcc clang; do
		check $compiler -O2 -gdwarf-$version -gsplit-dwarf -c one.c two.c
		check $compiler one.o two.o -o program
		check llvm-dwp one.dwo two.dwo -o program.dwp
		rm ./*.dwo
		spile -L 'process("./program").function("other")'
		out_has '[$]pair:struct pair[*]'
		[ $compiler = clang ] || works "a package of DWARF $version"
	done
	rm program.dwp
	build -gdwarf-$version -fdebug-types-section
	works "type units in DWARF $version"
done
build -gsplit-dwarf
rm ./*.dwo
spile_fails -c ./program -e "$script"
err_has 'split debug info .*dwo is missing'

build
cp program second
check dwz -m common.debug -M "$PWD/common.debug" program second
works dwz

build
separate --compress-debug-sections=zlib
check objcopy --add-gnu-debuglink=program.debug program
mkdir .debug && mv program.debug .debug/
works 'a compressed debuglink'

id=$(readelf -n program | sed -n 's/.*Build ID: //p')
mkdir -p "root/usr/lib/debug/.build-id/${id%"${id#??}"}" served
cp .debug/program.debug "root/usr/lib/debug/.build-id/${id%"${id#??}"}/${id#??}.debug"
mv .debug/program.debug served/
cp program root/
spile --sysroot root -L 'process("/program").function("twin")'
out_counts 2 'twin@.*[.]c:3"[)] .pair:struct pair[*]'

check gcc -g -O1 one.c two.c -o .debug/program.debug
spile_fails -c ./program -e "$script"
err_has 'program.debug is from another build'
rm .debug/program.debug
spile_fails -c ./program -e "$script"
err_has 'has no debug info' 'build it with -g'

mkdir -p "site/buildid/$id"
mv served/program.debug "site/buildid/$id/debuginfo"
python3 -u -m http.server --bind 127.0.0.1 --directory site 0 >server 2>&1 &
eventually grep -q 'port [0-9]' server
DEBUGINFOD_URLS=http://127.0.0.1:$(sed -n 's/.*port \([0-9]*\).*/\1/p' server)
export DEBUGINFOD_URLS DEBUGINFOD_CACHE_PATH="$PWD/downloads" no_proxy=127.0.0.1
works debuginfod
err_is

# A server that is slow to answer is named as the cause of the wait.
rm -r downloads
kill -STOP $!
server=$!
spile_start -c ./program -e "$script"
eventually grep -q "^hint: waiting for debuginfod .* $id" err
kill -CONT $server
spile_wait
out_is '4 1' '4 2'
