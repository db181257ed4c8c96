//! Builds JSON schemas in the strict subset that providers can enforce:
//! every property is required, no other is allowed, and an optional one is nullable.

use serde_json::{Map, Value, json};

pub fn object<const N: usize>(properties: [(&str, Value); N]) -> Value {
    let required = properties.each_ref().map(|(name, _)| *name);
    let properties: Map<_, _> =
        properties.into_iter().map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({
        "type": "object",
        "properties": properties,
        "required": required.as_slice(),
        "additionalProperties": false,
    })
}

pub fn list(item: Value) -> Value {
    json!({ "type": "array", "items": item })
}

pub fn text() -> Value {
    json!({ "type": "string" })
}

pub fn choice(options: &[&str]) -> Value {
    json!({ "type": "string", "enum": options })
}

pub fn nullable(schema: Value) -> Value {
    json!({ "anyOf": [schema, { "type": "null" }] })
}
