//! Output for people. Data goes to stdout and the rest to stderr, and a closed pipe is no error.

use std::cell::Cell;
use std::io::{IsTerminal, Write};

/// Prints a line to stderr.
macro_rules! say {
    ($($argument:tt)*) => { $crate::host::terminal::say_line(&format!($($argument)*)) };
}
pub(crate) use say;

/// Empties the screen.
pub const CLEAR: &str = "\x1b[H\x1b[2J";

thread_local! {
    /// A line of progress is showing, and must be wiped before anything else is printed.
    static PROGRESS: Cell<bool> = const { Cell::new(false) };
}

fn wipe() {
    if PROGRESS.take() {
        let _ = write!(std::io::stderr(), "\r\x1b[K");
    }
}

pub fn say_line(line: &str) {
    wipe();
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Shows a line that the next one replaces, on a terminal only.
pub fn progress(line: &str) {
    wipe();
    if std::io::stderr().is_terminal() {
        PROGRESS.set(write!(std::io::stderr(), "{line}").is_ok());
    }
}

/// Prints to stdout, and says whether anyone is still reading.
pub fn print(text: &str) -> std::io::Result<bool> {
    wipe();
    let mut out = std::io::stdout();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(false),
        result => result.map(|()| true),
    }
}
