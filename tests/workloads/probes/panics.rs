//! Panics pass through probed functions, which have generic instances.
use std::hint::black_box;
use std::time::{Duration, Instant};

#[inline(never)]
fn price(n: u64, item: &str) -> u64 {
    let owned: String = black_box(item).to_owned();
    assert!(n % 5 != 0, "refused");
    n * black_box(owned).len() as u64
}

#[inline(never)]
fn twice<T: std::ops::Add<Output = T> + Copy>(value: T) -> T {
    black_box(value) + value
}

struct Cart(u64);

trait Total {
    fn total(&self) -> u64;
}

impl Total for Cart {
    #[inline(never)]
    fn total(&self) -> u64 {
        black_box(self).0
    }
}

#[inline(never)]
fn nap() {
    std::thread::sleep(Duration::from_millis(10));
}

fn timed_nap() -> u128 {
    let start = Instant::now();
    nap();
    start.elapsed().as_nanos()
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    let mut sum: u64 = 0;
    for n in 1..=100_u64 {
        let item: &str = black_box(&"teapot"[..3]);
        sum += std::panic::catch_unwind(|| price(black_box(n), item)).unwrap_or(1);
        sum += twice(n) + u64::from(twice(n as u16)) + Cart(n).total();
    }
    let mut times: Vec<u128> = (0..11).map(|_| timed_nap()).collect();
    times.sort_unstable();
    eprintln!("median {}", times[5]);
    println!("{sum}");
}
