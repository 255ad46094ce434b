//! `overspill completions`.

use super::{Exit, Failure, print};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Example: source <(overspill completions bash)")]
pub(super) struct Args {
    /// The shell that will load it
    shell: clap_complete::Shell,
}

pub(super) fn run(args: Args) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::command(), "overspill", &mut script);
    print(script)?;
    Ok(Exit::Fine)
}
