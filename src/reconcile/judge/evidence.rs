//! The verdict for a kind that yop has no rules for, from what statuses commonly say.
//!
//! Only words that mean the same in most projects count. Any other word is no evidence, so it holds nothing up.

use std::collections::VecDeque;

use serde_json::Value;

use super::conditions::{self, cause, describe, is_stale};
use super::verdict::Verdict;
use super::verdict::Verdict::{Exists, Failed, Ready, Waiting};
use crate::model::json::{JsonExt, as_text};
use crate::model::object::Object;
use crate::model::redact::quoted;

/// The last word of the type of a condition that should be true.
const GOOD: &str = "ready readiness available healthy health synced reconciled accepted admitted programmed established \
    succeeded success successful valid validated deployed installed provisioned applied configured connected \
    initialized resolved refs bound created synchronized compliant scheduled completed promoted";

/// Words for something that went wrong, in a condition's type or in a phase.
const BAD: &str = "fail failed failing failure failures error errors errored degraded unhealthy unavailable unready \
    invalid stalled blocked broken rejected denied aborted missing unable cannot unreachable unrecoverable terminal \
    unschedulable disconnected lost crash crashed offline red yellow warn canceled cancelled exceeded incorrect mismatch timeout";

/// Words in a phase for work that is not done.
const BUSY: &str = "pending creating initializing initialising starting provisioning deploying installing updating \
    upgrading reconciling processing progressing progress waiting queued restarting restoring recovering scaling \
    configuring preparing applying syncing bootstrapping setting terminating deleting unknown \
    stopping migrating promoting submitted new";

/// Phases from which nothing follows by itself.
const FINAL: &str = "failed failure error aborted";

/// The last word of a key under which a status sums something up in a word or a phrase.
const SUMMARIES: &str = "phase state status health compliant";

/// The first word of such a key that is not about the present.
const NOT_NOW: &str = "desired target previous prior expected";

/// Keys that hold a text only while something is wrong.
const ERRORS: [&str; 6] = ["error", "errors", "errMsg", "errorMessage", "failureMessage", "failureReason"];

/// Keys that count what is ready, each with the key that counts what should be.
const COUNTS: [(&str, &str); 4] = [
    ("readyReplicas", "replicas"),
    ("availableReplicas", "replicas"),
    ("numberReady", "desiredNumberScheduled"),
    ("readyInstances", "instances"),
];

/// `served`: the kind is in watches.yaml, so it is sure to get a Ready condition.
pub fn verdict(object: &Object, served: bool) -> Verdict {
    let ready = object.condition("Ready");
    if is_stale(ready, object) {
        return Waiting("has a Ready condition from an earlier generation".into());
    }
    let holding =
        |name| Some(object.condition(name)).filter(|one| is_true(one) == Some(true) && !is_stale(one, object));
    if let Some(stalled) = holding("Stalled") {
        return Failed(format!("is stalled: {}", cause(stalled)));
    }
    if !ready.is_null() && is_true(ready) != Some(true) {
        return Waiting(format!("is not ready: {}", cause(ready)));
    }
    if let Some(reconciling) = holding("Reconciling") {
        return Waiting(format!("is not ready: {}", cause(reconciling)));
    }
    if !ready.is_null() {
        return Ready;
    }
    if served {
        return Waiting("has no Ready condition yet".into());
    }
    let status = &object["status"];
    let findings = [by_summaries(status), by_conditions(object), by_counts(status)];
    let against = findings.iter().find(|verdict| !verdict.is_ready());
    against.or(findings.iter().find(|verdict| **verdict == Ready)).cloned().unwrap_or(Exists)
}

/// `None` for Unknown.
fn is_true(condition: &Value) -> Option<bool> {
    as_text(&condition["status"]).to_lowercase().parse().ok()
}

/// The words of `NotReady`, `not_ready` or `Not ready`, in lower case.
fn words(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for c in text.chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }
    spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|one| one == word)
}

/// Whether a condition of this type should be true, or false. `None` if its name does not tell.
fn should_hold(name: &str) -> Option<bool> {
    let words = words(name);
    let is_negated = words.iter().any(|word| is_among(word, "no not non"));
    if words.iter().any(|word| is_among(word, BAD)) {
        Some(is_negated)
    } else {
        is_among(words.last()?, GOOD).then_some(!is_negated)
    }
}

