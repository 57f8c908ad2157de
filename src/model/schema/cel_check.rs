//! Checks a CEL rule against its schema, and estimates the most that it can cost. The API server does both when it is
//! given a CRD, and a test compares its verdicts with these.

use kube_cel::cel::Program;
use kube_cel::cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, SelectExpr};
use serde_json::Value;

use super::cel_types::{Type, Typed, cel_name};
use super::go_pattern;
use crate::model::wording::suggest;

/// Names that start a function or stand for a type.
const NAMESPACES: &str =
    "sets optional format strings math base64 lists ip cidr int uint double bool string bytes list map type null_type";
/// Functions that take about one step, and whose results are not followed here.
const OTHER_FUNCTIONS: &str = "dyn type bytes uint duration timestamp getDate getDayOfMonth getDayOfWeek getDayOfYear \
    getFullYear getHours getMilliseconds getMinutes getMonth getSeconds hasValue value or orValue of ofNonZeroValue none \
    optMap optFlatMap isInteger asInteger asApproximateFloat sign add sub compareTo isGreaterThan isLessThan getScheme \
    getHost getHostname getPort getEscapedPath getQuery family isCanonical isLoopback isUnspecified isGlobalUnicast \
    isLinkLocalMulticast isLinkLocalUnicast containsIP containsCIDR masked prefixLength major minor patch named validate \
    dns1123Label dns1123Subdomain dns1035Label qualifiedName dns1123LabelPrefix dns1123SubdomainPrefix dns1035LabelPrefix \
    labelValue uri uuid byte date datetime charAt format quote equivalent intersects distinct flatten range reverse slice \
    sort sortBy first last all exists existsOne transformList transformMap transformMapEntry";
/// Functions that go through a text once.
const PARSERS: &str = "isQuantity url ip isIP cidr isCIDR semver isSemver";

pub struct Estimate<'a> {
    pub result: Typed<'a>,
    pub cost: u64,
}

/// What is wrong with the rule, and how to mend it.
type Checked<'a> = Result<Estimate<'a>, String>;

/// Returns the estimate, and whether the rule reads `oldSelf`.
pub fn check<'a>(rule: &str, schema: &'a Value) -> Result<(Estimate<'a>, bool), String> {
    let program = Program::compile(rule).map_err(|_| "it is not valid CEL".to_owned())?;
    let variables = ["self", "oldSelf"].map(|name| (name.to_owned(), Typed::of(schema))).to_vec();
    let estimate = Checker { variables }.any(program.expression())?;
    Ok((estimate, program.references().has_variable("oldSelf")))
}

struct Checker<'a> {
    variables: Vec<(String, Typed<'a>)>,
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|one| one == word)
}

/// Going through ten bytes or items counts as one step.
fn traversal(size: u64) -> u64 {
    size.div_ceil(10)
}

