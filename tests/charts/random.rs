//! Seeded random values through the functions whose output ends up in checksums. `YOP_SEED` picks others.

use fastrand::Rng;

use crate::texts::assert_same;

const VALUES: usize = 1_500;

/// What decides between YAML's styles, and the order of keys.
const PIECES: &[&str] = &[
    "a",
    "B",
    "word",
    "longer-word",
    "é",
    "日本",
    "😀",
    " ",
    " ",
    " ",
    "  ",
    "\n",
    "\n",
    "\n\n",
    "\t",
    "\r",
    ":",
    ": ",
    "#",
    " #",
    "-",
    "- ",
    "?",
    ",",
    "[",
    "]",
    "{",
    "}",
    "&",
    "*",
    "!",
    "|",
    ">",
    "'",
    "\"",
    "%",
    "@",
    "`",
    "\\",
    "/",
    "_",
    ".",
    "=",
    "<<",
    "~",
    "---",
    "...",
    "0",
    "1",
    "2",
    "10",
    "007",
    "1.5",
    "e3",
    "0x1F",
    "0o7",
    "0b1",
    "+",
    "1:30",
    "y",
    "No",
    "true",
    "null",
    ".inf",
    ".NaN",
    "2001-01-01",
    "T10:00:00Z",
    "\u{a0}",
    "\u{feff}",
    "\u{2028}",
    "\u{1}",
    "\u{1b}",
];
const NUMBERS: &[&str] =
    &["0", "1", "-7", "1000000", "123456789012", "0.5", "1.0", "1e6", "1e21", "1.5e-7", "123456.789", "-2.5e10", "0.1"];

fn text(rng: &mut Rng, most_pieces: usize) -> String {
    let mut whole = String::new();
    for _ in 0..rng.usize(..=most_pieces) {
        // Long texts are mostly words, or none of them would be plain enough to be folded.
        whole += if most_pieces > 10 && rng.u8(..12) > 0 {
            rng.choice(["word ", "a ", "sentence "])
        } else {
            rng.choice(PIECES.iter().copied())
        }
        .unwrap();
    }
    serde_json::to_string(&whole).unwrap()
}

/// An expression that makes a value.
fn value(rng: &mut Rng, levels: usize) -> String {
    match rng.u8(..if levels == 0 { 7 } else { 13 }) {
        0 => rng.choice(["nil", "true", "false"]).unwrap().to_owned(),
        1 => rng.choice(NUMBERS).unwrap().to_string(),
        2 => text(rng, 50),
        3 | 4 => text(rng, 2),
        5 | 6 => text(rng, 6),
        7 | 8 => format!("(list {})", Vec::from_iter((0..rng.usize(..4)).map(|_| value(rng, levels - 1))).join(" ")),
        _ => {
            let entries = (0..rng.usize(..4)).map(|_| {
                let most_pieces = if rng.u8(..20) == 0 { 40 } else { 2 };
                format!("{} {}", text(rng, most_pieces), value(rng, levels - 1))
            });
            format!("(dict {})", Vec::from_iter(entries).join(" "))
        }
    }
}

#[test]
fn random_values_are_written_byte_for_byte_and_read_back_as_in_helm() {
    let mut rng = Rng::with_seed(std::env::var("YOP_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let mut texts = Vec::new();
    for _ in 0..VALUES {
        let value = value(&mut rng, 4);
        texts.push(format!("{{{{ toYaml {value} }}}}"));
        let others = ["toJson", "toPrettyJson", "toYamlPretty", "toString", r#"dict "v" | toYaml | fromYaml | toJson"#];
        // Helm's reader takes U+2028 for a line break, which is a known difference. A key `<<` cannot be read back.
        let others = &others[..if value.contains(['\u{2028}', '<']) { 4 } else { 5 }];
        texts.push(format!("{{{{ $v := first (list {value}) }}}}{{{{ $v | {} }}}}", rng.choice(others).unwrap()));
    }
    assert_eq!(assert_same(&texts), 0);
}
