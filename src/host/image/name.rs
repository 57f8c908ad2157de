//! Image names, completed as Docker completes them.

use std::fmt;

pub const DOCKER_HUB: &str = "docker.io";

#[derive(Debug, Clone)]
pub struct ImageName {
    pub registry: String,
    pub repository: String,
    pub tag: String,
}

impl ImageName {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (name, tag) = text.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((text, "latest"));
        let (registry, repository) = name
            .split_once('/')
            .filter(|(host, _)| host.contains(['.', ':']) || *host == "localhost")
            .unwrap_or((DOCKER_HUB, name));
        let is_word = |text: &str| {
            text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && text.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if !repository.split('/').all(is_word)
            || repository != repository.to_lowercase()
            || !is_word(tag)
            || tag.len() > 128
            || registry.parse::<http::uri::Authority>().is_err()
        {
            return Err("write a name in lower case and a tag, such as registry.example.com/team/operator:1.0");
        }
        let prefix = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        Ok(Self { registry: registry.to_owned(), repository: format!("{prefix}{repository}"), tag: tag.to_owned() })
    }
}

impl fmt::Display for ImageName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}:{}", self.registry, self.repository, self.tag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_names_are_completed_as_the_kubelet_will_look_for_them() {
        for (short, full) in [
            ("op", "docker.io/library/op:latest"),
            ("team/op:1", "docker.io/team/op:1"),
            ("localhost:5000/op", "localhost:5000/op:latest"),
        ] {
            assert_eq!(ImageName::parse(short).unwrap().to_string(), full);
        }
        assert!(["Op", "op@sha256:00", "op:", "a//b"].iter().all(|bad| ImageName::parse(bad).is_err()));
    }
}
