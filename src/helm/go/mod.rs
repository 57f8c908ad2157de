//! The parts of Go that show through in a chart: its values and their types, and how it prints and reads them.

mod budget;
mod compare;
pub mod duration;
mod layout;
pub mod number;
pub mod path;
mod pattern;
mod print;
mod printf;
mod record_type;
pub mod text;
mod time;
mod value;
mod version;
mod version_range;

pub use budget::{Budget, Output, check_size};
pub use compare::{deep_equal, equal, less};
pub use pattern::compile_pattern;
pub use print::{Format, print_to, to_text};
pub use printf::printf;
pub use record_type::RecordType;
pub use text::Text;
pub use time::Time;
pub use value::{IntType, List, ListType, Map, MapType, Numbers, Value};
pub use version::Version;
pub use version_range::VersionRange;
