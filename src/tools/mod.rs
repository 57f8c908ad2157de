//! The pure parts of the commands `check`, `test`, `diff`, `generate`, `init`, `status` and `migrate`.

pub mod cases;
pub mod causes;
pub mod check;
pub mod diff;
pub mod fleet;
pub mod generate;
pub mod init;
pub mod load;
pub mod migrate;
pub mod parts;
pub mod preview;
pub mod reach;
pub mod schema_effects;
pub mod text_diff;