fn by_conditions(object: &Object) -> Verdict {
    let mut telling = conditions::all(&object["status"]);
    // Progressing is true or false in good times, depending on the project, so only its reason tells.
    let has_failed_to_progress =
        |one: &Value| one["type"] == "Progressing" && should_hold(one.field("reason")) == Some(false);
    telling.retain(|condition| should_hold(condition.field("type")).is_some() || has_failed_to_progress(condition));
    let (stale, current): (Vec<&Value>, Vec<&Value>) = telling.into_iter().partition(|one| is_stale(one, object));
    let is_against = |condition: &&&Value| match (should_hold(condition.field("type")), is_true(condition)) {
        (None, _) => true,
        (Some(true), holds) => holds != Some(true) && !condition["status"].is_null(),
        // Some projects give a condition no status, and list it only while it holds.
        (Some(false), holds) => holds == Some(true) || condition["status"].is_null(),
    };
    match (current.iter().find(is_against), stale.first()) {
        (Some(condition), _) if condition["type"] == "Failed" => Failed(format!("failed: {}", cause(condition))),
        (Some(condition), _) => Waiting(format!("is not ready: {}", describe(condition))),
        (None, _) if !current.is_empty() => Ready,
        (None, Some(_)) => Waiting("has conditions only from an earlier generation".into()),
        (None, None) => Exists,
    }
}

/// By phases and states: the status's own, and those of the parts that it has in maps.
fn by_summaries(status: &Value) -> Verdict {
    let mut verdict = if status["ready"] == true { Ready } else { Exists };
    let mut pending = VecDeque::from([(status, String::new())]);
    while let Some((holder, path)) = pending.pop_front() {
        for (key, value) in holder.as_object().into_iter().flatten() {
            let name = words(key);
            let starts_with = |list| name.first().is_some_and(|word| is_among(word, list));
            if starts_with(NOT_NOW) || (value.is_object() && starts_with("last")) {
                continue;
            }
            pending.extend(value.is_object().then(|| (value, format!("{path}{key}."))));
            if let Some(error) = error_text(value).filter(|_| path.is_empty() && ERRORS.contains(&key.as_str())) {
                return Waiting(format!("is not ready: {}", quoted(error)));
            }
            let Some(summary) = value.as_str().filter(|text| !text.is_empty()) else { continue };
            if name.last().is_some_and(|word| is_among(word, SUMMARIES)) {
                verdict = by_summary(&format!("{path}{key}"), summary, holder);
                if !verdict.is_ready() {
                    return verdict;
                }
            }
        }
    }
    match ["ready", "healthy"].into_iter().find(|key| as_text(&status[key]).eq_ignore_ascii_case("false")) {
        Some(key) => Waiting(format!("is not ready: its status says {key}: false")),
        None => verdict,
    }
}

/// An error's text: by itself, as the `message` of a map, or of the first in a list.
fn error_text(error: &Value) -> Option<&str> {
    let first = error.get(0).unwrap_or(error);
    first.as_str().or(first["message"].as_str()).filter(|text| !text.is_empty())
}

/// `holder` is the map that has the summary, and may say more beside it.
fn by_summary(path: &str, summary: &str, holder: &Value) -> Verdict {
    let said = || {
        let detail = ["message", "reason", "phaseReason", "description"].map(|key| holder.field(key));
        let detail = detail.iter().find(|text| !text.is_empty()).map(|text| format!(": {text}"));
        format!("its {}", quoted(format!("{path} is {summary}{}", detail.unwrap_or_default())))
    };
    let words = words(summary);
    let is_own = ["phase", "state", "status"].contains(&path);
    // Some parts are left unknown for good, so that word counts only for the whole.
    let is_busy = |word: &String| is_among(word, BUSY) && (is_own || word != "unknown");
    let is_denial = words.iter().any(|word| word == "not") && should_hold(summary) != Some(true);
    // These words tell of trouble only by themselves. A Warning condition is mere advice, and ScaledDown is no fault.
    let is_warning = words == ["warning"] || words == ["down"];
    match &words[..] {
        [word] if is_own && is_among(word, FINAL) => Failed(format!("failed: {}", said())),
        _ if should_hold(summary) == Some(false) || is_denial || is_warning || words.iter().any(is_busy) => {
            Waiting(format!("is not ready: {}", said()))
        }
        _ => Ready,
    }
}

fn by_counts(status: &Value) -> Verdict {
    // A count of zero is often left out, so the ready ones may not be counted at all.
    if let Some(count @ 1..) = status["unavailableReplicas"].as_u64() {
        return Waiting(format!("is not ready: unavailableReplicas is {count}"));
    }
    let mut verdict = Exists;
    for (part, whole) in COUNTS {
        match status[part].as_u64().zip(status[whole].as_u64()) {
            Some((some, all)) if some < all => return Waiting(format!("is not ready: {part} is {some} of {all}")),
            Some(_) => verdict = Ready,
            None => {}
        }
    }
    verdict
}
