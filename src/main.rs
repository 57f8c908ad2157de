fn main() -> std::process::ExitCode {
    yop::main()
}
