//! Panics once to get set up, stops for its tracer, and panics once more.
use std::panic;

struct Tidy;

impl Drop for Tidy {
    #[inline(never)]
    fn drop(&mut self) {
        unsafe { std::arch::asm!("nop") };
    }
}

#[inline(never)]
fn give_up() {
    let _tidy = Tidy;
    panic::resume_unwind(Box::new(1));
}

fn main() {
    assert!(panic::catch_unwind(give_up).is_err());
    unsafe { std::arch::asm!("int3") };
    assert!(panic::catch_unwind(give_up).is_err());
}
