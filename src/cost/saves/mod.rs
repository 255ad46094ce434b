//! Where llc saves the callee-saved registers, and so how often.
//!
//! llc's shrink-wrapping moves the prologue past the early exits that need no frame:
//!
//! ```text
//! entry:  if p == 0 goto done          no frame: runs on every call
//! work:   save rbx; rbx = p; call f    the saves run only as often as this block
//!         restore rbx
//! done:   return
//! ```
//!
//! [`frame_uses`] says what each block needs, and [`ShrinkWrapper::place`] turns that into a place.

mod copies;
mod placement;
mod uses;

pub use placement::{SavePoint, ShrinkWrapper};
pub use uses::{FrameUse, frame_uses};

use crate::analysis::Frequencies;
use crate::ir::{Block, Code, EdgeId, Function};

/// Where llc will save registers in `after`, which has the blocks of `before` and then one for each of `split_edges`.
pub fn save_point(before: &Function, after: &Code, split_edges: &[EdgeId], frequencies: &Frequencies) -> SavePoint {
    // Most functions call or spill before their first branch.
    if before.cfg.block_count() == 1 || uses::names_frame(before, after, Block::ENTRY) {
        return SavePoint::ENTRY;
    }
    let wrapper = ShrinkWrapper::new(before, split_edges, frequencies);
    wrapper.place(&copies::frame_uses_after_sinking(before, after, wrapper.cfg()))
}
