//! A resource's own certificate authorities, what they have signed, and when each is renewed.
//!
//! Clusters store this, so every later release of yop must read it. All times are in seconds since 1970.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::helm::Certificate;

/// An authority lasts so many times as long as the longest certificate. Its successor is made after four of those and
/// signs after five, so that clients have a certificate's whole life in which to learn of it.
const AUTHORITY_LIVES: i64 = 6;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Authorities {
    /// The oldest first.
    pub authorities: Vec<Authority>,
    /// By their name in bundle.yaml.
    pub leaves: BTreeMap<String, Leaf>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Authority {
    pub issued: Issued,
    signs_from: i64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Leaf {
    pub issued: Issued,
    subject: Subject,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Issued {
    pub pair: Certificate,
    from: i64,
    until: i64,
}

/// What a certificate is to say.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Subject {
    pub common_name: String,
    pub dns_names: Vec<String>,
    pub addresses: Vec<String>,
    pub seconds: i64,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SigningRequest {
    /// Two certificates that say the same still get a key each.
    pub entry: Option<String>,
    pub subject: Subject,
    pub until: i64,
    /// With none, it is an authority, and signs itself.
    pub issuer: Option<Certificate>,
}

impl Issued {
    fn renew_at(&self) -> i64 {
        self.from.saturating_add((self.until.saturating_sub(self.from).saturating_mul(2) / 3).max(1))
    }
}

impl Authorities {
    /// Has `sign` make whatever is missing or due, and forgets the leaves that are not `wanted`.
    pub fn renew<E>(
        &mut self,
        wanted: &BTreeMap<String, Subject>,
        now: i64,
        sign: impl Fn(SigningRequest) -> Result<Certificate, E>,
    ) -> Result<(), E> {
        self.leaves.retain(|name, leaf| wanted.get(name) == Some(&leaf.subject) && now < leaf.issued.renew_at());
        let Some(longest) = wanted.values().map(|subject| subject.seconds).max() else { return Ok(()) };
        let needs_authority = self.authorities.last().is_none_or(|newest| newest.issued.renew_at() <= now);
        // An authority that has expired does no harm, so it waits for a change that is due anyway.
        if needs_authority || self.leaves.len() < wanted.len() {
            self.authorities.retain(|authority| now < authority.issued.until);
        }
        if needs_authority {
            let until = now + AUTHORITY_LIVES * longest;
            let subject = Subject { common_name: format!("yop authority {now}"), ..Subject::default() };
            let pair = sign(SigningRequest { entry: None, subject, until, issuer: None })?;
            // Half of the time that is left, so that one that comes late is still known before it signs.
            let lead = self.authorities.last().map_or(0, |last| (last.issued.until.min(until) - now) / 2);
            self.authorities.push(Authority { issued: Issued { pair, from: now, until }, signs_from: now + lead });
        }
        let signer = self.authorities.iter().rfind(|one| one.signs_from <= now).or(self.authorities.first());
        let Some(Authority { issued: signer, .. }) = signer else { return Ok(()) };
        for (name, subject) in wanted {
            if !self.leaves.contains_key(name) {
                let until = signer.until.min(now + subject.seconds);
                let issuer = Some(signer.pair.clone());
                let pair = sign(SigningRequest { entry: Some(name.clone()), subject: subject.clone(), until, issuer })?;
                self.leaves
                    .insert(name.clone(), Leaf { issued: Issued { pair, from: now, until }, subject: subject.clone() });
            }
        }
        Ok(())
    }

    pub fn next_renewal(&self) -> Option<i64> {
        let of_leaves = self.leaves.values().map(|leaf| leaf.issued.renew_at()).min()?;
        Some(of_leaves.min(self.authorities.last()?.issued.renew_at()))
    }

    /// What a client must trust, in PEM.
    pub fn trusted(&self) -> String {
        self.authorities.iter().map(|authority| authority.issued.pair.cert.as_str()).collect()
    }

    pub fn private_keys(&self) -> impl Iterator<Item = &str> {
        let all = self.authorities.iter().map(|one| &one.issued).chain(self.leaves.values().map(|one| &one.issued));
        all.map(|issued| issued.pair.key.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A certificate's text is its end and then its issuer's text.
    fn renew(all: &mut Authorities, seconds: i64, now: i64) {
        let wanted = [("server".to_owned(), Subject { seconds, ..Subject::default() })].into();
        let sign = |request: SigningRequest| {
            let issuer = request.issuer.map(|issuer| issuer.cert).unwrap_or_default();
            Ok::<_, ()>(Certificate { cert: format!("<{}>{issuer}", request.until), key: String::new() })
        };
        all.renew(&wanted, now, sign).unwrap();
    }

    /// The end of the leaf, and that of its authority.
    fn ends(all: &Authorities) -> Vec<i64> {
        all.leaves["server"].issued.pair.cert.split(['<', '>']).filter_map(|end| end.parse().ok()).collect()
    }

    #[test]
    fn a_client_whose_trust_is_almost_a_whole_life_old_accepts_every_leaf() {
        let mut all = Authorities::default();
        let mut trusted_since = BTreeMap::new();
        let mut now = 0;
        while now < 2_000 {
            renew(&mut all, 90, now);
            for authority in &all.authorities {
                trusted_since.entry(authority.issued.until).or_insert(now);
            }
            let [leaf, authority] = ends(&all)[..] else { panic!("{all:?}") };
            let next = all.next_renewal().unwrap();
            assert!(now < next && next + 30 <= leaf && leaf <= authority, "at {now}: {all:?}");
            assert!(trusted_since[&authority] == 0 || trusted_since[&authority] + 90 <= now, "at {now}: {all:?}");
            assert!(all.trusted().contains(&format!("<{authority}>")) && all.authorities.len() <= 2);
            now = next;
        }
        assert_eq!(trusted_since.len(), 6);
    }

    #[test]
    fn after_any_pause_and_any_change_of_duration_the_leaf_is_valid_and_ends_no_later_than_its_authority() {
        for (seconds, pause) in
            [9, 90, 9_000].into_iter().flat_map(|seconds| (0..600).map(move |pause| (seconds, pause)))
        {
            let mut all = Authorities::default();
            renew(&mut all, 90, 0);
            renew(&mut all, seconds, pause);
            let [leaf, authority] = ends(&all)[..] else { panic!("{all:?}") };
            assert!(pause < leaf && leaf <= authority && Some(pause) < all.next_renewal(), "{all:?}");
            assert_eq!(authority == 540, pause < 539, "the first signs for as long as it can: {all:?}");
            let settled = all.clone();
            renew(&mut all, seconds, pause);
            assert_eq!(all, settled);
        }
    }
}
