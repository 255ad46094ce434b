//! The `overspill` command.

fn main() -> std::process::ExitCode {
    overspill::cli::main()
}
