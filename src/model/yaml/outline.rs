//! What the indentation of a template's lines tells, where Jinja keeps the text from being parsed.

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Whether a line is part of the YAML, and not blank, a comment or a statement of Jinja's.
pub fn has_content(line: &str) -> bool {
    let line = line.trim();
    !line.is_empty() && !["#", "{%", "{#"].iter().any(|start| line.starts_with(start))
}

/// Whether the byte at this offset is on a line of a `|` or `>` block.
pub fn in_block_scalar(text: &str, offset: usize) -> bool {
    let mut lines = text[..offset].rsplit('\n');
    let mut depth = indentation(lines.next().unwrap_or_default());
    for line in lines.filter(|line| has_content(line)) {
        if indentation(line) < depth {
            depth = indentation(line);
            let head = line.trim_end().trim_end_matches(|c: char| c.is_ascii_digit() || "+-".contains(c));
            if head.ends_with(" |") || head.ends_with(" >") {
                return true;
            }
        }
    }
    false
}
