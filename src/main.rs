//! The `evalgate` binary.

fn main() -> std::process::ExitCode {
    evalgate::run()
}
