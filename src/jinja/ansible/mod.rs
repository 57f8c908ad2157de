//! Ansible's filters and tests, under their own names. `tests/cli/ansible_filters.txt` holds them to Ansible's results.

mod collections;
mod dumps;
mod query;
mod texts;
mod versions;

pub fn install(env: &mut minijinja::Environment<'static>) {
    collections::install(env);
    dumps::install(env);
    query::install(env);
    texts::install(env);
    versions::install(env);
}
