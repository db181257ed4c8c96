//! TOML settings as a tree that keeps order, comments and layout.

use anyhow::{Context, Result, ensure};
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

pub fn parse(text: &str) -> Result<DocumentMut> {
    text.parse().context("it does not parse as TOML")
}

/// Lets `change` work on the document. If it changes nothing, `text` comes back as it was.
pub fn edit(text: &str, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let mut top = parse(text)?;
    let before = top.to_string();
    change(&mut top)?;
    let after = top.to_string();
    Ok(if after == before { text.to_owned() } else { after })
}

pub fn get<'a>(top: &'a DocumentMut, keys: &[&str]) -> Option<&'a Item> {
    keys.iter().try_fold(top.as_item(), |item, key| item.get(*key))
}

/// The table under `key`, which is added if need be, in the style of its parent.
pub fn table<'a>(parent: &'a mut Item, key: &str) -> Result<&'a mut Item> {
    if parent.get(key).is_none() {
        let mut table = Table::new();
        // It gets a header only once it holds a value.
        table.set_implicit(true);
        parent[key] = if parent.is_value() { InlineTable::new().into() } else { table.into() };
    }
    ensure!(parent[key].is_table_like(), "its `{key}` is not a table");
    Ok(&mut parent[key])
}

/// Sets one key of a table. A comment beside it stays, as does the spelling of an equal string.
pub fn set(table: &mut Item, key: &str, value: impl Into<Value>) {
    let mut value = value.into();
    if let Some(current) = table.get(key).and_then(Item::as_value) {
        if current.is_str() && current.as_str() == value.as_str() {
            return;
        }
        *value.decor_mut() = current.decor().clone();
    }
    table[key] = value.into();
}
