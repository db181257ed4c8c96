//! JSON settings as a tree that keeps order, comments and layout.

use anyhow::{Context, Result};
use jsonc_parser::{
    ParseOptions,
    cst::{CstInputValue, CstObject, CstRootNode},
};
use serde_json::Value;

/// Comments and trailing commas, as editors allow. Anything looser is a mistake to report.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Empty text is `Null`.
pub fn read(text: &str) -> Result<Value> {
    Ok(parse(text)?.to_serde_value().unwrap_or_default())
}

/// Lets `change` work on the top object. If it changes nothing, `text` comes back as it was.
pub fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<()>) -> Result<String> {
    let root = parse(text)?;
    let top = root.object_value_or_create().context("it does not hold a JSON object")?;
    let before = root.to_string();
    change(&top)?;
    let after = root.to_string();
    Ok(if after == before { text.to_owned() } else { after })
}

/// The object under `key`, which is added if need be.
pub fn object(parent: &CstObject, key: &str) -> Result<CstObject> {
    parent.object_value_or_create(key).with_context(|| format!("its `{key}` is not an object"))
}

/// Sets one key, and leaves it as it is written if it has that value already.
pub fn set(object: &CstObject, key: &str, value: Value) {
    match object.get(key) {
        Some(current)
            if current.value().and_then(|it| it.to_serde_value()).as_ref() == Some(&value) => {}
        Some(current) => current.set_value(input(value)),
        None => drop(object.append(key, input(value))),
    }
}

/// Removes `key` if it holds an empty object or array.
pub fn prune(parent: &CstObject, key: &str) {
    let is_empty = parent.object_value(key).is_some_and(|it| it.properties().is_empty())
        || parent.array_value(key).is_some_and(|it| it.elements().is_empty());
    if let Some(current) = parent.get(key).filter(|_| is_empty) {
        current.remove();
    }
}

pub fn input(value: Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => flag.into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.into_iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.into_iter().map(|(key, it)| (key, input(it))).collect())
        }
    }
}

fn parse(text: &str) -> Result<CstRootNode> {
    CstRootNode::parse(text, &DIALECT).context("it does not parse as JSON")
}
