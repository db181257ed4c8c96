//! Keeps a reply within a size, and names what it leaves out. Pure.

use indexmap::IndexMap;
use serde_json::Value;
use stillroom::text::cut_end;

/// About 6,000 tokens. However much there is, an answer must leave room for the work.
const MAX_BYTES: usize = 24_000;

/// Anything shorter is not worth cutting.
const SHORTEST_CUT: usize = 64;

/// A reply as one line of JSON, in which no text can pass for a tag. If it is not all that there
/// is, it gains `more`, which is `way_to_more`, and `cut`, which names the parts that were halved.
pub fn line(mut reply: Value, way_to_more: &str) -> String {
    let mut cut = IndexMap::new();
    // The keys that are added take their room too.
    while size(&reply) + size(&notes(&cut)) + way_to_more.len() + 40 > MAX_BYTES
        && let Some((place, note)) = halve(&mut reply, String::new())
    {
        cut.entry(place).or_insert(note);
    }
    if !cut.is_empty() {
        reply["has_more"] = true.into();
        reply["cut"] = notes(&cut);
    }
    if reply["has_more"] == true {
        reply["more"] = way_to_more.into();
    }
    encode(&reply)
}

/// Halves the list or the text that takes the most room. Returns its place, and what it held.
fn halve(value: &mut Value, place: String) -> Option<(String, String)> {
    let whole = size(value);
    match value {
        Value::Object(fields) => {
            let (key, largest) = fields.iter_mut().max_by_key(|(_, field)| size(field))?;
            halve(largest, if place.is_empty() { key.clone() } else { format!("{place}.{key}") })
        }
        Value::Array(items) => {
            let count = items.len();
            let largest = items.iter_mut().max_by_key(|item| size(item))?;
            // A few large items are better each shortened than dropped.
            if size(largest) > MAX_BYTES / 8 || count == 1 {
                return halve(largest, place + "[]");
            }
            // A ledger's latest rows are its last. Any other list has its best first.
            drop(if place == "rows" { items.drain(..count / 2) } else { items.drain(count / 2..) });
            Some((place, format!("{count} items")))
        }
        Value::String(text) if whole > SHORTEST_CUT => {
            let note = format!("{} bytes", text.len());
            *text = cut_end(text, text.len() / 2).into_owned();
            Some((place, note))
        }
        _ => None,
    }
}

fn notes(cut: &IndexMap<String, String>) -> Value {
    cut.iter().map(|(place, held)| format!("{place} had {held}")).collect()
}

fn size(value: &Value) -> usize {
    encode(value).len()
}

fn encode(value: &Value) -> String {
    value.to_string().replace('<', r"\u003c")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_reply_fits_and_says_whether_it_is_whole(
            piece in "[a<金\n]{1,4}",
            (length, files, turns) in (0..3_000_usize, 0..400_usize, 0..12_usize),
        ) {
            let turn = json!({ "id": "fs-1", "user": piece.repeat(length), "files": vec![&piece; files] });
            let reply = json!({ "turns": vec![turn; turns] });
            let text = line(reply.clone(), "Ask again.");
            let bounded: Value = serde_json::from_str(&text).unwrap();
            prop_assert!(text.len() <= MAX_BYTES && !text.contains('<'));
            prop_assert_eq!(bounded["more"] == "Ask again.", bounded != reply);
            prop_assert_eq!(bounded["turns"][0]["id"] == "fs-1", turns > 0);
        }
    }
}