impl<'a> Checker<'a> {
    fn any(&mut self, expr: &IdedExpr) -> Checked<'a> {
        let (result, cost) = match &expr.expr {
            Expr::Literal(literal) => (literal_type(literal), 0),
            Expr::Ident(name) => match self.variables.iter().rev().find(|(known, _)| known == name) {
                Some((_, typed)) => (typed.clone(), 1),
                None if is_among(name, NAMESPACES) => (Typed::plain(Type::Any), 0),
                None => return Err(format!("there is no variable `{name}`; a field is written self.{name}")),
            },
            Expr::Select(select) => return self.select(select),
            Expr::Call(call) => return self.call(call),
            Expr::Comprehension(comprehension) => return self.comprehension(comprehension),
            Expr::List(list) => {
                let items = self.each(list.elements.iter())?;
                let largest = items.iter().map(|item| &item.result).max_by_key(|item| item.size);
                let sort = Type::List(Box::new(largest.cloned().unwrap_or(Typed::plain(Type::Any))));
                (Typed { sort, size: items.len() as u64 }, total(&items).saturating_add(10))
            }
            Expr::Map(map) => {
                let parts = map.entries.iter().flat_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                    EntryExpr::StructField(field) => vec![&field.value],
                });
                (
                    Typed { sort: Type::Any, size: map.entries.len() as u64 },
                    total(&self.each(parts)?).saturating_add(30),
                )
            }
            Expr::Struct(_) | Expr::Unspecified => (Typed::plain(Type::Any), 40),
        };
        Ok(Estimate { result, cost })
    }

    fn each<'e>(&mut self, all: impl Iterator<Item = &'e IdedExpr>) -> Result<Vec<Estimate<'a>>, String> {
        all.map(|expr| self.any(expr)).collect()
    }

    fn select(&mut self, SelectExpr { operand, field, test }: &SelectExpr) -> Checked<'a> {
        let Estimate { result: holder, cost } = self.any(operand)?;
        let result = match holder.sort {
            Type::Object(schema) => {
                let fields = || schema["properties"].as_object().into_iter().flatten();
                let found = fields().find(|(name, _)| *name == field || cel_name(name).as_ref() == Some(field));
                let names = Vec::from_iter(fields().filter_map(|(name, _)| cel_name(name)));
                let missing =
                    || format!("there is no field `{field}`; {}", suggest(field, names.iter().map(String::as_str)));
                Typed::of(found.ok_or_else(missing)?.1)
            }
            Type::Map(values) => *values,
            Type::Any => holder,
            other => return Err(format!("{} has no field `{field}`", other.name())),
        };
        Ok(if *test {
            Estimate { result: Typed::plain(Type::Bool), cost }
        } else {
            Estimate { result, cost: cost.saturating_add(1) }
        })
    }

    fn comprehension(&mut self, comprehension: &ComprehensionExpr) -> Checked<'a> {
        let range = self.any(&comprehension.iter_range)?;
        let start = self.any(&comprehension.accu_init)?;
        let item = match range.result.sort {
            Type::List(items) => *items,
            // The server takes a key for empty text.
            Type::Map(_) => Typed { sort: Type::Text, size: 0 },
            Type::Any => Typed::plain(Type::Any),
            other => return Err(format!("{} has no items to go through", other.name())),
        };
        let outer = self.variables.len();
        self.variables.push((comprehension.accu_var.clone(), start.result.clone()));
        self.variables.push((comprehension.iter_var.clone(), item));
        self.variables.extend(comprehension.iter_var2.iter().map(|name| (name.clone(), Typed::plain(Type::Any))));
        let round = self.each([&comprehension.loop_cond, &comprehension.loop_step].into_iter())?;
        let end = self.any(&comprehension.result)?;
        self.variables.truncate(outer);
        let cost = total(&round).saturating_mul(range.result.size);
        let cost = [range.cost, start.cost, end.cost].into_iter().fold(cost, u64::saturating_add);
        let result = match start.result.sort {
            Type::List(_) => Typed { sort: round[1].result.sort.clone(), size: range.result.size },
            _ => end.result,
        };
        Ok(Estimate { result, cost })
    }

    /// A test of each index or key together with its value.
    fn over_pairs(&mut self, range: &IdedExpr, names: [&IdedExpr; 2], test: &IdedExpr) -> Checked<'a> {
        let range = self.any(range)?;
        let types = match range.result.sort {
            Type::List(items) => [Typed::plain(Type::Int), *items],
            Type::Map(values) => [Typed { sort: Type::Text, size: 0 }, *values],
            Type::Any => [Type::Any, Type::Any].map(Typed::plain),
            other => return Err(format!("{} has no items to go through", other.name())),
        };
        let outer = self.variables.len();
        for (name, typed) in names.into_iter().zip(types) {
            let Expr::Ident(name) = &name.expr else { return Err("a loop's variable must be a plain name".into()) };
            self.variables.push((name.clone(), typed));
        }
        let round = self.any(test)?.cost.saturating_add(3);
        self.variables.truncate(outer);
        let cost = round.saturating_mul(range.result.size).saturating_add(range.cost);
        Ok(Estimate { result: Typed::plain(Type::Bool), cost })
    }

    fn call(&mut self, call: &CallExpr) -> Checked<'a> {
        let name = call.func_name.as_str();
        if let ("all" | "exists" | "existsOne", Some(range), [first, second, test]) =
            (name, &call.target, &call.args[..])
        {
            return self.over_pairs(range, [first, second], test);
        }
        check_literal(name, call.args.last())?;
        // These are macros that bind names, and that the parser leaves as calls.
        if is_among(name, "all exists existsOne transformList transformMap transformMapEntry optMap optFlatMap sortBy")
        {
            return Ok(Estimate { result: Typed::plain(Type::Any), cost: 1 });
        }
        let parts = self.each(call.target.as_deref().into_iter().chain(&call.args))?;
        let operands = Vec::from_iter(parts.iter().map(|part| &part.result));
        if let ("_?_:_", [test, yes, no]) = (name, &parts[..]) {
            if !matches!(test.result.sort, Type::Bool | Type::Any) || !alike(&yes.result, &no.result) {
                return Err("`?:` needs a boolean, and then two values of one type".into());
            }
            let result = if yes.result.size >= no.result.size { &yes.result } else { &no.result };
            return Ok(Estimate { result: result.clone(), cost: test.cost.saturating_add(yes.cost.max(no.cost)) });
        }
        let (result, cost) = apply(name, &operands)?;
        Ok(Estimate { result, cost: total(&parts).saturating_add(cost) })
    }
}

