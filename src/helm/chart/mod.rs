//! A chart as a whole: its files, its subcharts and values, and the objects that it comes to.

// Loading.
mod archive;
mod files;
mod ignore;
mod load;
mod map_file;
mod metadata;
mod schema;
mod schema_cost;

// Rendering.
mod builtins;
mod hook;
mod member;
mod output;
mod render;
mod subcharts;
mod values;

// What else can be asked of a chart.
mod kinds;
mod settings;
mod stored;

pub use files::{Allowance, ChartFiles};
pub use hook::{HOOK_ANNOTATION, Hook, HookEvent};
pub use ignore::IgnoreRules;
pub use load::Chart;
pub use output::{ChartObject, Origin, Role, install_rank};
pub use render::ChartOutput;
pub use settings::{SettingError, set_string};
pub use stored::StoredRelease;
