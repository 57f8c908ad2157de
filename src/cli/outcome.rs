//! What a command prints, and how it ends.

use std::process::ExitCode;

use crate::host::colors::{CYAN, Palette, RED};
use crate::host::terminal;
use crate::host::terminal::say;
use crate::model::diagnostic::Diagnostic;

pub type CommandResult<T = ()> = Result<T, CommandError>;

/// What to print, if it has not been printed yet, and the exit code.
pub struct CommandError {
    pub messages: Vec<String>,
    pub problems: Vec<Diagnostic>,
    pub code: u8,
}

impl CommandError {
    pub fn new(message: impl ToString) -> Self {
        Self { messages: vec![message.to_string()], ..Self::reported() }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { code: 2, ..Self::new(message) }
    }

    /// The command has already said what it found.
    pub fn reported() -> Self {
        Self { messages: Vec::new(), problems: Vec::new(), code: 1 }
    }

    pub fn problems(problems: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self { problems: problems.into_iter().collect(), ..Self::reported() }
    }

    pub fn print(&self) {
        let palette = Palette::of(&std::io::stderr());
        for message in &self.messages {
            say!("{} {message}", palette.paint(RED, "error:"));
        }
        let drawn: Vec<String> = self.problems.iter().map(|problem| palette.diagnostic(problem)).collect();
        if !drawn.is_empty() {
            say!("{}", drawn.join("\n\n"));
        }
    }

    pub fn exit(self) -> ExitCode {
        self.print();
        self.code.into()
    }
}

impl<E: std::error::Error> From<E> for CommandError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl From<Diagnostic> for CommandError {
    fn from(problem: Diagnostic) -> Self {
        Self::problems([problem])
    }
}

pub fn note(message: &str) {
    say!("{} {message}", Palette::of(&std::io::stderr()).paint(CYAN, "note:"));
}

/// Prints data to stdout.
pub fn print(text: &str) -> CommandResult {
    terminal::print(text).map(drop).map_err(|error| CommandError::new(format!("cannot write to stdout: {error}")))
}
