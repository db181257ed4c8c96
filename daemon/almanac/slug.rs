//! The names of pages, topics and wikis.

use itertools::Itertools;

use crate::fault::Fault;

/// Lower-case ASCII words joined by `-`. Nothing else is left, so no slug can spell a path.
pub fn kebab(text: &str) -> String {
    let lower = text.to_lowercase();
    lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).join("-")
}

/// The slug for a name that a person gave to a `noun`.
pub fn required(noun: &str, name: &str) -> Result<String, Fault> {
    Some(kebab(name)).filter(|slug| !slug.is_empty()).ok_or_else(|| {
        Fault::Invalid(format!(
            "{noun} name {name:?} has no slug-able characters. Use ASCII letters or digits."
        ))
    })
}

/// `row-locking` gives `Row Locking`.
pub fn default_title(slug: &str) -> String {
    let capitalised = |word: &str| match word.split_at_checked(1) {
        Some((first, rest)) => first.to_uppercase() + rest,
        None => word.to_owned(),
    };
    slug.split('-').map(capitalised).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ascii_words_are_left() {
        assert_eq!(kebab("../Café  au_Lait/"), "caf-au-lait");
        assert!(required("topic", "../日本").is_err());
        assert_eq!(default_title("row-locking"), "Row Locking");
    }
}
