//! Colours for terminals.

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};

use crate::model::diagnostic::Diagnostic;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

/// Colours text for one stream, or leaves it plain if that is no terminal or `NO_COLOR` is set.
#[derive(Clone, Copy)]
pub struct Palette {
    pub colored: bool,
}

impl Palette {
    pub fn of(stream: &impl RawStream) -> Self {
        Self { colored: AutoStream::choice(stream) != ColorChoice::Never }
    }

    pub fn paint(self, style: Style, text: &str) -> String {
        if self.colored { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn diagnostic(self, problem: &Diagnostic) -> String {
        problem.draw(self.colored)
    }

    /// Colours a unified diff.
    pub fn diff(self, diff: &str) -> String {
        let paint = |line: &str| match line.as_bytes() {
            [b'+', ..] => self.paint(GREEN, line),
            [b'-', ..] => self.paint(RED, line),
            [b'@', ..] => self.paint(CYAN, line),
            _ => line.to_owned(),
        };
        diff.lines().map(|line| paint(line) + "\n").collect()
    }
}
