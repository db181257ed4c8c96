//! Takes one batch of turns through the draft and the extraction.

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Result, ensure};
use chrono::Utc;
use itertools::Itertools;
use stillroom::text::cut_middle;

use super::{Phase, TURNS_PER_BATCH, Tally, answers, evidence::Record, places::Places};
use crate::{
    knowledge::{
        Knowledge,
        request::{self, Aliases},
        run::Run,
        vault::{Edit, Masters, Vault},
    },
    model::tasks::{self, Draft, Exchange, Extract, Extracted},
    store::turns::{self, Feedstock, StoredTurn},
};

// What a person says settles more than what the agent answers, so it gets more room.
const USER_BYTES: usize = 6_000;
const ASSISTANT_BYTES: usize = 2_000;
const EARLIER_BYTES: usize = 300;
/// The answer just before a turn holds the proposal that "yes, do that" accepts.
const PROPOSAL_BYTES: usize = 1_200;

pub struct Drawer<'a> {
    pub knowledge: &'a Knowledge,
    pub vault: &'a Vault,
    pub run: &'a Run<'a>,
    pub masters: &'a Masters,
    pub places: &'a Places,
    pub guides: Vec<String>,
    pub context_turns: usize,
}

/// A turn, and what a model is shown of it.
struct Shown<'a> {
    turn: &'a StoredTurn,
    view: tasks::Turn,
}

