//! A scope label from Rust, by the layout in prof-labels(7).
//!
//!     rustc -O scope_label.rs && prof record ./scope_label && prof report -s label:tenant
use std::ptr;
use std::sync::atomic::{compiler_fence, Ordering};

const SCOPE_MAGIC: u64 = 0x9c5e_70f1_a6b3_d428;
const TYPE_TEXT: u8 = 2;
const VALUE_MAX: usize = 256;

// Tells prof that this program's stacks are worth searching.
std::arch::global_asm!(
    ".pushsection .note.prof.scopes, \"a\", %note",
    ".balign 4",
    ".long 5, 0, 1",
    ".ascii \"prof\\0\\0\\0\\0\"",
    ".popsection",
);

#[repr(C)]
struct Scope {
    magic: u64,
    cfa: u64,            // 0: stable Rust cannot tell, and Drop never leaves a record behind
    return_address: u64, // the same
    order: u32,          // one record a frame, so any
    kind: u8,
    key_length: u8,
    value_length: u16,
    key: [u8; 8],
    value: [u8; VALUE_MAX],
}

impl Drop for Scope {
    fn drop(&mut self) {
        unsafe { ptr::write_volatile(&mut self.magic, 0) };
    }
}

#[inline(never)]
fn with_tenant(name: &str, work: &dyn Fn()) {
    let kept = name.len().min(VALUE_MAX);
    let mut scope = Scope {
        magic: 0,
        cfa: 0,
        return_address: 0,
        order: 0,
        kind: TYPE_TEXT,
        key_length: 6,
        value_length: name.len().min(VALUE_MAX + 1) as u16,
        key: *b"tenant\0\0",
        value: [0; VALUE_MAX],
    };
    scope.value[..kept].copy_from_slice(&name.as_bytes()[..kept]);

    // The record must be whole, and stay where it is, before its magic number makes it count.
    let address = &mut scope as *mut Scope;
    unsafe { std::arch::asm!("/* {0} */", in(reg) address) };
    unsafe { ptr::write_volatile(&mut (*address).magic, SCOPE_MAGIC ^ address as u64) };
    compiler_fence(Ordering::SeqCst);
    work();
}

#[inline(never)]
fn count_to(limit: u64) {
    for step in 0..limit {
        unsafe { ptr::read_volatile(&step) };
    }
}

fn main() {
    with_tenant("acme", &|| count_to(600_000_000));
    with_tenant("globex", &|| count_to(200_000_000));
}
