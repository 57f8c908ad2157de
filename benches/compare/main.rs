//! `make bench`. It prints the tables of `docs/performance.md`, which gives the method.
//!
//! Arguments pick parts by the names in `main`.

#[path = "../../tests/support/mod.rs"]
mod support;

mod chart;
mod floor;
mod inputs;
mod large;
mod namespaces;
mod offline;
mod peers;
mod rig;
mod scale;
mod slow;

use std::time::Duration;

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, fn()); _] = [
        ("peers", peers::compare),
        ("chart", chart::compare),
        ("fleet", scale::fleet),
        ("many", scale::many),
        ("children", scale::children),
        ("kinds", scale::kinds),
        ("namespaces", namespaces::baseline),
        ("readers", inputs::readers),
        ("secrets", inputs::secrets),
        ("spec", large::spec),
        ("bulk", large::children),
        ("mix", large::mix),
        ("slow", slow::neighbours),
        ("render", offline::render),
    ];
    for name in &wanted {
        assert!(parts.iter().any(|(known, _)| known == name), "the parts are {:?}", parts.map(|(name, _)| name));
    }
    for (name, measure) in
        parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name))
    {
        println!("\n## {name}\n");
        measure();
    }
}

/// One column of a table: its heading, and each row's heading and cell.
type Column = (String, Vec<(&'static str, String)>);

fn print_table(columns: &[Column]) {
    println!("| |{}", columns.iter().map(|(heading, _)| format!(" {heading} |")).collect::<String>());
    println!("|{}", " --- |".repeat(columns.len() + 1));
    for (row, (heading, _)) in columns[0].1.iter().enumerate() {
        println!(
            "| {heading} |{}",
            columns.iter().map(|(_, cells)| format!(" {} |", cells[row].1)).collect::<String>()
        );
    }
}

/// A table of one column.
fn print_cells(heading: &str, cells: Vec<(&'static str, String)>) {
    print_table(&[(heading.to_owned(), cells)]);
}

fn median<T: Ord + Copy>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    values[values.len() / 2]
}

fn millis(time: Duration) -> String {
    let millis = time.as_secs_f64() * 1e3;
    format!("{millis:.*} ms", [100.0, 10.0].iter().filter(|bound| millis < **bound).count())
}

fn seconds(time: Duration) -> String {
    format!("{:.1} s", time.as_secs_f64())
}

fn mebibytes(amount: f64) -> String {
    format!("{amount:.1} MiB")
}

fn beside_floor(time: Duration, floor: Duration) -> String {
    format!("{}, {:.2}x the floor", seconds(time), time.div_duration_f64(floor))
}
