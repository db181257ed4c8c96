//! What the forms of a word have in common, in languages other than English. Pure.
//!
//! Most scripts tell which stemmer a word needs. Latin does not, and a query is too short to tell
//! its language. So a text is indexed by the stems of its language as well as by its terms, and a
//! query asks for the stems of every language.

use std::sync::LazyLock;

use snowball_stemmers_rs::{Algorithm, Stemmer};
use whatlang::{Detector, Lang};

/// How much of a text its language is told from.
const SAMPLE_BYTES: usize = 300;

const LATIN: [(Lang, Algorithm); 15] = [
    (Lang::Ces, Algorithm::Czech),
    (Lang::Dan, Algorithm::Danish),
    (Lang::Deu, Algorithm::German),
    (Lang::Fin, Algorithm::Finnish),
    (Lang::Fra, Algorithm::French),
    (Lang::Hun, Algorithm::Hungarian),
    (Lang::Ind, Algorithm::Indonesian),
    (Lang::Ita, Algorithm::Italian),
    (Lang::Nld, Algorithm::Dutch),
    (Lang::Pol, Algorithm::Polish),
    (Lang::Por, Algorithm::Portuguese),
    (Lang::Ron, Algorithm::Romanian),
    (Lang::Spa, Algorithm::Spanish),
    (Lang::Swe, Algorithm::Swedish),
    (Lang::Tur, Algorithm::Turkish),
];

/// Korean particles, each before any that it ends with.
#[rustfmt::skip]
const PARTICLES: [&str; 29] = [
    "에서는", "에서도", "으로는", "에서", "에게", "에는", "에도", "으로", "부터", "까지", "처럼", "보다",
    "이나", "이랑", "한테", "은", "는", "이", "가", "을", "를", "에", "의", "로", "와", "과", "도", "만", "랑",
];
/// The forms of "do" and "become" that make a Korean noun a verb.
const VERB_MAKERS: [char; 11] = ['하', '해', '했', '한', '할', '합', '되', '돼', '됐', '된', '됩'];

/// The stemmer for a word whose script tells its language. Russian's serves for all Cyrillic.
pub fn stemmer_by_script(word: &str) -> Option<Stemmer> {
    Some(Stemmer::create(match word.chars().next()? {
        '\u{370}'..='\u{3ff}' => Algorithm::Greek,
        '\u{400}'..='\u{4ff}' => Algorithm::Russian,
        '\u{600}'..='\u{6ff}' => Algorithm::Arabic,
        '\u{900}'..='\u{97f}' => Algorithm::Hindi,
        '\u{b80}'..='\u{bff}' => Algorithm::Tamil,
        _ => return None,
    }))
}

/// The stemmer for a text in Latin script, unless it is English.
pub fn stemmer_of(text: &str) -> Option<Stemmer> {
    static DETECTOR: LazyLock<Detector> = LazyLock::new(|| {
        Detector::with_allowlist(LATIN.iter().map(|it| it.0).chain([Lang::Eng]).collect())
    });
    let language = DETECTOR.detect_lang(&text[..text.floor_char_boundary(SAMPLE_BYTES)])?;
    LATIN.iter().find(|it| it.0 == language).map(|it| Stemmer::create(it.1))
}

/// Whether a word without accents is very common in one of those languages, and not in English.
#[rustfmt::skip]
pub fn is_common_word(word: &str) -> bool {
    matches!(word,
        "al" | "alle" | "att" | "auf" | "aus" | "avec" | "bir" | "bitte" | "che" | "com" | "como" | "con"
        | "cu" | "da" | "dan" | "dans" | "das" | "de" | "dei" | "del" | "della" | "dem" | "den" | "der"
        | "des" | "det" | "di" | "die" | "dla" | "dos" | "du" | "een" | "egy" | "ein" | "eine" | "el"
        | "en" | "est" | "et" | "het" | "il" | "ini" | "ist" | "ja" | "jest" | "la" | "las" | "le"
        | "les" | "los" | "mit" | "na" | "nicht" | "nie" | "niet" | "och" | "og" | "para" | "pas"
        | "por" | "pour" | "que" | "se" | "sind" | "um" | "uma" | "un" | "una" | "und" | "une"
        | "untuk" | "van" | "von" | "w" | "werden" | "wird" | "yang" | "zu"
    )
}

pub fn latin_stemmers() -> impl Iterator<Item = Stemmer> {
    LATIN.iter().map(|it| Stemmer::create(it.1))
}

/// A Korean or Japanese word without the particle or ending that is joined to it, if it has one.
pub fn without_ending(word: &str) -> Option<&str> {
    let japanese =
        || Some(word.trim_end_matches(is_hiragana)).filter(|root| root.len() < word.len());
    let verb = || word.char_indices().skip(2).find(|it| VERB_MAKERS.contains(&it.1));
    // After one syllable, the others are more often the rest of a noun.
    let is_particle =
        |root: &&str| root.chars().count() > 1 || word.ends_with(['은', '는', '을', '를', '에']);
    let noun = || PARTICLES.iter().filter_map(|it| word.strip_suffix(it)).find(is_particle);
    japanese().or_else(|| Some(&word[..verb()?.0])).or_else(noun).filter(|root| !root.is_empty())
}

/// Japanese writes its particles and endings in hiragana.
pub fn is_hiragana(character: char) -> bool {
    ('ぁ'..='ゖ').contains(&character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn particles_and_endings_come_off_but_not_the_end_of_a_short_noun() {
        for (word, root) in [
            ("캐시는", Some("캐시")),
            ("서버에서는", Some("서버")),
            ("Redis에", Some("Redis")),
            ("저장했어", Some("저장")),
            ("값을", Some("값")),
            ("保存した", Some("保存")),
            ("경로", None),
            ("권한", None),
            ("これ", None),
            ("cache", None),
        ] {
            assert_eq!(without_ending(word), root, "{word}");
        }
    }
}
