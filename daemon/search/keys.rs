//! Sets of rows. Keys are small and dense, so a bit for each makes filters cheap to combine.

use fixedbitset::FixedBitSet;

/// The rowid of a record, in its own table and in the text index beside it.
pub type Key = usize;

pub type KeySet = FixedBitSet;

/// Reads what `group_concat` made of a column of keys. One value crosses from SQLite's thread many
/// times faster than a row for each key would.
pub fn parse(list: Option<&str>) -> impl Iterator<Item = Key> {
    list.into_iter().flat_map(|list| list.split(',')).filter_map(|key| key.parse().ok())
}

pub fn set(list: Option<String>) -> KeySet {
    parse(list.as_deref()).collect()
}

/// Every key up to the last, whether or not a row has it.
pub fn up_to(last: Key) -> KeySet {
    let mut keys = KeySet::with_capacity(last + 1);
    keys.insert_range(..);
    keys
}
