//! Text as people look for it, and failures as they group them.

use super::Event;
use super::read::stable_hash;

const MOST_PATTERN_BYTES: usize = 400;

/// In lower case, without terminal codes, and with one space for each run of them.
#[cfg(feature = "hub")]
pub(crate) fn folded(text: &str) -> String {
    struct Shown(String);

    impl anstyle_parse::Perform for Shown {
        fn print(&mut self, character: char) {
            match character {
                _ if character.is_whitespace() => self.execute(b' '),
                // Lower case has two sigmas.
                'ς' => self.0.push('σ'),
                _ => self.0.extend(character.to_lowercase()),
            }
        }

        fn execute(&mut self, control: u8) {
            if control.is_ascii_whitespace() && !self.0.is_empty() && !self.0.ends_with(' ') {
                self.0.push(' ');
            }
        }
    }

    let (mut parser, mut shown) = (<anstyle_parse::Parser>::default(), Shown(String::new()));
    text.bytes().for_each(|byte| parser.advance(&mut shown, byte));
    shown.0.truncate(shown.0.trim_end().len());
    shown.0
}

/// A failure's reason with `#` for each word that has a digit or is the run's id.
pub(crate) fn failure_pattern(reason: &str, run: &str) -> String {
    let is_in_word = |c: char| c.is_alphanumeric() || "-_.@".contains(c);
    let mut pattern = String::new();
    for piece in reason.trim().split_inclusive(|c| !is_in_word(c)) {
        let word = piece.trim_end_matches(|c| !is_in_word(c)).trim_end_matches('.');
        let is_variable = word.contains(|c: char| c.is_numeric()) || word == run && run.len() > 3;
        // 1,000 and 12:30:05 are one number each.
        if is_variable && (pattern.ends_with("#,") || pattern.ends_with("#:")) {
            pattern.truncate(pattern.len() - 2);
        }
        pattern.extend([if is_variable { "#" } else { word }, &piece[word.len()..]]);
    }
    pattern
}

/// The start of a pattern, to show.
pub(crate) fn pattern_excerpt(pattern: &str) -> &str {
    &pattern[..pattern.floor_char_boundary(MOST_PATTERN_BYTES)]
}

/// What failures of one kind share. It is stored, so how it is computed may never change.
pub(crate) fn failure_group(failure: &Event) -> i64 {
    let pattern = failure_pattern(failure.failure_reason().unwrap_or_default(), &failure.run);
    let step = failure_pattern(failure.failure_junction().unwrap_or_default(), &failure.run);
    let parts = [&step, failure.failure_exception().unwrap_or_default(), &pattern];
    stable_hash(&failure.train, parts.join("\0").as_bytes())
}

#[cfg(all(test, feature = "hub"))]
mod tests {
    use super::*;

    #[test]
    fn reasons_that_differ_in_ids_and_numbers_have_one_pattern() {
        let reasons = [
            "Order 17 (9f1c-ab) of north timed out after 1,500.5ms.",
            "Order o_2 (550e8400-dead-beef) of south timed out after 3s.",
        ];
        for (reason, run) in reasons.into_iter().zip(["north", "south"]) {
            assert_eq!(failure_pattern(reason, run), "Order # (#) of # timed out after #.");
        }
    }

    #[test]
    fn folding_drops_case_codes_and_stray_spaces() {
        assert_eq!(folded("  \x1b[31mGRÖ\x1b[0mSSE\t\u{a0} ΟΔΟς \r\n"), "grösse οδοσ");
    }
}
