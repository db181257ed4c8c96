//! A note as search knows it, by its words and by its meaning alike.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum Kind {
    Claim,
    Document,
    Page,
}

/// What a note is found by.
pub struct Entry {
    /// Unique within its kind.
    pub name: String,
    pub title: String,
    pub body: String,
}
