//! Text that is stored compressed.

use std::cell::RefCell;

use anyhow::{Context, Result};
use zstd::{
    bulk::{Compressor, Decompressor},
    zstd_safe::get_frame_content_size,
};

/// Level 6 would gain 5%, and take three times as long.
const LEVEL: i32 = 3;

thread_local! {
    // Setting these up takes longer than most texts do.
    static COMPRESSOR: RefCell<Compressor<'static>> =
        Compressor::new(LEVEL).expect("the level is valid").into();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub fn pack(text: &[u8]) -> Vec<u8> {
    COMPRESSOR.with_borrow_mut(|it| it.compress(text)).expect("it makes enough room")
}

pub fn unpack(packed: &[u8]) -> Result<String> {
    let size = get_frame_content_size(packed).ok().flatten().context("it has no size")?;
    let mut text = Vec::new();
    text.try_reserve_exact(size.try_into()?)?;
    DECOMPRESSOR.with_borrow_mut(|it| it.decompress_to_buffer(packed, &mut text))?;
    Ok(String::from_utf8(text)?)
}

/// A column of such text, for `#[sqlx(try_from = "Packed")]` on an `Option<String>` field.
#[derive(sqlx::Type)]
#[sqlx(transparent)]
pub struct Packed(Option<Vec<u8>>);

impl Packed {
    pub fn of(text: Option<&str>) -> Self {
        Self(text.map(|text| pack(text.as_bytes())))
    }
}

impl TryFrom<Packed> for Option<String> {
    type Error = anyhow::Error;

    fn try_from(Packed(packed): Packed) -> Result<Self> {
        packed.as_deref().map(unpack).transpose()
    }
}
