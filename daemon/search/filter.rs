//! What a search is narrowed to, for every kind of record.

use std::path::PathBuf;

use stillroom::agents::Agent;

/// A filter on something that a kind of record does not have leaves that kind out.
#[derive(Default)]
pub struct Filter {
    /// With none, all.
    pub kinds: Vec<Kind>,
    pub subject: Option<String>,
    /// A folder, which stands for its repository.
    pub here: Option<PathBuf>,
    /// The caller's folder, whose wiki is searched even if it is not registered.
    pub cwd: Option<PathBuf>,
    /// A type of knowledge.
    pub r#type: Option<String>,
    /// Of a document.
    pub template: Option<String>,
    pub agent: Option<Agent>,
    /// An id, or the start of one.
    pub session: Option<String>,
    pub include_pending: bool,
    pub include_retired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Claim,
    Document,
    Page,
    Turn,
}

impl Kind {
    /// Of two hits that are as good, the one of the earlier kind leads.
    pub const ALL: [Self; 4] = [Self::Claim, Self::Document, Self::Page, Self::Turn];
}

impl Filter {
    pub fn admits(&self, kind: Kind) -> bool {
        let is_of_a_session = self.agent.is_some() || self.session.is_some();
        let has_what_is_asked = match kind {
            Kind::Claim => !is_of_a_session,
            Kind::Document => !is_of_a_session && self.r#type.is_none(),
            Kind::Page => !is_of_a_session && self.r#type.is_none() && self.subject.is_none(),
            Kind::Turn => true,
        };
        has_what_is_asked && (self.kinds.is_empty() || self.kinds.contains(&kind))
    }
}
