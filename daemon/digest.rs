//! SHA-256, in the two lengths that ids and file formats use.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    path::Path,
};

use sha2::{Digest, Sha256};

/// The whole digest as 64 hex digits.
pub fn full(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The same for a file, which may be larger than memory.
pub fn of_file(path: &Path) -> io::Result<String> {
    let (mut file, mut digest) =
        (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let piece @ [_, ..] = file.fill_buf()? {
        digest.update(piece);
        let length = piece.len();
        file.consume(length);
    }
    Ok(hex::encode(digest.finalize()))
}

/// The first half of the digest as 32 hex digits.
pub fn short(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(&Sha256::digest(bytes)[..16])
}

/// The first eight bytes as a number, which SQLite indexes compactly.
pub fn number(bytes: impl AsRef<[u8]>) -> i64 {
    Sha256::digest(bytes)[..8].iter().fold(0, |number, &byte| number << 8 | i64::from(byte))
}
