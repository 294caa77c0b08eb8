//! Usage: shared static|boxed racy|fixed SECONDS
//! Two threads write one word, plainly or as an atomic.
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

static TOTAL: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn add(word: &AtomicU64, is_fixed: bool) {
    if is_fixed {
        word.store(word.load(Ordering::Acquire) + 1, Ordering::Release);
    } else {
        unsafe { *(black_box(word as *const AtomicU64) as *mut u64) += 1 };
    }
}

fn main() {
    let words: Vec<String> = std::env::args().collect();
    let boxed = Box::new(AtomicU64::new(0));
    let word = if words[1] == "static" { &TOTAL } else { &*boxed };
    let end = Instant::now() + Duration::from_secs(words[3].parse().unwrap());
    let is_fixed = words[2] == "fixed";
    let work = || {
        while Instant::now() < end {
            (0..20000).for_each(|step| _ = black_box(step));
            add(word, is_fixed);
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(work);
        work();
    });
}
