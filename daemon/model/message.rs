//! The text that goes to a model, and the text that comes back.

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Task,
    error::{ModelError, quoted},
};
use crate::redact::redact;

/// The user message: one JSON object, with no secret in it.
pub fn compose<T: Task>(task: &T) -> String {
    #[derive(Serialize)]
    struct Message<'a, T> {
        task: &'static str,
        #[serde(flatten)]
        input: &'a T,
    }

    let mut message = serde_json::to_value(Message { task: T::NAME, input: task })
        .expect("a task is a struct of strings and lists");
    redact_strings(&mut message);
    message.to_string()
}

/// Reads an answer, which some models wrap in a code fence or in prose, whatever they are told.
/// It is redacted too, since it is about to be stored.
pub fn parse_answer<A: DeserializeOwned>(text: &str) -> Result<A, ModelError> {
    let object = text.find('{').zip(text.rfind('}')).and_then(|(start, end)| text.get(start..=end));
    let json = object.unwrap_or(text);
    let answer = serde_json::from_str::<Value>(json).and_then(|mut answer| {
        redact_strings(&mut answer);
        serde_json::from_value(answer)
    });
    answer.map_err(|error| ModelError::Malformed(quoted(&error.to_string())))
}

/// Works string by string: on serialised JSON, escapes would hide a secret from the rules,
/// and a match could swallow a closing quote.
pub fn redact_strings(value: &mut Value) {
    match value {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(redact_strings),
        Value::Object(fields) => fields.values_mut().for_each(redact_strings),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::tasks::{Draft, ExtractAnswer, SelectAnswer, Turn};

    #[test]
    fn a_secret_is_removed_and_the_message_stays_json() {
        let turn = Turn {
            user: "see <private>my diary</private>".into(),
            assistant: "Noted.".into(),
            ..Turn::default()
        };
        let message = compose(&Draft { types: Vec::new(), turns: vec![turn] });
        let message: Value = serde_json::from_str(&message).unwrap();
        assert_eq!(message["task"], "draft");
        assert_eq!(message["turns"][0]["user"], "see [REDACTED]");
        assert_eq!(message["turns"][0]["assistant"], "Noted.");
    }

    #[test]
    fn an_answer_is_redacted_too() {
        let answer = parse_answer::<SelectAnswer>(r#"{"ids":["DB_PASSWORD=hunter2"]}"#).unwrap();
        assert_eq!(answer.ids, ["DB_PASSWORD=[REDACTED]"]);
    }

    #[test]
    fn a_fence_and_extra_fields_are_tolerated() {
        for text in [r#"{"ids":["K1"],"why":"x"}"#, "```json\n{\"ids\":[\"K1\"]}\n```\n"] {
            assert_eq!(parse_answer::<SelectAnswer>(text).unwrap().ids, ["K1"]);
        }
    }

    #[test]
    fn a_missing_list_is_not_taken_for_an_empty_one() {
        for text in ["{}", "", "Happy to help!", r#"{"knowledge":[{"turn":"#] {
            let error = parse_answer::<ExtractAnswer>(text).unwrap_err();
            assert!(matches!(error, ModelError::Malformed(_)), "{text}");
        }
    }
}
