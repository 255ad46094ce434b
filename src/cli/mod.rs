//! The command line: argument parsing and printing.
//!
//! Each command is one file with an `Args` struct, whose doc comment is its help, and a `run` function.

mod alloc;
mod allocation;
mod compare;
mod compile;
mod completions;
mod drop_in;
mod explain;
mod failure;
mod generate;
mod import;
mod list;
mod merge;
mod output;
mod plot;
mod progress;
mod record;
mod reduce;
mod run;
mod tune;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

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
    let arguments: Vec<_> = std::env::args_os().collect();
    let outcome = drop_in::run(&arguments).unwrap_or_else(|| {
        let cli = Cli::from_arg_matches(&command().get_matches_from(&arguments)).unwrap_or_else(|error| error.exit());
        cli.command.run().map(|exit| ExitCode::from(exit as u8))
    });
    outcome.unwrap_or_else(|failure| ExitCode::from(failure.show() as u8))
}

/// Every command. The drop-in compilers are here only for the help and the completions.
fn command() -> clap::Command {
    let drop_in = |(name, about)| clap::Command::new(name).about(about).after_help(drop_in::HELP);
    Cli::command().subcommands(drop_in::COMMANDS.map(drop_in))
}
