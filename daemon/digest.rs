//! SHA-256, in the two lengths that ids and file formats use.

use sha2::{Digest, Sha256};

/// The whole digest as 64 hex digits.
pub fn full(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The first half of the digest as 32 hex digits.
pub fn short(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

/// The first eight bytes as a number, which SQLite indexes compactly.
pub fn number(bytes: impl AsRef<[u8]>) -> i64 {
    Sha256::digest(bytes)[..8].iter().fold(0, |number, &byte| number << 8 | i64::from(byte))
}
