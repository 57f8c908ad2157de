//! What an object's state comes to.

/// Each text continues a sentence that starts with the object's name: "has 0 of 1 pods ready".
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Ready,
    /// It counts as ready, but only because nothing says otherwise.
    Exists,
    /// It is not ready, and may need what comes `after` it in order to become so. So it holds nothing back.
    Lagging(String),
    Waiting(String),
    Failed(String),
}

impl Verdict {
    pub fn is_ready(&self) -> bool {
        matches!(self, Self::Ready | Self::Exists)
    }

    /// Why it is not ready.
    pub fn message(&self) -> Option<&str> {
        match self {
            Self::Ready | Self::Exists => None,
            Self::Lagging(message) | Self::Waiting(message) | Self::Failed(message) => Some(message),
        }
    }

    /// What the object's entry in status says.
    pub fn remark(&self) -> Option<&str> {
        self.message().or((*self == Self::Exists).then_some("merely exists: its status says nothing about its health"))
    }
}
