//! Output for people. Data goes to stdout and the rest to stderr, and a closed pipe is no error.

use std::cell::Cell;
use std::io::{IsTerminal, Write};

/// Prints a line to stderr.
macro_rules! say {
    ($($argument:tt)*) => { $crate::host::terminal::say_line(&format!($($argument)*)) };
}
pub(crate) use say;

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

#[derive(Clone, Copy)]
pub enum Color {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

/// Colours text, or leaves it alone if its stream is no terminal or `NO_COLOR` is set.
#[derive(Clone, Copy)]
pub struct Palette(pub bool);

impl Palette {
    pub fn of(stream: impl IsTerminal) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        Self(!is_set("NO_COLOR") && (stream.is_terminal() || is_set("CLICOLOR_FORCE")))
    }

    pub fn paint(self, color: Color, text: &str) -> String {
        if self.0 { format!("\x1b[{}m{text}\x1b[0m", color as u8) } else { text.to_owned() }
    }

    /// Colours a unified diff.
    pub fn diff(self, diff: &str) -> String {
        let paint = |line: &str| match line.as_bytes() {
            [b'+', ..] => self.paint(Color::Green, line),
            [b'-', ..] => self.paint(Color::Red, line),
            [b'@', ..] => self.paint(Color::Cyan, line),
            _ => line.to_owned(),
        };
        diff.lines().map(|line| paint(line) + "\n").collect()
    }
}

/// `1 problem`, `2 problems`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
