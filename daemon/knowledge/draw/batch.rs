//! One call about some turns, and what is kept of its answer.

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Result, ensure};
use chrono::Utc;
use indexmap::IndexSet;
use itertools::Itertools;
use stillroom::time::Time;

use super::{
    Failure, Phase, TURNS_PER_QUERY, Tally,
    answers::{self, Record},
    prior_context::PriorContext,
    subjects::TurnSubjects,
    view::{self, Shown},
};
use crate::{
    config,
    knowledge::{
        stage::{
            StageContext,
            request::{self, Aliases},
        },
        vault::Edit,
    },
    logs::Kind,
    model::tasks::{self, Draft, Extract, Extracted},
    privacy::{Blocklist, Lease},
    store::history::{
        events,
        turns::{self, Feedstock, StoredTurn},
    },
};

/// The longest prompt that can count as a bare greeting.
const GREETING_BYTES: usize = 8;

pub struct Drawer<'a> {
    pub stage: StageContext<'a>,
    pub places: &'a TurnSubjects,
    pub config: &'a config::Draw,
    /// The ids of all turns of the run.
    pub selected: HashSet<&'a String>,
}

impl Drawer<'_> {
    pub async fn draft(
        &self,
        batch: &[Shown<'_>],
        may_widen: bool,
        lease: &Lease,
    ) -> Result<Tally> {
        let StageContext { run, masters, .. } = &self.stage;
        let aliases = Aliases::new('t', batch);
        let task = Draft { types: request::types_in_brief(masters), turns: self.views(&aliases) };
        let Some(answer) = lease.run(run.ask(&task)).await.transpose()? else {
            return Ok(Tally { interrupted: turn_ids(batch), ..Tally::default() });
        };
        let gone = self.blocked_since_read(turn_ids(batch)).await?;

        let now = Utc::now();
        let (mut tally, mut edits, mut written) = (Tally::default(), Vec::new(), Vec::new());
        tally.unresolved = unresolved(&aliases, answer.unresolved.as_ref().filter(|_| may_widen));
        tally.unresolved.retain(|id| !gone.contains(id));
        for (alias, Shown { turn, .. }) in aliases.iter() {
            if tally.unresolved.contains(&turn.id) || gone.contains(&turn.id) {
                continue;
            }
            let answers::Draft { summary, types } =
                match answers::draft(&answer.turns, &alias, masters) {
                    Ok(draft) => draft,
                    Err(error) => {
                        let failure = Failure::new(&turn.id, Phase::Draft, &error);
                        tally.failures.push(Failure { may_be_the_turn: true, ..failure });
                        continue;
                    }
                };
            tally.acquired += u64::from(turn.note.is_none());
            tally.drafted += 1;
            let is_done = types.is_empty() && batch.len() == 1 && self.is_greeting(turn).await?;
            if is_done {
                tally.extracted += 1;
                tally.greetings.push(turn.id.clone());
            }

            let (path, blank) = self.feedstock(turn);
            written.push(path.clone());
            edits.push(Edit::update(path, blank, move |old| {
                ensure!(old.drafted_at.is_none(), "it was drawn meanwhile");

                let extracted_at = is_done.then_some(now);
                Ok(Feedstock { summary, types, drafted_at: Some(now), extracted_at, ..old })
            }));
        }
        if tally.drafted > 0 {
            // The model did its job for other turns, so the trouble may lie in these.
            tally.suspects.append(&mut tally.failures);
        }
        self.commit(edits, written).await?;
        Ok(tally)
    }

    /// The claims commit together with the mark on their turns, so none is ever drawn twice.
    pub async fn extract(
        &self,
        batch: &[Shown<'_>],
        prior_context: &PriorContext,
        may_widen: bool,
        lease: &Lease,
    ) -> Result<Tally> {
        let StageContext { vault, run, masters, guides, .. } = &self.stage;
        let aliases = Aliases::new('t', batch);
        let task = Extract {
            types: request::types(masters),
            subjects: masters.subjects.values().map(request::subject).collect(),
            guides: guides.clone(),
            guidance: prior_context.guidance.clone(),
            asked_before: prior_context.requests.iter().map(|it| it.text.clone()).collect(),
            turns: self.views(&aliases),
        };
        let Some(mut answer) = lease.run(run.ask(&task)).await.transpose()? else {
            return Ok(Tally { interrupted: turn_ids(batch), ..Tally::default() });
        };
        let gone = self.blocked_since_read(turn_ids(batch)).await?;

        let now = Utc::now();
        let mut unresolved = unresolved(&aliases, answer.unresolved.as_ref().filter(|_| may_widen));
        unresolved.retain(|id| !gone.contains(id));
        let is_settled =
            |shown: &&Shown| !unresolved.contains(&shown.turn.id) && !gone.contains(&shown.turn.id);
        let batch = batch.iter().filter(is_settled).collect_vec();
        answer
            .knowledge
            .retain(|it| aliases.resolve(&it.turn).ok().is_none_or(|it| is_settled(&it)));
        let check = |answer: &Extracted| {
            let Shown { turn, view, .. } = aliases.resolve(&answer.turn).ok()?;
            let place = self.places.of(turn);
            let record = Record {
                feedstock: &turn.id,
                user: &view::messages(turn).join("\n\n"),
                is_headless: turn.headless,
                assistant: turn.answer.as_deref().unwrap_or_default(),
                shown: Some(view),
                files: &turn.files,
                top: place.repository.as_ref().map(|it| it.top.as_path()),
            };
            answers::claim(answer, &record, place.subject.as_deref(), masters, now)
        };
        let claims = answer.knowledge.iter().filter_map(check).collect_vec();
        let tally = Tally {
            extracted: batch.len() as u64,
            claims_created: claims.len() as u64,
            claims_dropped: (answer.knowledge.len() - claims.len()) as u64,
            unresolved,
            ..Tally::default()
        };
        let (mut edits, mut written) = (Vec::new(), Vec::new());
        for Shown { turn, .. } in batch {
            let own = claims.iter().filter(|claim| claim.feedstocks.contains(&turn.id));
            let found = own.map(|claim| claim.kind.clone()).collect_vec();
            let (path, blank) = self.feedstock(turn);
            written.push(path.clone());
            edits.push(Edit::update(path, blank, move |old| {
                ensure!(
                    old.drafted_at.is_some() && old.extracted_at.is_none(),
                    "it changed meanwhile"
                );
                let types = old.types.iter().cloned().chain(found).unique().collect();
                Ok(Feedstock { types, extracted_at: Some(now), ..old })
            }));
        }
        edits.extend(
            claims.into_iter().map(|it| Edit::note(vault.claim_path(&it.id), None, Some(it))),
        );
        self.commit(edits, written).await?;
        Ok(tally)
    }

    /// Takes the mark off the turns that were extracted before a time. Any later draw then finds
    /// them, so it does not matter if this one stops early.
    pub async fn reopen(&self, ids: &[String], before: Time) -> Result<()> {
        for ids in ids.chunks(TURNS_PER_QUERY) {
            let (mut edits, mut written) = (Vec::new(), Vec::new());
            let turns = turns::by_ids(&self.stage.knowledge.store, ids).await?;
            for turn in turns.iter().filter(|turn| turn.note.is_some()) {
                let (path, blank) = self.feedstock(turn);
                written.push(path.clone());
                edits.push(Edit::update(path, blank, move |old| {
                    Ok(Feedstock {
                        extracted_at: old.extracted_at.filter(|at| *at >= before),
                        ..old
                    })
                }));
            }
            self.commit(edits, written).await?;
        }
        Ok(())
    }

    /// Whether a turn is a word and its reply, with no work between them. If the draft finds nothing
    /// in such a turn, a call to extract from it alone would be wasted.
    async fn is_greeting(&self, turn: &StoredTurn) -> Result<bool> {
        if turn.prompt.len() > GREETING_BYTES {
            return Ok(false);
        }
        let events = events::of_turns(&self.stage.knowledge.store, &[turn.key]).await?;
        let is_talk = |kind| {
            matches!(
                kind,
                Kind::Prompt | Kind::Reply | Kind::Stop | Kind::ModelInput | Kind::ModelOutput
            )
        };
        Ok(events.values().flatten().all(|event| is_talk(event.kind)))
    }

    /// The turns that were forgotten or excluded since they were read. Nothing about them is kept.
    pub async fn blocked_since_read(&self, mut ids: Vec<String>) -> Result<Vec<String>> {
        let store = &self.stage.knowledge.store;
        // A rule is recorded before the index is cleared, and the clearing may fail.
        let config = self.stage.knowledge.config.current();
        let blocklist = Blocklist::load(store, &config.privacy).await?;
        let mut current = turns::by_ids(store, &ids).await?;
        current.retain(|turn| !blocklist.blocks(&turn.into()));
        ids.retain(|id| !current.iter().any(|turn| turn.id == *id && turn.role.is_some()));
        Ok(ids)
    }

    async fn commit(&self, edits: Vec<Edit>, feedstocks: Vec<PathBuf>) -> Result<()> {
        self.stage.vault.commit(edits).await?;
        self.stage.knowledge.index.refresh_feedstocks(self.stage.vault, feedstocks).await
    }

    /// Where a turn's feedstock is or will be, and what it says before the turn is drafted.
    fn feedstock(&self, turn: &StoredTurn) -> (PathBuf, Feedstock) {
        let found = self.places.of(turn).repository.as_ref().and_then(|it| it.remote.clone());
        let blank = Feedstock { repo: turn.repo.clone().or(found), ..Feedstock::bare(turn) };
        (self.stage.vault.feedstock_path_of(turn), blank)
    }

    fn views(&self, aliases: &Aliases<'_, Shown<'_>>) -> Vec<tasks::Turn> {
        let sessions: IndexSet<_> = aliases.iter().map(|(_, shown)| &shown.turn.session).collect();
        let view = |(index, (id, shown)): (usize, (String, &Shown))| tasks::Turn {
            id,
            session: sessions.get_index_of(&shown.turn.session).map_or(0, |index| index + 1),
            subject: self.places.of(shown.turn).subject.clone(),
            earlier: if index == 0 { &shown.earlier_if_first } else { &shown.view.earlier }.clone(),
            ..shown.view.clone()
        };
        aliases.iter().enumerate().map(view).collect()
    }
}

fn turn_ids(batch: &[Shown<'_>]) -> Vec<String> {
    batch.iter().map(|shown| shown.turn.id.clone()).collect()
}

/// The turns that the model asked to see more of. Nothing that it said of them is kept yet.
fn unresolved(aliases: &Aliases<'_, Shown<'_>>, named: Option<&Vec<String>>) -> Vec<String> {
    let shown = named.into_iter().flatten().filter_map(|alias| aliases.resolve(alias).ok());
    shown.map(|it| it.turn.id.clone()).collect()
}
