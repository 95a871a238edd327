# on: host
# Profiles have inlined frames, lines and files, and keep unnamed functions apart.
cat >work.c <<'END'
volatile long sink;
static inline __attribute__((always_inline)) void inner(long n) { while (n--) sink += n; }
static __attribute__((noipa)) void first(long n) { inner(n); }
static __attribute__((noipa)) void second(long n) { while (n--) sink ^= n; }
int main(int argc, char **argv) { first(100000000); if (argc > 1) second(100000000); return sink == 1; }
END
check gcc -g -O2 work.c -o work
spile profile -o one.folded ./work
file_has one.folded ';main;first;inner \(inlined\) [0-9]+$'

spile profile -o two.pb.gz ./work more
HOME=$PWD check go tool pprof -symbolize=none -raw two.pb.gz >out
sed -n '/^Mappings/ { n; p; }' out >first
file_has first "^[0-9]+: .* $PWD/work $(readelf -n work | sed -n 's/.*Build ID: //p')"
out_has " M=$(cut -d: -f1 first) inner .*work.c:2[ :]" "^ +first .*work.c:3[ :]"

strip work -o bare
spile profile -o bare.txt ./bare more
for function in first second; do
	file_has bare.txt ";\\[bare\\+0x$(nm work | sed -n "s/^0*\\(.*\\) t $function\$/\\1/p")\\] [0-9]+\$"
done

spile_fails profile -o graph.svg -c 'touch ran'
err_has 'no format has the suffix .svg'
check [ ! -e ran ]
spile profile -o graph ./work
err_has 'graph has no suffix, so it will be HTML'

# A comparison reads every format, and has each stack's weight in both.
sum() { awk -v column="$2" '{ sum += $(NF - column) } END { print sum }' "$1"; }
spile profile --diff one.folded two.pb.gz -o changes.folded
file_has changes.folded ';main;first;inner \(inlined\) [1-9][0-9]* [1-9][0-9]*$' ';main;second 0 [1-9][0-9]*$'
same "$(sum changes.folded 1)" "$(sum one.folded 0)"
spile profile -o changes.txt --diff graph graph
file_has changes.txt ';main;first;inner \(inlined\) ([1-9][0-9]*) \1$'
same "$(sum changes.txt 0)" "$(grep -o '\[0,[0-9]*,[0-9]*\]' graph | tr -d ']' | awk -F, '{ sum += $3 } END { print sum }')"
spile profile --diff two.pb.gz one.folded -o changes.html
check python3 "$TESTS/cases/profile/page.py" changes.html "$BUILD/comparison.png"

head -c 100 two.pb.gz >cut.pb.gz
spile_fails profile --diff one.folded cut.pb.gz -o changes.html
err_has 'cannot read the profile cut.pb.gz: it is damaged'
spile_fails profile --diff work.c one.folded -o changes.html
err_has 'work.c: line 1 is not a stack and a count'
spile_fails profile --diff one.folded two.pb.gz -o one.folded
spile_fails profile --diff one.folded -o changes.html
err_has 'takes two saved profiles'
