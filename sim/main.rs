//! The `splitbrain` command, with the built-in models.

fn main() -> std::process::ExitCode {
    splitbrain::cli::main(splitbrain::models::registry())
}
