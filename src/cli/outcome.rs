//! What a command prints, and how it ends.

use std::process::ExitCode;

use crate::host::terminal;
use crate::host::terminal::{Color, Palette, say};
use crate::model::diagnostic::Diagnostic;

pub type Outcome<T = ()> = Result<T, Failure>;

/// What to print, if it has not been printed yet, and the exit code.
pub struct Failure {
    pub messages: Vec<String>,
    pub code: u8,
}

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { messages: vec![message.to_string()], code: 1 }
    }

    pub fn usage(message: impl ToString) -> Self {
        Self { code: 2, ..Self::new(message) }
    }

    /// The command has already said what it found.
    pub fn reported() -> Self {
        Self { messages: Vec::new(), code: 1 }
    }

    pub fn problems(problems: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self { messages: problems.into_iter().map(|problem| problem.to_string()).collect(), code: 1 }
    }

    pub fn print(&self) {
        let label = Palette::of(std::io::stderr()).paint(Color::Red, "error:");
        self.messages.iter().for_each(|message| say!("{label} {message}"));
    }

    pub fn exit(self) -> ExitCode {
        self.print();
        self.code.into()
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

pub fn note(message: &str) {
    say!("{} {message}", Palette::of(std::io::stderr()).paint(Color::Cyan, "note:"));
}

/// Prints data to stdout.
pub fn print(text: &str) -> Outcome {
    terminal::print(text).map(drop).map_err(|error| Failure::new(format!("cannot write to stdout: {error}")))
}
