//! Where the cursor is: in which view, and on what.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Waiting,
    Stale,
    Search,
}

impl View {
    pub const ALL: [Self; 3] = [Self::Waiting, Self::Stale, Self::Search];
}

/// What the cursor is on, as far as the daemon has more to tell of it.
#[derive(Clone, Debug, PartialEq)]
pub enum Focus {
    Claim(String),
    Turn(String),
}

/// Where a cursor among `count` rows comes to rest after a move.
pub fn moved(cursor: usize, rows: isize, count: usize) -> usize {
    cursor.saturating_add_signed(rows).min(count.saturating_sub(1))
}
