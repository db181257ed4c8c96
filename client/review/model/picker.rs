//! Choosing a type or a subject for some claims, by arrows or by typing.

use stillroom::v1::QueuedClaim;

use super::{cursor::moved, list::List, outbox::Action};

pub struct Picker {
    pub field: Field,
    pub claims: Vec<QueuedClaim>,
    pub input: String,
    pub cursor: usize,
    pub names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Type,
    Subject,
}

pub struct Choice<'a> {
    pub name: &'a str,
    pub is_new: bool,
}

impl Picker {
    /// Starts on what the first of the list's targets has now. With no target, there is none.
    pub(super) fn open(field: Field, list: &List) -> Option<Self> {
        let claims = list.targets();
        let (names, present) = match field {
            Field::Type => (&list.queue().types, claims.first()?.r#type.as_str()),
            Field::Subject => (&list.queue().subjects, claims.first()?.subject()),
        };
        let cursor = names.iter().position(|name| name == present).unwrap_or_default();
        Some(Self { field, claims, input: String::new(), cursor, names: names.clone() })
    }

    /// The names that hold the input, the closest first, and then the input as a new subject.
    pub fn choices(&self) -> Vec<Choice<'_>> {
        let (typed, folded) = (self.input.trim(), self.input.trim().to_lowercase());
        let mut names: Vec<_> =
            self.names.iter().filter(|name| name.to_lowercase().contains(&folded)).collect();
        let is_exact = |name: &str| name.eq_ignore_ascii_case(typed);
        names.sort_by_key(|name| (!is_exact(name), !name.to_lowercase().starts_with(&folded)));
        let is_new = self.field == Field::Subject
            && !typed.is_empty()
            && !names.iter().any(|it| is_exact(it));
        let known = names.into_iter().map(|name| Choice { name, is_new: false });
        known.chain(is_new.then_some(Choice { name: typed, is_new })).collect()
    }

    pub(super) fn step(&mut self, rows: isize) {
        self.cursor = moved(self.cursor, rows, self.choices().len());
    }

    pub(super) fn action(&self) -> Option<Action> {
        let name = self.choices().get(self.cursor)?.name.to_owned();
        Some(if self.field == Field::Type { Action::Retype(name) } else { Action::Assign(name) })
    }
}