fn total(parts: &[Estimate]) -> u64 {
    parts.iter().map(|part| part.cost).fold(0, u64::saturating_add)
}

fn alike(a: &Typed, b: &Typed) -> bool {
    match (&a.sort, &b.sort) {
        (Type::Any, _) | (_, Type::Any) => true,
        (Type::Null, other) | (other, Type::Null) => matches!(other, Type::Null | Type::Object(_) | Type::Quantity),
        (Type::List(a), Type::List(b)) | (Type::Map(a), Type::Map(b)) => alike(a, b),
        (a, b) => a.name() == b.name(),
    }
}

/// The server reads the patterns, durations and times that a rule spells out.
fn check_literal(function: &str, argument: Option<&IdedExpr>) -> Result<(), String> {
    let Some(Expr::Literal(LiteralValue::String(text))) = argument.map(|argument| &argument.expr) else {
        return Ok(());
    };
    let text = text.inner();
    let is_unit = |unit: &str| ["", "+", "-", "ns", "us", "µs", "ms", "s", "m", "h"].contains(&unit);
    match function {
        "matches" => go_pattern::fault(text).map_or(Ok(()), Err),
        "duration" if !text.split(|c: char| c.is_ascii_digit() || c == '.').all(is_unit) => {
            Err(format!("`{text}` is not a duration; write one such as 36h or 1m30s"))
        }
        "timestamp" if text.parse::<jiff::Timestamp>().is_err() => {
            Err(format!("`{text}` is not a time; write one such as 2030-01-01T00:00:00Z"))
        }
        _ => Ok(()),
    }
}

fn literal_type<'a>(literal: &LiteralValue) -> Typed<'a> {
    match literal {
        LiteralValue::Boolean(_) => Typed::plain(Type::Bool),
        LiteralValue::Null => Typed::plain(Type::Null),
        LiteralValue::Int(_) => Typed::plain(Type::Int),
        LiteralValue::Double(_) => Typed::plain(Type::Double),
        LiteralValue::String(text) => Typed { sort: Type::Text, size: text.inner().chars().count() as u64 },
        _ => Typed::plain(Type::Any),
    }
}

