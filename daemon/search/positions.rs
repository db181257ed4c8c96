//! Where in a record words stand, which tells phrases and passages from scattered words. Pure.

use super::keys::Key;

/// The length of a passage, in words.
const PASSAGE: u32 = 30;
/// At this many occurrences in a passage, a term has half of its worth.
const SATURATION: f32 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub key: Key,
    /// Which of the record's rows, and which of its columns.
    pub text: (u32, u8),
    /// In words.
    pub offset: u32,
}

/// Where a phrase starts, given the positions of each of its words in order.
pub fn of_phrase(words: &[&[Position]]) -> Vec<Position> {
    let Some((first, rest)) = words.split_first() else { return Vec::new() };
    let goes_on = |start: &&Position| {
        let next = (start.offset + 1..).map(|offset| Position { offset, ..**start });
        rest.iter().zip(next).all(|(word, next)| word.binary_search(&next).is_ok())
    };
    first.iter().filter(goes_on).copied().collect()
}

/// Whether the words of a phrase whose positions are known ever stand as they do in it.
pub fn allow_phrase(words: &[Option<&[Position]>]) -> bool {
    let known = || (0..).zip(words).filter_map(|(place, word)| Some((place, (*word)?)));
    let Some((first, starts)) = known().next() else { return true };
    starts.iter().any(|start| {
        let at = |place: u32| Position { offset: start.offset + place - first, ..*start };
        known().all(|(place, word)| word.binary_search(&at(place)).is_ok())
    })
}

/// The part of sorted positions that is in one record.
pub fn in_record(positions: &[Position], key: Key) -> &[Position] {
    let rest = &positions[positions.partition_point(|it| it.key < key)..];
    &rest[..rest.partition_point(|it| it.key == key)]
}

/// The best value of any passage of a record. `value` is given its column, and how often it has
/// each of `terms`, which are the positions of each term in that record.
pub fn best_passage(terms: &[&[Position]], value: impl Fn(u8, &[u32]) -> f32) -> f32 {
    let numbered = terms.iter().enumerate();
    let mut all: Vec<_> =
        numbered.flat_map(|(term, all)| all.iter().map(move |at| (at, term))).collect();
    all.sort_unstable();
    let (mut counts, mut first, mut best) = (vec![0; terms.len()], 0, 0.0_f32);
    for &(last, term) in &all {
        counts[term] += 1;
        while all[first].0.text != last.text || all[first].0.offset + PASSAGE <= last.offset {
            counts[all[first].1] -= 1;
            first += 1;
        }
        best = best.max(value(last.text.1, &counts));
    }
    best
}

/// From 0 to 1: the share of its worth that a term gives to a passage.
pub fn saturated(count: u32) -> f32 {
    count as f32 / (count as f32 + SATURATION)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(column: u8, offsets: &[u32]) -> Vec<Position> {
        offsets.iter().map(|&offset| Position { key: 1, text: (0, column), offset }).collect()
    }

    #[test]
    fn a_phrase_needs_its_words_side_by_side_in_one_column() {
        assert_eq!(of_phrase(&[&at(0, &[1, 5, 9]), &at(0, &[4, 6, 11])]), at(0, &[5]));
        assert_eq!(of_phrase(&[&at(0, &[5]), &at(1, &[6])]), []);
    }

    #[test]
    fn the_known_words_of_a_phrase_must_be_as_far_apart_as_in_it() {
        assert!(allow_phrase(&[None, Some(&at(0, &[1, 5])), None, Some(&at(0, &[7]))]));
        assert!(!allow_phrase(&[Some(&at(0, &[1, 5])), None, Some(&at(0, &[6]))]));
        assert!(allow_phrase(&[None, None]));
    }

    #[test]
    fn a_passage_holds_only_words_that_are_near_each_other() {
        let terms = |_, counts: &[u32]| counts.iter().filter(|&&it| it > 0).count() as f32;
        assert_eq!(best_passage(&[&at(0, &[0]), &at(0, &[PASSAGE - 1])], terms), 2.0);
        assert_eq!(best_passage(&[&at(0, &[0]), &at(0, &[PASSAGE])], terms), 1.0);
        assert_eq!(best_passage(&[&at(0, &[0]), &at(1, &[1])], terms), 1.0);
    }
}
