//! Generated CRDs, held to the API server that must take them.

use serde_json::{Value, json};

use crate::support::case::Case;
use crate::support::{assert_has, items, text, yaml};
use crate::templates::*;

const TYPES: [&str; 16] = [
    "string",
    "integer",
    "boolean",
    "number",
    "quantity",
    "object",
    "Item",
    "[]string",
    "[]integer",
    "[]Item",
    "[]Item",
    "[][]string",
    "map[string]string",
    "map[string]Item",
    "Inner",
    "[]Inner",
];
const FOR_TEXT: [&str; 30] = [
    "maxLength=20",
    "maxLength=4000",
    "enum=a,b",
    r"pattern='^a\u0020b$'",
    r"pattern='^a\x20b$'",
    r"pattern='^\p{Lu}\p{Greek}+$'",
    r"pattern='\p{Alphabetic}'",
    "pattern='a{1001}'",
    "pattern='(a{50}){30}'",
    "pattern='(?x)a b'",
    "pattern='a+*'",
    r#"validation="self.startsWith('a')""#,
    r#"validation="self.matches('^[a-z]+(-[a-z]+)*$')""#,
    r#"validation="self.contains('ab')""#,
    r#"validation="self.size() < 9""#,
    r#"validation="self.lowerAscii() == self""#,
    r#"validation="self > 1""#,
    r#"validation="self.lenght() > 1""#,
    r#"validation="self.matches('^(?!kube-)')""#,
    r#"validation="self.matches('[')""#,
    r#"validation="duration(self) > duration('1d')""#,
    r#"validation="duration(self) > duration('1h30m')""#,
    r#"validation="timestamp(self) > timestamp('2020-01-01')""#,
    r#"validation="quantity(self) > quantity('1Gi')""#,
    r#"validation="quantity(self).isGreaterThan(quantity('1Gi'))""#,
    r#"validation="self.indexOf('a')""#,
    r#"validation="self ? true : false""#,
    r#"validation="isURL(self)""#,
    r#"default=a validation="self > oldSelf""#,
    r#"default=a validation="self >= oldSelf""#,
];
const FOR_LISTS: [&str; 21] = [
    "maxItems=8",
    "maxItems=8",
    "maxItems=2000",
    "uniqueItems=true",
    "listType=map listMapKey=name",
    "listType=atomic",
    "listType=set",
    r#"validation="size(self) > 0""#,
    r#"validation="self.all(x, x != '')""#,
    r#"validation="self.all(x, x > 0)""#,
    r#"validation="self.all(x, x.name.size() > 0)""#,
    r#"validation="self.all(x, x.name.startsWith('a'))""#,
    r#"validation="self.exists(x, x.nmae == 'a')""#,
    r#"validation="self.all(x, self.exists_one(y, x == y))""#,
    r#"validation="self.filter(x, has(x.tag)).size() < 2""#,
    r#"validation="self.all(x, x.matches('^a+$'))""#,
    r#"validation="self.all(i, x, x.matches('^a+$'))""#,
    r#"validation="self.all(i, x, i < 9 && has(x.nmae))""#,
    r#"validation="self.all(x, isURL(x))""#,
    r#"validation="sets.intersects(self, self)""#,
    r#"validation="self['a'] != ''""#,
];
const FOR_ANY: [&str; 10] = [
    "immutable=true",
    "immutable=true",
    "required=true",
    r#"validation="self >= 0""#,
    r#"validation="has(self.name)""#,
    r#"validation="self.all(key, key.size() < 9)""#,
    r#"validation="self""#,
    r#"validation="self != oldSelf""#,
    r#"validation="self != null""#,
    "description=x",
];
const RULES: [&str; 9] = [
    "has(self.a) || has(self.b)",
    "!has(self.c)",
    "has(self.absent)",
    "self.a == self.b",
    "size(self.a) > 0 ? has(self.b) : true",
    "has(a.b)",
    "self.b == oldSelf.b",
    "!has(self.c) || 'x' + string(self.c) != ''",
    "!has(self.b) || 'x' + string(self.b) != ''",
];

const MESSAGES: [&str; 4] = ["", "'fixed'", "'not ' + self.b", "'at most ' + string(self.c)"];

fn field(rng: &mut fastrand::Rng, types: &[&str]) -> String {
    let name = rng.choice(types).unwrap();
    let own: &[&str] = match *name {
        "string" => &FOR_TEXT,
        _ if name.starts_with("[]") => &FOR_LISTS,
        _ => &[],
    };
    let markers = (0..rng.usize(..3))
        .map(|_| *if own.is_empty() || rng.u8(..4) == 0 { rng.choice(&FOR_ANY) } else { rng.choice(own) }.unwrap());
    format!("{name} | {}", Vec::from_iter(markers).join(" "))
}

