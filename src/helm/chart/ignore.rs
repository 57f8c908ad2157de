//! `.helmignore`.

use regex::Regex;

use crate::helm::go::path::{self, Glob};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::limits;
use crate::model::text_file::TextFile;

/// Hidden files among the templates are left out of every chart.
const ALWAYS: &str = "templates/.*";

pub struct IgnoreRules(Vec<Rule>);

struct Rule {
    pattern: Pattern,
    /// It has a `/` before its end, and is then held against the whole path, not the last name in it.
    is_anchored: bool,
    only_folders: bool,
    is_negated: bool,
}

/// Compiling a regular expression for each of the usual lines would take longer than rendering a small chart.
enum Pattern {
    Exact(String),
    /// One `*`, between these.
    Around(String, String),
    Other(Regex),
}

impl IgnoreRules {
    pub fn parse(file: Option<&TextFile>) -> Result<Self, Diagnostic> {
        let mut rules = Vec::from_iter(Rule::parse(ALWAYS));
        let Some(file) = file else { return Ok(Self(rules)) };
        for (index, line) in file.text.lines().map(str::trim).enumerate() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let problem = |code, message: &str| file.line(index + 1).problem(code, message);
            if rules.len() > limits::IGNORE_RULES {
                return Err(problem(
                    Code::LimitExceeded,
                    &format!("there are more than {} rules", limits::IGNORE_RULES),
                ));
            }
            rules.push(Rule::parse(line).ok_or_else(|| {
                problem(Code::InvalidChart, "Helm cannot read this pattern").help("use *, ? and [a-z], and no **")
            })?);
        }
        Ok(Self(rules))
    }

    /// As in Helm, and unlike in git, a rule with `!` leaves out all that it does not match.
    pub fn leave_out(&self, path: &str, is_folder: bool) -> bool {
        self.0.iter().any(|rule| {
            let subject = if rule.is_anchored { path } else { path::base(path) };
            let is_match = (is_folder || !rule.only_folders) && rule.pattern.is_match(subject);
            is_match != rule.is_negated
        })
    }
}

impl Rule {
    fn parse(line: &str) -> Option<Self> {
        if line.contains("**") {
            return None;
        }
        let glob = line.strip_prefix('!').unwrap_or(line);
        let glob = glob.strip_suffix('/').unwrap_or(glob);
        Some(Self {
            pattern: Pattern::compile(glob.strip_prefix('/').unwrap_or(glob))?,
            is_anchored: glob.contains('/'),
            only_folders: line.ends_with('/'),
            is_negated: line.starts_with('!'),
        })
    }
}

impl Pattern {
    fn compile(glob: &str) -> Option<Self> {
        match glob.split('*').collect::<Vec<_>>()[..] {
            _ if glob.contains(['?', '[', '\\']) => Glob::Ignore.compile(glob).map(Self::Other),
            [name] => Some(Self::Exact(name.to_owned())),
            [start, end] => Some(Self::Around(start.to_owned(), end.to_owned())),
            _ => Glob::Ignore.compile(glob).map(Self::Other),
        }
    }

    fn is_match(&self, path: &str) -> bool {
        match self {
            Self::Exact(name) => path == name,
            Self::Around(start, end) => {
                let between = path.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
                between.is_some_and(|between| !between.contains('/'))
            }
            Self::Other(regex) => regex.is_match(path),
        }
    }
}
