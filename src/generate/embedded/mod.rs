//! Real code that ships in the binary: MIR of the C files in this folder, made by `scripts/embed-corpus`.

macro_rules! embed {
    ($($program:literal),+) => { [$(embed!(@ "x86-64", $program),)+ $(embed!(@ "thumb2", $program),)+] };
    (@ $target:literal, $program:literal) => {
        (concat!($target, "/", $program, ".mir"), include_str!(concat!($target, "/", $program, ".mir")))
    };
}

/// Each file's name, which is `TARGET/PROGRAM.mir`, and its text.
pub fn files() -> &'static [(&'static str, &'static str)] {
    &embed!("codecs", "hashes", "interpreters", "matrices", "parsers", "searches")
}
