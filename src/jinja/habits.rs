//! Idioms of Helm, Ansible and CEL that would not work here, and what to write in their place.

use super::errors::Flaw;
use super::tags::{Tag, TagKind};
use crate::model::diagnostic::Code;
use crate::model::wording::did_you_mean;

pub fn find(text: &str, tags: &[Tag]) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    for tag in tags.iter().filter(|tag| tag.kind != TagKind::Comment) {
        let code = tag.code(text);
        let words = code.split([' ', '(', ')', '|', '$']).filter_map(word);
        let calls = code.split(['(', '|']).filter_map(call);
        // Helm's statements are fine in {% %}.
        let statements = statement(&code).filter(|_| tag.kind == TagKind::Value);
        let of_helm = words.chain(calls).chain(statements).map(|habit| (habit, Code::HelmSyntax, "Helm"));
        for ((habit, help), sort, whose) in
            of_helm.chain(operators(&code).map(|habit| (habit, Code::TemplateSyntax, "CEL")))
        {
            let start = tag.range.start + text[tag.range.clone()].find(habit).unwrap_or(0);
            flaws.push(Flaw {
                code: sort,
                span: start..start + habit.len(),
                message: format!("`{habit}` is {whose}'s way"),
                help: Some(help.to_owned()),
            });
        }
    }
    flaws
}

/// The words at fault, and the advice.
type Habit<'a> = (&'a str, &'static str);

fn word(word: &str) -> Option<Habit<'_>> {
    let head = word.match_indices('.').nth(1).map_or(word, |(at, _)| &word[..at]);
    let help = match head {
        ".Values" => "the resource's fields are in `spec`, as in {{ spec.replicas }}",
        ".Release" => "write {{ name }} and {{ metadata.namespace }}",
        ".Files" => "write {{ file('_start.sh') }}, with the file in templates/",
        ".Chart" | ".Capabilities" | ".Template" => {
            "define the value under `let` in bundle.yaml, or `vars` in watches.yaml"
        }
        "toYaml" => {
            "a value needs no filter: write `resources: {{ spec.resources }}`; for an embedded file, use to_yaml"
        }
        "nindent" => "a value needs no indenting: write `resources: {{ spec.resources }}`",
        _ => return None,
    };
    Some((head, help))
}

/// A function with its arguments after a space.
fn call(code: &str) -> Option<Habit<'_>> {
    let (name, arguments) = code.trim_start().split_once(' ')?;
    let is_helms = ["default", "printf", "trunc", "trimSuffix", "tpl", "required", "semverCompare"].contains(&name)
        && arguments.trim_start().starts_with(|c: char| c.is_ascii_digit() || "\"'.$".contains(c));
    let help =
        "arguments go in parentheses, as in {{ spec.tag | default('1') }}; docs/migration.md lists Helm's functions";
    is_helms.then_some((name, help))
}

fn statement(code: &str) -> Option<Habit<'_>> {
    let (first, rest) = code.split_once(' ').map_or((code, ""), |(first, rest)| (first, rest.trim_start()));
    let has_subject = rest.starts_with(|c: char| c.is_ascii_lowercase() || ".$".contains(c));
    let in_braces =
        "statements go in {% %}, as in {% if spec.tls %} … {% endif %} and {% for x in spec.list %} … {% endfor %}";
    match first {
        "include" | "template" | "define" if rest.starts_with(['"', '\'']) => Some((
            first,
            "put the helper in a file such as templates/_labels.yaml and write {{ render('_labels.yaml') }}",
        )),
        "end" if rest.is_empty() => Some((first, in_braces)),
        "else" => Some((first, in_braces)),
        "if" | "range" | "with" if has_subject => Some((first, in_braces)),
        _ => first.starts_with("/*").then_some(("/*", "write a comment as {# … #}")),
    }
}

fn operators(code: &str) -> impl Iterator<Item = Habit<'static>> {
    let code = code.replace("!=", "");
    let habits = [
        ("&&", "write `and`"),
        ("||", "write `or`"),
        ("!", "write `not`"),
        (".?", "`default` covers a whole chain of fields, as in {{ spec.a.b | default(1) }}"),
        (" ? ", "write {{ 'on' if spec.tls else 'off' }}"),
    ];
    habits.into_iter().filter(move |(operator, _)| code.contains(operator))
}

/// What to write in place of a filter that Helm or Ansible has, or of a misspelt one.
pub fn instead_of_filter(name: &str) -> Option<String> {
    let alias = match name {
        "b64enc" => "b64encode",
        "b64dec" => "b64decode",
        "sha256sum" => "sha256",
        "sha1sum" | "checksum" => "sha1",
        "md5" => return Some("write hash('md5')".into()),
        "toJson" => "to_json",
        "random" | "shuffle" | "password_hash" | "to_uuid" | "strftime" => {
            return Some("a template has no chance and no clock; for a password, use `secrets` in bundle.yaml".into());
        }
        _ if name.contains('.') => return Some(format!("write only `{}`", name.rsplit('.').next()?)),
        "toString" => "string",
        "squote" => "quote",
        "trunc" | "truncate" => return Some("write text[:63], or for a name use dns_name".into()),
        "trimSuffix" | "trimPrefix" => return Some("write text.removesuffix('-') or text.removeprefix('-')".into()),
        "tpl" => return Some("a value is never run as a template".into()),
        "printf" => "format",
        "merge" | "mergeOverwrite" => "combine",
        _ => {
            let common = "default string quote sha256 b64encode b64decode to_json to_yaml from_json from_yaml combine dig \
                          required regex_replace regex_search regex_findall ternary mandatory dict2items items2dict flatten splice \
                          to_nice_yaml to_nice_json json_query shell_quote quantity dns_name length lower upper join replace";
            return did_you_mean(name, common.split_whitespace());
        }
    };
    Some(format!("here it is called `{alias}`"))
}

/// What to write in place of one of CEL's methods.
pub fn instead_of_method(name: &str) -> Option<&'static str> {
    Some(match name {
        "size" => "write `| length`",
        "orValue" => "write `| default(…)`",
        "contains" => "write `part in whole`",
        "matches" => "write `is search(…)`",
        "startsWith" | "endsWith" => "write it in lower case",
        "lowerAscii" | "upperAscii" => "write `| lower` or `| upper`",
        "map" | "filter" | "exists" | "all" => "write a {% for %}, or use the filters map, select and selectattr",
        _ => return None,
    })
}
