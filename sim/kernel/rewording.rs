//! Gives a trace other words for the same things: a protocol's own terms, or a lecturer's names.

use super::trace::{Trace, What};

/// `text` with each of `words` replaced where it stands whole: `node-1` is not in `node-10`.
pub(crate) fn reworded(text: &str, words: &[(impl AsRef<str>, impl AsRef<str>)]) -> String {
    let is_joined = |char: char| char.is_alphanumeric() || char == '-' || char == '_';
    let (mut result, mut rest, mut is_at_start) = (String::new(), text, true);
    while let Some(next) = rest.chars().next() {
        let found = words.iter().filter(|_| is_at_start).find_map(|(old, new)| {
            let after = rest.strip_prefix(old.as_ref()).filter(|it| !it.starts_with(is_joined))?;
            (after.len() < rest.len()).then_some((new.as_ref(), after))
        });
        let (piece, after) = found.unwrap_or_else(|| rest.split_at(next.len_utf8()));
        result += piece;
        (rest, is_at_start) = (after, !is_joined(next));
    }
    result
}

impl Trace {
    /// Applies [`reworded`] to all that is said of nodes: their names, events, messages and state.
    pub fn reword(&mut self, words: &[(impl AsRef<str>, impl AsRef<str>)]) {
        if words.is_empty() {
            return;
        }
        let records = self.records.iter_mut().flat_map(|record| match &mut record.what {
            What::Event { text, .. } => vec![text],
            What::State { value, sketch, .. } => {
                sketch.texts().into_iter().chain([value]).collect()
            }
            _ => Vec::new(),
        });
        let texts = records
            .chain(&mut self.nodes)
            .chain(self.messages.iter_mut().map(|message| &mut message.text))
            .chain(self.intervals.iter_mut().map(|interval| &mut interval.label))
            .chain(self.violations.iter_mut().map(|violation| &mut violation.summary));
        texts.for_each(|text| *text = reworded(text, words));
    }
}

#[cfg(test)]
mod tests {
    use super::reworded;

    #[test]
    fn only_whole_words_are_replaced_and_each_only_once() {
        let words = [("node-1", "node-2"), ("node-2", "甲"), ("", "x")];
        assert_eq!(
            reworded("node-1's vote, not node-10's or subnode-1's (node-2)", &words),
            "node-2's vote, not node-10's or subnode-1's (甲)"
        );
    }
}
