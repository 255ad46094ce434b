//! The last part of docs/tutorial.md.

#[test]
fn the_tutorial_can_be_followed_on_real_code() {
    super::page::follow_tutorial(true);
}
