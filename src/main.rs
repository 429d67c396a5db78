//! The `portproof` command.

fn main() -> std::process::ExitCode {
    portproof::run_command_line()
}