impl Drawer<'_> {
    /// A failure of the model or the vault is tallied against its turns, and stops no others.
    pub async fn draw(&self, ids: &[String]) -> Result<Tally> {
        let mut tally = Tally::default();
        let turns = turns::by_ids(&self.knowledge.store, ids).await?;
        let fresh = turns.iter().filter(|turn| turn.drafted_at.is_none()).collect_vec();
        self.run_phase(Phase::Draft, &fresh, &mut tally).await?;

        // The index now has the drafts, so a turn drafted by an earlier run is no special case.
        let turns = turns::by_ids(&self.knowledge.store, ids).await?;
        let closed_early =
            |turn: &StoredTurn| turn.types.is_empty() && fresh.iter().any(|it| it.id == turn.id);
        let drafted = turns.iter().filter(|turn| turn.drafted_at.is_some() && !closed_early(turn));
        self.run_phase(Phase::Extract, &drafted.collect_vec(), &mut tally).await?;
        self.run.advance(ids.len());
        Ok(tally)
    }

    async fn run_phase(
        &self,
        phase: Phase,
        turns: &[&StoredTurn],
        tally: &mut Tally,
    ) -> Result<()> {
        let shown = self.show(turns).await?;
        for batch in request::batches(&shown, TURNS_PER_BATCH, Shown::size) {
            let outcome = match phase {
                Phase::Draft => self.draft(batch).await,
                Phase::Extract => self.extract(batch).await,
            };
            match outcome {
                Ok(done) => tally.add(done),
                Err(error) => batch.iter().for_each(|it| tally.fail(&it.turn.id, phase, &error)),
            }
        }
        Ok(())
    }

    async fn draft(&self, batch: &[Shown<'_>]) -> Result<Tally> {
        let aliases = Aliases::new('t', batch);
        let task = Draft { types: request::types(self.masters), turns: views(&aliases) };
        let answer = self.run.ask(&task).await?;

        let now = Utc::now();
        let (mut tally, mut edits, mut written) = (Tally::default(), Vec::new(), Vec::new());
        for (alias, Shown { turn, .. }) in aliases.iter() {
            let answers::Draft { summary, types } =
                match answers::draft(&answer.turns, &alias, self.masters) {
                    Ok(draft) => draft,
                    Err(error) => {
                        tally.fail(&turn.id, Phase::Draft, &error);
                        continue;
                    }
                };
            tally.acquired += u64::from(turn.note.is_none());
            tally.drafted += 1;
            tally.extracted += u64::from(types.is_empty());
            let (path, blank) = self.feedstock(turn);
            written.push(path.clone());
            edits.push(Edit::update(path, blank, move |old| {
                ensure!(old.drafted_at.is_none(), "it was drawn meanwhile");
                let extracted_at = types.is_empty().then_some(now);
                Ok(Feedstock { summary, types, drafted_at: Some(now), extracted_at, ..old })
            }));
        }
        self.commit(edits, written).await?;
        Ok(tally)
    }

    /// The claims commit together with the mark on their turns, so none is ever drawn twice.
    async fn extract(&self, batch: &[Shown<'_>]) -> Result<Tally> {
        let aliases = Aliases::new('t', batch);
        let task = Extract {
            types: request::types(self.masters),
            subjects: self.masters.subjects.values().map(request::subject).collect(),
            guides: self.guides.clone(),
            turns: views(&aliases),
        };
        let answer = self.run.ask(&task).await?;

        let now = Utc::now();
        let check = |answer: &Extracted| {
            let turn = aliases.resolve(&answer.turn).ok()?.turn;
            let place = self.places.of(turn);
            let record = Record {
                feedstock: &turn.id,
                user: &user_words(turn),
                assistant: turn.answer.as_deref().unwrap_or_default(),
                files: &turn.files,
                top: place.repository.as_ref().map(|it| it.top.as_path()),
            };
            answers::claim(answer, &record, place.subject.as_deref(), self.masters, now)
        };
        let claims = answer.knowledge.iter().filter_map(check);
        let mut edits = claims
            .map(|it| Edit::note(self.vault.claim_path(&it.id), None, Some(it)))
            .collect_vec();
        let tally = Tally {
            extracted: batch.len() as u64,
            claims_created: edits.len() as u64,
            claims_dropped: (answer.knowledge.len() - edits.len()) as u64,
            ..Tally::default()
        };
        let mut written = Vec::new();
        for Shown { turn, .. } in batch {
            let (path, blank) = self.feedstock(turn);
            written.push(path.clone());
            edits.push(Edit::update(path, blank, move |old| {
                ensure!(
                    old.drafted_at.is_some() && old.extracted_at.is_none(),
                    "it changed meanwhile"
                );
                Ok(Feedstock { extracted_at: Some(now), ..old })
            }));
        }
        self.commit(edits, written).await?;
        Ok(tally)
    }

    async fn commit(&self, edits: Vec<Edit>, feedstocks: Vec<PathBuf>) -> Result<()> {
        self.vault.commit(edits).await?;
        self.knowledge.index.refresh_feedstocks(self.vault, feedstocks).await
    }

    /// Where a turn's feedstock is or will be, and what it says before the turn is drafted.
    fn feedstock(&self, turn: &StoredTurn) -> (PathBuf, Feedstock) {
        let found = self.places.of(turn).repository.as_ref().and_then(|it| it.remote.clone());
        let blank = Feedstock {
            id: turn.id.clone(),
            agent: turn.agent,
            session: turn.session.clone(),
            turn_id: turn.turn_id.clone(),
            at: turn.at,
            cwd: turn.cwd.clone(),
            repo: turn.repo.clone().or(found),
            branch: turn.branch.clone(),
            types: Vec::new(),
            summary: String::new(),
            drafted_at: None,
            extracted_at: None,
        };
        (turn.note.as_ref().map_or_else(|| self.vault.feedstock_path(&blank), PathBuf::from), blank)
    }

    /// Cuts turns to size, and adds those just before them that the model would not see otherwise.
    async fn show<'t>(&self, turns: &[&'t StoredTurn]) -> Result<Vec<Shown<'t>>> {
        let in_batch: HashSet<_> = turns.iter().map(|turn| &turn.id).collect();
        let mut shown = Vec::new();
        for &turn in turns {
            let before = turns::before(&self.knowledge.store, turn.key, self.context_turns).await?;
            let unseen = before.iter().rev().take_while(|it| !in_batch.contains(&it.id));
            let rooms = std::iter::once(PROPOSAL_BYTES).chain(std::iter::repeat(EARLIER_BYTES));
            let mut earlier =
                unseen.zip(rooms).map(|(it, room)| exchange(it, EARLIER_BYTES, room)).collect_vec();
            earlier.reverse();
            let Exchange { user, assistant } = exchange(turn, USER_BYTES, ASSISTANT_BYTES);
            let subject = self.places.of(turn).subject.clone();
            shown.push(Shown {
                turn,
                view: tasks::Turn { subject, earlier, user, assistant, ..Default::default() },
            });
        }
        Ok(shown)
    }
}

impl Shown<'_> {
    fn size(&self) -> usize {
        let earlier: usize =
            self.view.earlier.iter().map(|it| it.user.len() + it.assistant.len()).sum();
        earlier + self.view.user.len() + self.view.assistant.len()
    }
}

fn views(aliases: &Aliases<'_, Shown<'_>>) -> Vec<tasks::Turn> {
    aliases.iter().map(|(id, shown)| tasks::Turn { id, ..shown.view.clone() }).collect()
}

fn exchange(turn: &StoredTurn, user_bytes: usize, assistant_bytes: usize) -> Exchange {
    Exchange {
        user: cut_middle(&user_words(turn), user_bytes).into_owned(),
        assistant: cut_middle(turn.answer.as_deref().unwrap_or_default(), assistant_bytes)
            .into_owned(),
    }
}

/// Answers to the agent's questions are where many decisions are made.
fn user_words(turn: &StoredTurn) -> String {
    std::iter::once(&turn.prompt).chain(&turn.inputs).join("\n\n")
}
