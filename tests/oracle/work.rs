// work SIZE: a workload for the oracle, with trait objects, closures and panics.
use std::collections::BTreeMap;
use std::fmt::Write;
use std::panic;

trait Step {
    fn apply(&self, value: u64) -> u64;
}

struct Halve;
struct Checked(Box<dyn Fn(u64) -> u64>);

impl Step for Halve {
    fn apply(&self, value: u64) -> u64 {
        value / 2
    }
}

impl Step for Checked {
    fn apply(&self, value: u64) -> u64 {
        (self.0)(value)
    }
}

fn main() {
    let size: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let steps: Vec<Box<dyn Step>> = vec![
        Box::new(Halve),
        Box::new(Checked(Box::new(|value| 1000 / (value % 5)))),
    ];
    let mut seen: BTreeMap<String, Vec<u64>> = BTreeMap::new();
    panic::set_hook(Box::new(|_| {}));
    for i in 0..size {
        let step = &steps[i as usize % 2];
        let result = panic::catch_unwind(panic::AssertUnwindSafe(|| step.apply(i * 7919)));
        let mut key = String::new();
        write!(key, "{:?} {:.2}", result.as_ref().ok(), i as f64 / 3.0).unwrap();
        seen.entry(key.to_uppercase()).or_default().push(i);
    }
    let mut keys: Vec<_> = seen.keys().collect();
    keys.sort_by_key(|key| key.len());
    println!("{} {:?}", seen.len(), &keys[..2]);
}
