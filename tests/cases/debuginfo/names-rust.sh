# on: host
# inside: host
# Rust's methods match by type, by trait and as stacks print them, under either mangling.
command -v rustc >/dev/null || skip "needs the Rust compiler"
cat >yard.rs <<'END'
static mut NOTED: i32 = 0;
#[no_mangle]
#[inline(never)]
pub extern "C" fn note(number: i32) { unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(NOTED), number) } }

trait Speak { fn speak(&self); }
struct Dog;
struct Pen<T>(T);
impl Dog { fn sit(&self) { note(20) } }
impl Speak for Dog { fn speak(&self) { note(21) } }
impl<T> Speak for Pen<T> { fn speak(&self) { note(22) } }
fn feed<T>(_: T) { note(std::mem::size_of::<T>() as i32) }

fn main() {
	feed(0u8);
	feed(0u64);
	Dog.sit();
	Dog.speak();
	Pen(0u8).speak();
	(|| note(23))();
}
END

# notes NAME NUMBER...: those are noted by the functions that have the name.
notes() {
	spile -c ./yard -e "global hits probe process.function(\"$1\") { hits++ }
		probe process.function(\"note\") { for (; hits; hits--) println(int_arg(1)) }"
	shift
	out_is "$@"
}

for options in '-g' '-C symbol-mangling-version=v0'; do
	# shellcheck disable=SC2086
	check rustc $options yard.rs
	notes yard::feed 1 8
	notes Dog::sit 20
	notes yard::Dog::speak 21
	notes Pen::speak 22
	notes Speak::speak 21 22
	spile -c ./yard -e 'probe process.function("note") {
		if (int_arg(1) >= 20) println(int_arg(1), " ", usymname(ustack(1))) }'
	out_counts 4 .
	mv out printed
	while read -r number name; do
		notes "$name" "$number"
	done <printed
done
