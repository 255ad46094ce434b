//! Rust with a C entry point, for `rustc --emit=llvm-ir`.
#![no_std]

unsafe extern "C" {
    safe fn putchar(byte: i32) -> i32;
}

#[inline(never)]
fn shuffle(state: &mut [u64; 20], kinds: &[Option<core::cmp::Ordering>]) {
    for kind in kinds {
        let mut carry = kind.map_or(7, |order| order as u64);
        for word in state.iter_mut() {
            *word = word.rotate_left(9).wrapping_add(carry);
            carry ^= *word;
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn main(count: i32) -> i32 {
    let mut state = core::array::from_fn(|index| index as u64 ^ count as u64);
    let kinds: [_; 30] = core::array::from_fn(|index| (index as f32).partial_cmp(&(count as f32 * 9.0)));
    shuffle(&mut state, core::hint::black_box(&kinds));
    state.iter().for_each(|word| _ = putchar(97 + (word % 26) as i32));
    0
}
