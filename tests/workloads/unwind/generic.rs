//! Usage: generic ROUNDS. Generic and inlined code, and a little of the standard library.
use std::collections::BTreeMap;
use std::hint::black_box;

#[inline(always)]
fn mix<T: Into<u64>>(value: T) -> u64 {
    let value = value.into();
    value.wrapping_mul(value) / (value | 3)
}

struct Summer<T>(T);

impl<T: Into<u64> + Copy> Summer<T> {
    #[inline(never)]
    fn sum(&self) -> u64 {
        let mut total = 0u64;
        for _ in 0..100_000 {
            total = total.wrapping_add(mix(black_box(self.0)));
        }
        total
    }
}

fn count_words() -> usize {
    let mut counts = BTreeMap::new();
    for i in 0..1000 {
        *counts.entry(format!("{}", i * 37 % 101)).or_insert(0) += 1;
    }
    counts.len()
}

fn main() {
    let rounds: u32 = std::env::args().nth(1).and_then(|n| n.parse().ok()).unwrap_or(1);
    let other = std::thread::spawn(move || (0..rounds).map(|_| count_words()).sum::<usize>());
    for round in 0..rounds {
        black_box(Summer(round).sum());
    }
    black_box(other.join().unwrap());
}
