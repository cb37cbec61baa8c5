// main;shop::pay;shop::Cart::add (inlined);spin
use std::time::Instant;

#[inline(never)]
fn spin() {
    for i in 0..200_000u32 {
        unsafe { std::ptr::read_volatile(&i) };
    }
}

mod shop {
    pub struct Cart;

    impl Cart {
        #[inline(always)]
        pub fn add(&self) {
            super::spin();
        }
    }

    #[inline(never)]
    pub fn pay(start: std::time::Instant) {
        while start.elapsed().as_millis() < 300 {
            Cart.add();
        }
    }
}

fn main() {
    shop::pay(Instant::now());
}
