//! The build profile must compile safe Rust correctly. `Cargo.toml` says why this is in doubt.

use std::hint::black_box;

enum Json {
    Items(Vec<Json>),
    Fields(Vec<(String, Json)>),
    Scalar,
}

/// Reports the last two keys on the way to each scalar. `yopctl init --from` walks manifests like this.
fn visit(json: &Json, outer_key: &str, key: &str) {
    match json {
        Json::Items(items) => items.iter().for_each(|item| visit(item, outer_key, key)),
        Json::Fields(fields) => fields.iter().for_each(|(name, inner)| visit(inner, key, name)),
        Json::Scalar => assert!(outer_key == "selector", "the compiler lost the key above `{key}`"),
    }
}

#[test]
fn a_function_that_recurses_through_a_closure_gets_its_arguments() {
    let field = |name: &str, inner| Json::Fields(vec![(name.to_owned(), inner)]);
    let manifest = Json::Items(vec![field("selector", field("app", Json::Scalar))]);
    visit(&black_box(manifest), "", "");
}
