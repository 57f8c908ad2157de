//! Pieces of messages.

/// Advice for a name that is not among the valid ones: the nearest, or else all of them.
pub fn suggest<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.into_iter().collect();
    match did_you_mean(given, valid.iter().copied()) {
        Some(question) => question,
        None if valid.is_empty() => "there is none to choose from".to_owned(),
        None => format!("use one of: {}", valid.join(", ")),
    }
}

/// A question that offers the nearest valid name, if one is near enough.
pub fn did_you_mean<'a>(given: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let given = shorten(given, 64).to_lowercase();
    let closeness = |name: &str| {
        let name = name.to_lowercase();
        // Jaro-Winkler alone is too harsh on one slip in a short word.
        let is_one_slip = name.len() > 2 && strsim::osa_distance(&given, &name) == 1;
        strsim::jaro_winkler(&given, &name).max(if is_one_slip { 0.85 } else { 0.0 })
    };
    let nearest = valid.into_iter().max_by(|a, b| closeness(a).total_cmp(&closeness(b)))?;
    (closeness(nearest) > 0.8).then(|| format!("did you mean `{nearest}`?"))
}

/// Cuts text to at most `max` characters, marking the cut.
pub fn shorten(text: &str, max: usize) -> String {
    match text.char_indices().nth(max) {
        Some(_) => text.chars().take(max - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// `1 problem`, `2 problems`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few of a list, marking the cut.
pub fn some_of(items: &[String], most: usize) -> String {
    items[..most.min(items.len())].join(", ") + if items.len() > most { ", …" } else { "" }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn suggests_the_nearest_name_or_lists_all() {
        assert_eq!(suggest("replcas", ["image", "replicas"]), "did you mean `replicas`?");
        assert_eq!(suggest("prot", ["image", "port"]), "did you mean `port`?");
        assert_eq!(suggest("zzz", ["image", "replicas"]), "use one of: image, replicas");
    }
}
