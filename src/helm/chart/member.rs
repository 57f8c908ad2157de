//! A chart as one rendering uses it: under its alias, and with only those subcharts that are switched on.

use super::load::Chart;
use super::metadata::Dependency;
use crate::helm::go::Map;

pub struct Member<'c> {
    pub chart: &'c Chart,
    pub name: &'c str,
    /// Its defaults with what it imports, if it has any dependency. Otherwise they are those of `chart`.
    pub imported_defaults: Option<Map>,
    /// The entries of `dependencies` that are switched on. `None` if the chart has no such list, or if its parent has
    /// none, in which case Helm does not look at it.
    pub dependencies: Option<Vec<&'c Dependency>>,
    pub subcharts: Vec<Member<'c>>,
}

impl<'c> Member<'c> {
    /// With every subchart once, under its own name.
    pub fn new(chart: &'c Chart, name: &'c str) -> Self {
        let subcharts = chart.subcharts.iter().map(|subchart| Self::new(subchart, subchart.name())).collect();
        Self { chart, name, imported_defaults: None, dependencies: None, subcharts }
    }

    /// Itself and its subcharts at any depth.
    pub fn all(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.subcharts.iter().flat_map(Self::all)).collect()
    }
}