fn bundle(seed: u64) -> Value {
    let rng = &mut fastrand::Rng::with_seed(seed);
    let spec = json!({"a": field(rng, &TYPES), "b": "string", "c": "integer"});
    let name = format!("string | required=true {}", rng.choice(["", "maxLength=20"]).unwrap());
    let item = json!({"name": name, "tag": field(rng, &["string", "integer", "[]string"])});
    let rules = Vec::from_iter(
        rng.choice(RULES)
            .filter(|_| rng.u8(..5) == 0)
            .map(|rule| json!({"rule": rule, "messageExpression": rng.choice(MESSAGES)})),
    );
    json!({"spec": spec, "types": {"Item": item, "Inner": {"items": "[]Item | maxItems=50"}}, "validations": rules})
}

/// `YOP_SCHEMAS=N` tries up to 1,000 of them.
#[test]
fn check_passes_a_generated_schema_exactly_if_the_server_takes_it() {
    let case = Case::new(&[("b/templates/a.yaml", "")]);
    let count: u64 = std::env::var("YOP_SCHEMAS").map_or(250, |count| count.parse().unwrap());
    // Only bundles that load have a CRD, so those that do not are found first.
    let problems_of = |seeds: &[u64]| {
        let entry = |seed: &u64| format!("- {{group: @group, version: v1, kind: K{seed}, bundle: b{seed}}}\n");
        case.write("watches.yaml", &seeds.iter().map(entry).collect::<String>());
        let found: Value =
            serde_json::from_slice(&case.project.command("check -o json").output().unwrap().stdout).unwrap();
        items(&found["problems"]).to_vec()
    };
    let is_about = |problem: &Value, seed: u64| text(&problem["file"]).starts_with(&format!("b{seed}/"));
    for seed in 0..count {
        case.project.write(&format!("b{seed}/bundle.yaml"), bundle(seed).to_string());
        case.project.write(&format!("b{seed}/templates/a.yaml"), "");
    }
    let problems = problems_of(&Vec::from_iter(0..count));
    let is_refusal = |problem: &Value| text(&problem["message"]).contains("would refuse");
    let loaded =
        Vec::from_iter((0..count).filter(|seed| problems.iter().all(|one| !is_about(one, *seed) || is_refusal(one))));
    problems_of(&loaded);
    let (mut refused, mut wrong) = (0, Vec::new());
    for (seed, crd) in loaded.iter().zip(yaml(&case.project.run("generate crds"))) {
        let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All";
        let refusal =
            case.api.call("POST", path, "application/json", &crd).err().map(|status| status["message"].clone());
        let problem = problems.iter().find(|problem| is_about(problem, *seed));
        refused += usize::from(refusal.is_some());
        if refusal.is_some() != problem.is_some() {
            wrong.push(format!(
                "{}\n  server: {refusal:?}\n  check: {:?}",
                bundle(*seed),
                problem.map(|one| (&one["message"], &one["help"]))
            ));
        }
    }
    assert!(wrong.is_empty(), "{} of {}:\n{}", wrong.len(), loaded.len(), wrong.join("\n"));
    assert!(
        (loaded.len() / 10..loaded.len() * 9 / 10).contains(&refused),
        "{refused} of {} were refused",
        loaded.len()
    );
}

#[test]
fn an_immutable_field_may_be_set_late_and_cannot_be_changed_by_removing_it() {
    let bundle = "{spec: {zone: string | immutable=true, disk: Disk}, types: {Disk: {storage-class: string | immutable=true, size: integer}}}";
    let case = Case::new(&[CONFIG, ("b/bundle.yaml", bundle)]);
    case.install_crds();
    case.put("App/a", json!({"disk": {"size": 1}}));
    case.put("App/a", json!({}));
    case.put("App/a", json!({"zone": "a", "disk": {"storage-class": "fast"}}));
    for removal in [json!({"zone": null}), json!({"disk": {"storage-class": null}}), json!({"disk": null}), Value::Null]
    {
        let refusal =
            case.api.call("PATCH", &case.path("App/a"), "application/merge-patch+json", &json!({"spec": removal}));
        assert_has(refusal.unwrap_err().to_string(), &["cannot be removed once it is set"]);
    }
}

#[test]
fn list_markers_reach_the_server() {
    let bundle = "{spec: {ports: '[]Port | listType=map listMapKey=name'}, types: {Port: {name: string | required=true, number: integer}}}";
    let case = Case::new(&[CONFIG, ("b/bundle.yaml", bundle)]);
    case.install_crds();
    case.put("App/a", json!({}));
    let twice = json!({"spec": {"ports": [{"name": "a", "number": 1}, {"name": "a", "number": 2}]}});
    assert_has(
        case.api.call("PATCH", &case.path("App/a"), "application/merge-patch+json", &twice).unwrap_err().to_string(),
        &["Duplicate value"],
    );
}
