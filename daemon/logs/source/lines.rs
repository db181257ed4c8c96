//! Splits a stream into lines, in bounded memory. Most are lent straight from the read buffer.

use std::{
    io::{self, BufRead, BufReader, Read},
    mem,
};

/// An agent has written lines of over 50 MiB, by repeating images.
pub const MAX_LINE_BYTES: usize = 128 << 20;
/// Small enough to stay in the processor's cache between the read and the parse.
const BUFFER_BYTES: usize = 64 << 10;

pub struct Lines<R> {
    source: BufReader<R>,
    /// How much of the read buffer the last line borrowed.
    lent: usize,
    /// A line that took more than one read.
    joined: Vec<u8>,
}

pub struct Line<'a> {
    /// With its line break. Nothing if the line is too long.
    pub content: Option<&'a [u8]>,
    pub length: usize,
    /// Whether it has a line break. If not, the stream has ended.
    pub ended: bool,
}

impl<R: Read> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source: BufReader::with_capacity(BUFFER_BYTES, source), lent: 0, joined: Vec::new() }
    }

    pub fn next(&mut self) -> io::Result<Line<'_>> {
        self.source.consume(mem::take(&mut self.lent));
        self.joined.clear();
        let mut length = 0;
        loop {
            let available = self.source.fill_buf()?;
            let end = memchr::memchr(b'\n', available);
            let (piece, ended) = (end.map_or(available.len(), |at| at + 1), end.is_some());
            if ended && length == 0 {
                self.lent = piece;
                let content = Some(&self.source.buffer()[..piece]);
                return Ok(Line { content, length: piece, ended });
            }
            length += piece;
            let fits = length <= MAX_LINE_BYTES;
            if fits {
                self.joined.extend_from_slice(&available[..piece]);
            }
            self.source.consume(piece);
            if ended || piece == 0 {
                return Ok(Line { content: fits.then_some(&self.joined), length, ended });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_of_any_length_come_whole_until_the_limit() {
        let line = |length: usize| io::repeat(b'x').take(length as u64 - 1).chain(&b"\n"[..]);
        let source = line(3).chain(line(3 * BUFFER_BYTES)).chain(line(MAX_LINE_BYTES + 1));
        let mut lines = Lines::new(source.chain(&b"{}\nhalf"[..]));
        for expected in [
            (Some(3), 3, true),
            (Some(3 * BUFFER_BYTES), 3 * BUFFER_BYTES, true),
            (None, MAX_LINE_BYTES + 1, true),
            (Some(3), 3, true),
            (Some(4), 4, false),
            (Some(0), 0, false),
        ] {
            let Line { content, length, ended } = lines.next().unwrap();
            assert_eq!((content.map(<[u8]>::len), length, ended), expected);
        }
    }
}
