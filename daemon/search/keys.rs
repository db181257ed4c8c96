//! Sets of rows. Keys are small and dense, so a bit for each makes filters cheap to combine.

use fixedbitset::FixedBitSet;

/// The rowid of a record, in its own table and in the text index beside it.
pub type Key = usize;

pub type KeySet = FixedBitSet;

/// A record that grows has several rows in its text index. They differ in the high half of the rowid.
pub fn rowid(key: Key, part: u32) -> i64 {
    i64::from(part) << 32 | key as i64
}

pub fn of_rowid(rowid: u64) -> (Key, u32) {
    (rowid as u32 as Key, (rowid >> 32) as u32)
}

/// Reads what `group_concat` made of a column of keys or rowids. One value crosses from SQLite's thread many
/// times faster than a row for each key would.
pub fn parse(list: Option<&str>) -> impl Iterator<Item = Key> {
    list.into_iter()
        .flat_map(|list| list.split(','))
        .filter_map(|key| key.parse().ok())
        .map(|rowid| of_rowid(rowid).0)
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
