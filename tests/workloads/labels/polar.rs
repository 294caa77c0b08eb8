//! Several Rust threads that set Polar Signals custom labels. As in the real crate, the
//! thread-local itself comes from C (polar_shim.c), which stable Rust cannot export.
use std::ptr;
use std::thread;

#[repr(C)]
struct Label {
    key_length: usize,
    key: *const u8,
    value_length: usize,
    value: *const u8,
}

#[repr(C)]
struct Set {
    labels: *const Label,
    count: usize,
    capacity: usize,
}

extern "C" {
    fn replace_set(set: *const Set);
}

fn with_label(key: &str, value: &str, work: fn()) {
    let label = Label {
        key_length: key.len(),
        key: key.as_ptr(),
        value_length: value.len(),
        value: value.as_ptr(),
    };
    let set = Set { labels: &label, count: 1, capacity: 1 };
    unsafe { replace_set(&set) };
    work();
    unsafe { replace_set(ptr::null()) };
}

#[inline(always)]
fn spin(first: u64) {
    for step in first..100_000 {
        unsafe { ptr::read_volatile(&step) };
    }
}

#[inline(never)]
fn for_acme() {
    spin(0)
}

#[inline(never)]
fn for_globex() {
    spin(1)
}

#[inline(never)]
fn for_nobody() {
    spin(2)
}

fn rotate() {
    for _ in 0..1200 {
        with_label("tenant", &String::from("acme"), for_acme);
        with_label("tenant", "globex", for_globex);
        for_nobody();
    }
}

fn main() {
    let threads: Vec<thread::JoinHandle<()>> = (0..4).map(|_| thread::spawn(rotate)).collect();
    for thread in threads {
        thread.join().unwrap();
    }
}
