# on: host
# inside: host
# Rust's strings, sequences and enums show as its programmers write them.
command -v rustc >/dev/null || skip "needs the Rust compiler"
cat >main.rs <<'END'
#![allow(dead_code)]
use std::collections::VecDeque;
use std::path::{Path, PathBuf};

enum Shape { Empty, Circle { radius: f64 }, Pair(i32, String) }
#[repr(i8)] enum Level { Low = -1, High = 1 }
enum Only { One(u8) }
struct Job { name: String, tries: Option<u8>, steps: Vec<u16>, level: Level }

#[inline(never)]
fn show<T>(value: T) { unsafe { std::ptr::read_volatile(&value as *const T as *const u8); } }
#[inline(never)]
fn greet(who: &Option<String>, bytes: &[u8]) { unsafe { std::ptr::read_volatile(&(who, bytes)); } }

fn main() {
    let mut ring = VecDeque::with_capacity(3);
    for i in 0..6 {
        if ring.len() == 3 { ring.pop_front(); }
        ring.push_back(i);
    }
    show("text");
    show(String::from("owned"));
    show(Box::<str>::from("boxed"));
    show(Path::new("/etc"));
    show(PathBuf::from("/usr"));
    show(vec![1u8, 200]);
    show(vec!["a", "b"]);
    show(&[-1i64, 2][..]);
    show([(1, true), (2, false)]);
    show(vec![(); 2]);
    show(ring);
    show(Some(5u64));
    show(None::<u64>);
    show(Some(String::from("inside")));
    show(None::<String>);
    show(Some(None::<bool>));
    show(Err::<i32, &str>("no"));
    show(vec![Shape::Empty, Shape::Circle { radius: 2.5 }, Shape::Pair(-3, "p".into())]);
    show(Level::Low);
    show(Only::One(1));
    show(Job { name: "j".into(), tries: Some(2), steps: vec![9], level: Level::High });
    greet(&Some("world".into()), b"bytes!");
    greet(&None, b"");
}
END
check rustc -g main.rs
spile -c ./main -e 'probe process.function("main::show") { println($value$$) }
	probe process.function("main::greet") {
		try { println(@text($who->Some->__0), " ", @text($bytes)) } catch (why) { println(why) }
	}'
sed -i 's/{.name="j", \(.*\)}/\1/; /tries/s/, /\n/g' out
tail -n 5 out | head -n 3 | sort >fields
file_is fields .level=High '.steps=[9]' '.tries=Some(2)'
sed -i '/^\./d' out
out_is '"text"' '"owned"' '"boxed"' '"/etc"' '"/usr"' '[1, 200]' '["a", "b"]' '[-1, 2]' \
	'[(1, true), (2, false)]' '[(), ()]' '[3, 4, 5]' 'Some(5)' None 'Some("inside")' None 'Some(None)' \
	'Err("no")' '[Empty, Circle{.radius=2.5}, Pair(-3, "p")]' Low 'One(1)' \
	'world bytes!' "the enum does not hold 'Some'"
script_refused 'probe process("./main").function("main::greet") { println($who->Sone->__0) }' \
	"has no variant 'Sone'.*Some"
