//! JSON as ag-ledger writes it: on one line, a space after `,` and `:`, and ASCII only.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Serializer, ser::Formatter};

/// Of a derived row.
const USUAL_BYTES: usize = 1024;

/// For JSON values and maps, which cannot fail to serialise.
pub fn to_string(value: &impl Serialize) -> String {
    let mut bytes = Vec::with_capacity(USUAL_BYTES);
    let written = value.serialize(&mut Serializer::with_formatter(&mut bytes, Spaced));
    written.expect("a JSON value can always be written to memory");
    String::from_utf8(bytes).expect("the output is ASCII")
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        writer.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        first: bool,
    ) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }

    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        if text.is_ascii() && !text.contains('\x7f') {
            return writer.write_all(text.as_bytes());
        }
        while let Some((at, character)) =
            text.char_indices().find(|&(_, character)| character > '~')
        {
            writer.write_all(&text.as_bytes()[..at])?;
            for unit in character.encode_utf16(&mut [0; 2]) {
                write!(writer, "\\u{unit:04x}")?;
            }
            text = &text[at + character.len_utf8()..];
        }
        writer.write_all(text.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_is_spaced_and_ascii() {
        let value = serde_json::json!({"b": ["é/🚢\u{7f}\n", 1], "a": {}});
        assert_eq!(
            super::to_string(&value),
            r#"{"b": ["\u00e9/\ud83d\udea2\u007f\n", 1], "a": {}}"#
        );
    }
}
