use std::process::Command;

use crate::support::project::{Project, ROOT, stdout};
use crate::support::{assert_has, yaml};

/// The help of a command and of each one below it.
fn helps(project: &Project, command: &str) -> Vec<String> {
    let help = project.run(&format!("{command} --help"));
    let listed =
        help.split_once("Commands:\n").map_or("", |(_, rest)| rest).lines().take_while(|line| !line.is_empty());
    let below: Vec<&str> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    let below = below
        .into_iter()
        .filter(|name| !["help", ""].contains(name))
        .flat_map(|name| helps(project, &format!("{command} {name}")));
    [help.clone()].into_iter().chain(below).collect()
}

#[test]
fn every_command_has_help_with_an_example() {
    let helps = helps(&Project::new(&[]), "");
    helps.iter().for_each(|help| assert_has(help, &["Example"]));
    insta::assert_snapshot!(helps.join("\n────────\n"));
}

#[test]
fn bash_completes_commands() {
    let script = Project::new(&[]).run("completions bash")
        + "\nCOMP_WORDS=(yopctl re); COMP_CWORD=1; _yopctl yopctl re yopctl; echo $COMPREPLY";
    assert_eq!(stdout(Command::new("bash").args(["-c", &script])), "render\n");
}

#[test]
fn colour_comes_on_request_and_no_color_wins() {
    let project = Project::new(&[]);
    let is_coloured = |variables: &[&str]| {
        project.command("check").envs(variables.iter().map(|name| (name, "1"))).output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(is_coloured), [false, true, false]);
}

#[test]
fn the_schemas_accept_the_shipped_files_and_refuse_a_misspelt_key() {
    let project = Project::new(&[]);
    project.run("generate schemas --out schemas");
    let bundles = ["database", "postgres", "tenant", "webapp"];
    let files = bundles.iter().flat_map(|name| {
        [("bundle", format!("bundles/{name}/bundle.yaml")), ("test", format!("bundles/{name}/tests/{name}.yaml"))]
    });
    for (schema, file) in files.chain([("watches", "watches.yaml".to_owned())]) {
        let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
        compiler
            .add_resource("urn:schema", serde_json::from_str(&project.read(&format!("schemas/{schema}.json"))).unwrap())
            .unwrap();
        let index = compiler.compile("urn:schema", &mut schemas).unwrap();
        let mut document = yaml(&std::fs::read_to_string(format!("{ROOT}/{file}")).unwrap()).remove(0);
        schemas.validate(&document, index).unwrap_or_else(|error| panic!("{file}: {error:#}"));
        (if document.is_array() { &mut document[0] } else { &mut document })["misspelt"] = true.into();
        assert!(schemas.validate(&document, index).is_err(), "{file}");
    }
}
