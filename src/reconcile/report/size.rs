//! Keeps `status.children` within what the server stores. A status that is refused would leave an old Ready standing.

use std::collections::BTreeSet;

use crate::model::json::encode;
use crate::model::record::Record;

/// How many children keep their whole message when there is no room for all.
const EXPLAINED: usize = 20;

/// Shortens the records to `room` bytes: first their messages, and then the list. Returns how many it has left out.
pub fn fit(records: &mut Vec<Record>, room: usize) -> usize {
    let size = |record: &Record| encode(record).len() + 1;
    if encode(records).len() <= room {
        return 0;
    }
    for record in records.iter_mut().filter(|record| record.message.is_some()).skip(EXPLAINED) {
        record.message = (!record.ready).then(|| "is not ready".to_owned());
    }
    // A run that is forgotten is repeated, and a kind that is forgotten may never be pruned. So those are the last to go.
    let mut kinds = BTreeSet::new();
    let mut by_need: Vec<(bool, usize)> = Vec::new();
    for (at, record) in records.iter().enumerate() {
        let is_needed = kinds.insert((&record.api_version, &record.kind)) || record.done.is_some();
        by_need.push((!is_needed, at));
    }
    by_need.sort_unstable();
    let mut used = 0;
    let mut fits = vec![false; records.len()];
    for (_, at) in by_need {
        used += size(&records[at]);
        fits[at] = used <= room;
    }
    let mut kept = fits.iter();
    records.retain(|_| kept.next() == Some(&true));
    fits.len() - records.len()
}
