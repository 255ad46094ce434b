//! docs/tutorial.md, up to the part that needs LLVM.

#[test]
fn the_tutorial_can_be_followed() {
    super::page::follow_tutorial(false);
}
