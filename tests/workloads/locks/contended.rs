//! refresh() holds a mutex and then a reader-writer lock, while other threads want them.
//! One more thread waits on a condition variable.
use std::sync::{Condvar, Mutex, RwLock};
use std::thread::{sleep, spawn};
use std::time::Duration;

static CACHE: Mutex<u32> = Mutex::new(0);
static TABLE: RwLock<u32> = RwLock::new(0);
static DONE: Mutex<bool> = Mutex::new(false);
static CHANGED: Condvar = Condvar::new();

#[inline(never)]
fn refresh() {
    let mut cache = CACHE.lock().unwrap();
    let mut table = TABLE.write().unwrap();
    sleep(Duration::from_millis(50));
    *cache += 1;
    *table += 1;
    drop((cache, table));
    sleep(Duration::from_millis(50));
}

#[inline(never)]
fn serve(kind: u32) {
    while !*DONE.lock().unwrap() {
        match kind {
            0 => *CACHE.lock().unwrap() += 1,
            1 => *TABLE.write().unwrap() += 1,
            2 => assert!(*TABLE.read().unwrap() < u32::MAX),
            _ => drop(CHANGED.wait_while(DONE.lock().unwrap(), |done| !*done)),
        }
        sleep(Duration::from_millis(2));
    }
}

fn main() {
    let threads: Vec<_> = (0..4).map(|kind| spawn(move || serve(kind))).collect();
    (0..6).for_each(|_| refresh());
    *DONE.lock().unwrap() = true;
    CHANGED.notify_all();
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}
