//! The commands that need no cluster, run as a user runs them.

#[path = "../support/mod.rs"]
mod support;

mod ansible_filters;
mod ansible_roles;
mod changing;
mod chart_limits;
mod charts;
mod check;
mod help;
mod image;
mod init;
mod lifecycles;
mod limits;
mod mistakes;
mod olm;
mod operator_chart;
mod package;
mod render;
mod test;
mod variants;
