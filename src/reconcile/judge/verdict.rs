//! What an object's state comes to.

/// Each text continues a sentence that starts with the object's name: "has 0 of 1 pods ready".
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Ready,
    Waiting(String),
    Failed(String),
}

impl Verdict {
    pub fn message(&self) -> Option<&str> {
        match self {
            Self::Ready => None,
            Self::Waiting(message) | Self::Failed(message) => Some(message),
        }
    }
}
