//! What has changed in the index, for whoever keeps something that is derived from it.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

/// Beyond this many, deriving everything again costs no more.
const MOST_CLAIMS: usize = 1_000;

pub enum News {
    /// These claims changed, and any document or master may have.
    Of(BTreeSet<String>),
    Everything,
}

#[derive(Default)]
pub struct Newsdesk(Mutex<Option<News>>);

impl Newsdesk {
    pub fn report(&self, news: News) {
        let mut untold = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *untold = Some(match (untold.take().unwrap_or(News::Of(BTreeSet::new())), news) {
            (News::Of(mut old), News::Of(new)) if old.len() + new.len() <= MOST_CLAIMS => {
                old.extend(new);
                News::Of(old)
            }
            _ => News::Everything,
        });
    }

    pub fn take(&self) -> Option<News> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}
