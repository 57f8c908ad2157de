//! OCI images of yopctl with a project in them, made without a container engine.

mod build;
mod error;
mod name;
mod registry;
mod runtime;

pub use build::Image;
pub use name::ImageName;
pub use registry::push;
pub use runtime::Runtime;
