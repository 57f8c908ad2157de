//! The controller of one served kind. It shares nothing with another kind's but the [`Commons`].

mod admission;
mod gauges;
mod rolling;
mod run;
mod served;
mod state;
mod worker;

pub use state::{Commons, Controller};
