//! The machine that `yopctl` runs on: its files, its terminal, images, and the local control plane.

pub mod colors;
pub mod control_plane;
pub mod disk;
pub mod image;
pub mod terminal;
pub mod web;
