//! The pure parts of the commands `check`, `test`, `diff`, `generate`, `init` and `status`.

pub mod cases;
pub mod causes;
pub mod check;
pub mod diff;
pub mod generate;
pub mod init;
pub mod load;
pub mod parts;
pub mod preview;
pub mod text_diff;
