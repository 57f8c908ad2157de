//! What `dependencies` asks for: aliases, conditions, tags and imported values.

use super::load::Chart;
use super::member::Member;
use super::metadata::{Dependency, Import};
use super::values::{self, Nulls, fill, with_defaults};
use crate::helm::fault::{Fault, Result};
use crate::helm::functions::Runtime;
use crate::helm::go::{Map, Value};
use crate::model::limits;

/// The chart with the subcharts that these values switch on.
pub fn choose<'c>(chart: &'c Chart, given: &Map, runtime: &mut Runtime) -> Result<Member<'c>> {
    let mut root = Member::new(chart, chart.name());
    switch(&mut root, given, "", &mut 0, runtime)?;
    import(&mut root, runtime)?;
    Ok(root)
}

/// Keeps only the subcharts that are switched on, each under its alias, at any depth.
///
/// `prefix` is put before the path of each condition. `count` is the number of subcharts so far, with each alias.
fn switch(member: &mut Member, values: &Map, prefix: &str, count: &mut usize, runtime: &mut Runtime) -> Result<()> {
    let chart = member.chart;
    let Some(dependencies) = &chart.metadata.dependencies else { return Ok(()) };
    runtime.budget.spend(dependencies.len() * chart.subcharts.len())?;
    // A subchart that meets no entry stays, under its own name.
    member.subcharts.retain(|subchart| !dependencies.iter().any(|entry| entry.is_met_by(&subchart.chart.metadata)));
    for entry in dependencies {
        let Some(found) = chart.subcharts.iter().find(|subchart| entry.is_met_by(&subchart.metadata)) else { continue };
        *count += found.family().len();
        if *count > limits::SUBCHARTS {
            return Err(Fault::limit(format!("the chart has more than {} subcharts", limits::SUBCHARTS)));
        }
        member.subcharts.push(Member::new(found, entry.used_name()));
    }
    let values = with_defaults(member, values, Nulls::Delete, runtime)?;
    let (on, off): (Vec<_>, Vec<_>) = dependencies.iter().partition(|entry| is_on(entry, &values, prefix));
    member.subcharts.retain(|subchart| !off.iter().any(|entry| entry.used_name() == subchart.name));
    member.dependencies = Some(on);
    for subchart in &mut member.subcharts {
        switch(subchart, &values, &format!("{prefix}{}.", subchart.name), count, runtime)?;
    }
    Ok(())
}

/// The first condition that leads to a boolean decides. Otherwise the subchart is off only if some of its tags are
/// false and none is true.
fn is_on(entry: &Dependency, values: &Map, prefix: &str) -> bool {
    let flag = |value| if let Some(Value::Bool(flag)) = value { Some(flag) } else { None };
    let mut conditions = entry.condition.trim().split(',').filter(|path| !path.is_empty());
    let by_condition = conditions.find_map(|path| flag(values.leaf(&format!("{prefix}{path}"))));
    let by_tags = || entry.tags.iter().flatten().filter_map(|tag| flag(values.table(["tags"])?.get(tag))).max();
    by_condition.or_else(by_tags).unwrap_or(true)
}

/// Imports take from the subcharts' defaults, never from the given values. They lose to the parent's own defaults.
fn import(member: &mut Member, runtime: &mut Runtime) -> Result<()> {
    member.subcharts.iter_mut().try_for_each(|subchart| import(subchart, runtime))?;
    let Some(dependencies) = member.dependencies.as_ref().filter(|entries| !entries.is_empty()) else { return Ok(()) };
    let defaults = with_defaults(member, &Map::default(), Nulls::Stay, runtime)?;
    let imported = Map::default();
    for entry in dependencies {
        for Import { child, parent } in &entry.imports {
            let Some(table) = defaults.table(entry.used_name().split('.').chain(child.split('.'))) else { continue };
            let keys = parent.rsplit('.').filter(|_| parent != ".");
            let placed = keys.fold(table, |inner, key| Map::from_iter([(key.to_owned(), inner.into())]));
            fill(&imported, &placed, Nulls::Stay, 0, runtime)?;
        }
    }
    let defaults = values::copy(&defaults, runtime)?;
    fill(&defaults, &values::copy(&imported, runtime)?, Nulls::Stay, 0, runtime)?;
    member.imported_defaults = Some(defaults);
    Ok(())
}
