//! The command line: argument parsing and printing.
//!
//! Each command is one file with an `Args` struct, whose doc comment is its help, and a `run` function.

mod alloc;
mod allocation;
mod compare;
mod compile;
mod completions;
mod explain;
mod failure;
mod generate;
mod import;
mod list;
mod merge;
mod output;
mod plot;
mod progress;
mod reduce;
mod run;
mod tune;

use std::process::ExitCode;

use clap::Parser;

use failure::{Exit, Failure};
use output::{notice, print};

macro_rules! commands {
    ($($name:ident => $module:ident,)+) => {
        #[derive(clap::Subcommand)]
        enum Command {
            $($name($module::Args),)+
        }

        impl Command {
            fn run(self) -> Result<Exit, Failure> {
                match self {
                    $(Self::$name(args) => $module::run(args),)+
                }
            }
        }
    };
}

commands! {
    Run => run,
    Compare => compare,
    Plot => plot,
    Explain => explain,
    Alloc => alloc,
    Import => import,
    Compile => compile,
    Reduce => reduce,
    Tune => tune,
    Merge => merge,
    Generate => generate,
    List => list,
    Completions => completions,
}

/// A research harness for register allocation.
#[derive(Parser)]
#[command(name = "overspill", version, after_help = Exit::HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    Failure::set_style();
    let exit = Cli::parse().command.run().unwrap_or_else(Failure::show);
    ExitCode::from(exit as u8)
}
