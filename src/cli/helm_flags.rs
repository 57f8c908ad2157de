//! The flags of Operator SDK's Helm operator that `run` has only so that its Deployment needs no change.

use std::ffi::OsString;

use tracing::level_filters::LevelFilter;

/// The prefixes of the flags that only an operator has.
const OPERATOR_FLAGS: [&str; 8] = [
    "--leader-elect",
    "--enable-",
    "--metrics-",
    "--health-probe-",
    "--zap-",
    "--reconcile-period",
    "--max-concurrent-",
    "--suppress-",
];

#[derive(clap::Args)]
#[command(next_help_heading = "As in the Helm operator")]
pub struct HelmOperatorArgs {
    /// Log at the level debug
    #[arg(long)]
    zap_devel: bool,
    /// In place of --log-format
    #[arg(long, value_name = "FORMAT", value_parser = ["json", "console"], ignore_case = true)]
    zap_encoder: Option<String>,
    /// In place of --log-level: debug, info, error, panic, or a number for debug
    #[arg(long, value_name = "LEVEL", value_parser = zap_level)]
    zap_log_level: Option<LevelFilter>,
    /// No effect: yop logs no stack traces
    #[arg(long, value_name = "LEVEL")]
    zap_stacktrace_level: Option<String>,
    /// No effect: times are in RFC 3339
    #[arg(long, value_name = "ENCODING")]
    zap_time_encoding: Option<String>,
    /// No effect: the metrics are served in HTTP/1.1
    #[arg(long)]
    enable_http2: bool,
    /// No effect: no event shows overrideValues
    #[arg(long)]
    suppress_override_values: bool,
}

impl HelmOperatorArgs {
    pub fn log_level(&self) -> Option<LevelFilter> {
        self.zap_log_level.or(self.zap_devel.then_some(LevelFilter::DEBUG))
    }

    pub fn logs_json(&self) -> Option<bool> {
        self.zap_encoder.as_ref().map(|format| format.eq_ignore_ascii_case("json"))
    }
}

/// Lets a switch also be written as in Go: `--leader-elect=true`. Other flags stay as they are.
pub fn go_switch(flag: clap::Arg) -> clap::Arg {
    if !matches!(flag.get_action(), clap::ArgAction::SetTrue) {
        return flag;
    }
    let flag = flag.action(clap::ArgAction::Set).value_name("BOOL").value_parser(go_bool).required(false);
    flag.num_args(0..=1)
        .require_equals(true)
        .default_missing_value("true")
        .default_value("false")
        .hide_default_value(true)
}

fn go_bool(text: &str) -> Result<bool, &'static str> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("write true or false"),
    }
}

fn zap_level(text: &str) -> Result<LevelFilter, &'static str> {
    match text.to_lowercase().as_str() {
        "debug" => Ok(LevelFilter::DEBUG),
        "info" => Ok(LevelFilter::INFO),
        "error" | "panic" => Ok(LevelFilter::ERROR),
        number if number.parse::<u8>().is_ok_and(|verbosity| verbosity > 0) => Ok(LevelFilter::DEBUG),
        _ => Err("write debug, info, error, panic, or a number above 0"),
    }
}

/// Whether these arguments, which name no command, are meant for `run`. The Helm operator's image has `run` in its
/// entry point, so its Deployment passes only flags. Outside a pod, a slip must not start an operator.
pub fn are_for_run(arguments: &[OsString]) -> bool {
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy()));
    let is_in_pod = std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
    let has_operators_flag = words.iter().any(|word| OPERATOR_FLAGS.iter().any(|start| word.starts_with(start)));
    // `--watches-file` is the one flag that may stand before a command.
    let rest = match &words[..] {
        [flag, _, rest @ ..] if flag == "--watches-file" => rest,
        [flag, rest @ ..] if flag.starts_with("--watches-file=") => rest,
        all => all,
    };
    !words.is_empty() && rest.first().is_none_or(|first| first.starts_with("--")) && (is_in_pod || has_operators_flag)
}
