# on: host
# inside: host
# Rust returns a pair in two registers, and a larger struct in memory.
command -v rustc >/dev/null || skip "needs the Rust compiler"
cat >main.rs <<'END'
struct Large { words: [i64; 4] }
#[inline(never)] fn large(n: i64) -> Large { Large { words: [n, n * 2, n * 3, n * 4] } }
#[inline(never)] fn pair(n: i64) -> (i64, i64) { (n + 1, n * 7) }
fn main() {
    let n = std::env::args().count() as i64;
    eprintln!("{:?} {:?}", large(n).words, pair(n));
}
END
for level in 0 2; do
	check rustc -g -C opt-level=$level -o program main.rs
	spile -c ./program -e '
		probe process.function("large@main.rs").return { println($return->words[3]) }
		probe process.function("pair@main.rs").return { println($return->__0, " ", $return->__1) }'
	out_is 4 '2 7'
done