/// The result of a function or an operator, and its own cost. A method's receiver is the first operand.
fn apply<'a>(name: &str, operands: &[&Typed<'a>]) -> Result<(Typed<'a>, u64), String> {
    use Type::{Any, Bool, Double, Int, List, Map, Quantity, Text};
    let plain = |sort, cost| Ok((Typed::plain(sort), cost));
    let misfit = || {
        let sorts = Vec::from_iter(operands.iter().map(|operand| operand.sort.name()));
        Err(format!("`{}` does not work on {}", name.trim_matches(['_', '@']), sorts.join(" and ")))
    };

    let all_are = |sort: Type| operands.iter().all(|operand| operand.sort == sort || operand.sort == Any);
    match (name, operands) {
        ("_&&_" | "_||_", _) if all_are(Bool) => plain(Bool, 0),
        ("!_" | "@not_strictly_false", _) if all_are(Bool) => plain(Bool, 1),
        ("_==_" | "_!=_", [a, b]) if alike(a, b) => plain(Bool, traversal(a.size.min(b.size))),
        ("_<_" | "_<=_" | "_>_" | "_>=_", [a, b]) => match (&a.sort, &b.sort) {
            (Text, Text) => plain(Bool, traversal(a.size.min(b.size))),
            (Int | Double, Int | Double) | (Bool, Bool) | (Any, _) | (_, Any) => plain(Bool, 1),
            _ => misfit(),
        },
        ("_+_", [a, b]) if alike(a, b) => {
            let size = a.size.saturating_add(b.size);
            match &a.sort {
                Text => Ok((Typed { sort: Text, size }, traversal(size))),
                List(_) => Ok((Typed { sort: if a.size == 0 { b.sort.clone() } else { a.sort.clone() }, size }, 1)),
                Int | Double | Any => plain(a.sort.clone(), 1),
                _ => misfit(),
            }
        }
        ("_-_" | "_*_" | "_/_" | "_%_" | "-_", [first, ..]) if all_are(Int) || (all_are(Double) && name != "_%_") => {
            plain(first.sort.clone(), 1)
        }
        ("@in", [item, whole]) => match &whole.sort {
            List(items) if alike(item, items) => plain(Bool, whole.size),
            Map(_) if matches!(item.sort, Text | Any) => plain(Bool, 1),
            Any => plain(Bool, 1),
            _ => misfit(),
        },
        (
            "_[_]",
            [Typed { sort: List(inner), .. }, Typed { sort: Int | Any, .. }]
            | [Typed { sort: Map(inner), .. }, Typed { sort: Text | Any, .. }],
        ) => Ok(((**inner).clone(), 1)),
        ("_[_]", [Typed { sort: Any, .. }, _]) | ("_[?_]" | "_?._", _) => plain(Any, 1),
        ("size", [Typed { sort: Text | List(_) | Map(_) | Any, .. }]) => plain(Int, 1),
        ("int", _) => plain(Int, 1),
        ("double", _) => plain(Double, 1),
        ("bool", _) => plain(Bool, 1),
        // The server knows no bound for the result.
        ("string", [_]) => Ok((Typed { sort: Text, size: u64::MAX }, 1)),
        ("quantity" | "isURL" | "url" | "isQuantity" | "isIP" | "isCIDR" | "cidr", [one])
            if !matches!(one.sort, Text | Any) =>
        {
            misfit()
        }
        ("quantity", [text]) => plain(Quantity, traversal(text.size)),
        ("isURL", [_]) => plain(Bool, 1),
        ("isGreaterThan" | "isLessThan", [Typed { sort: Int | Double | Text, .. }, ..]) => misfit(),
        ("contains" | "intersects" | "equivalent", [_, a, b]) => plain(Bool, a.size.saturating_mul(b.size)),
        ("startsWith" | "endsWith", [_, part]) if all_are(Text) => plain(Bool, traversal(part.size)),
        ("contains", [text, part]) if all_are(Text) => {
            plain(Bool, traversal(text.size).saturating_mul(traversal(part.size)))
        }

        ("matches" | "find" | "findAll", [text, pattern, ..]) if matches!(text.sort, Text | Any) => {
            let cost = traversal(text.size.saturating_add(1)).saturating_mul(pattern.size.div_ceil(4));
            if name == "matches" { plain(Bool, cost) } else { Ok((Typed { sort: Any, size: text.size }, cost)) }
        }
        ("lowerAscii" | "upperAscii" | "trim" | "substring", [text, ..]) if matches!(text.sort, Text | Any) => {
            Ok((Typed { sort: Text, size: text.size }, traversal(text.size)))
        }
        ("replace", [text, ..]) if matches!(text.sort, Text | Any) => {
            Ok((Typed { sort: Text, size: text.size }, 2 * traversal(text.size)))
        }
        ("split", [text, ..]) if matches!(text.sort, Text | Any) => {
            let pieces = List(Box::new(Typed { sort: Text, size: text.size }));
            Ok((Typed { sort: pieces, size: text.size }, 2 * traversal(text.size)))
        }
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf" | "join", [whole, ..]) => {
            let sort = if is_among(name, "indexOf lastIndexOf") { Int } else { Any };
            match &whole.sort {
                List(items) if items.sort == Text => plain(sort, whole.size.saturating_mul(1 + traversal(items.size))),
                List(_) => plain(sort, whole.size),
                _ => plain(sort, traversal(whole.size)),
            }
        }
        (_, [text, ..]) if is_among(name, PARSERS) => plain(Any, traversal(text.size)),
        _ if is_among(name, OTHER_FUNCTIONS) => plain(Any, 1),
        _ if name.contains(['_', '@'])
            || is_among(
                name,
                "size startsWith endsWith contains matches find findAll lowerAscii upperAscii trim substring replace split",
            ) =>
        {
            misfit()
        }
        _ => Err(format!("there is no function `{name}`")),
    }
}
