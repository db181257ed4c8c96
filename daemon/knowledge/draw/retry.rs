//! Runs both phases, and retries in smaller batches when a call fails or exceeds the budget.

use std::{mem, slice};

use anyhow::Result;
use futures_util::{StreamExt, stream};
use itertools::Itertools;

use super::{
    Failure, Phase, Tally,
    batch::Drawer,
    plan,
    prior_context::PriorContext,
    view::{self, Shown, Window},
};
use crate::{
    knowledge::stage::{self, split::Splitter},
    model::Blame,
    privacy::Lease,
    store::{
        history::turns::{self, StoredTurn},
        knowledge::{attempts, parked},
    },
};

/// How many draws a turn must fail in before it is drawn alone, and before it is parked.
const FAILURES_BEFORE_ALONE: u32 = 2;
const FAILURES_BEFORE_PARKING: u32 = 4;

impl Drawer<'_> {
    /// A failure of the model or the vault is tallied against its turns, and stops no others.
    pub async fn draw_all(&self, ids: &[String]) -> Result<Tally> {
        let failures = attempts::all(&self.stage.knowledge.store).await?;
        let failures_of = |id: &String| failures.get(id).copied().unwrap_or(0);
        let (mut alone, together): (Vec<_>, Vec<_>) =
            ids.iter().cloned().partition(|id| failures_of(id) >= FAILURES_BEFORE_ALONE);
        // A run ends after ten failures in a row, so those that have failed least go first.
        alone.sort_by_key(failures_of);
        // A turn that is drawn alone is shown no earlier one, in case the trouble lies there.
        let planned = plan::batches(&self.stage.knowledge.store, self.places, &together).await?;
        let batches = planned.iter().map(|ids| self.draw(ids, self.config.context_turns));
        let batches = batches.chain(alone.chunks(1).map(|id| self.draw(id, 0))).collect_vec();
        let mut tallies = stream::iter(batches).buffer_unordered(self.config.concurrency.get());
        let mut tally = Tally::default();
        while let Some(done) = tallies.next().await {
            tally.add(done?);
        }
        self.retry_suspects(&mut tally).await?;
        self.park_repeated_failures(&mut tally).await?;
        Ok(tally)
    }

    async fn draw(&self, ids: &[String], context_turns: usize) -> Result<Tally> {
        if self.stage.run.is_over() {
            return Ok(Tally::default());
        }
        let tally = self.run_phases(ids, context_turns).await?;
        self.stage.run.advance(ids.len());
        Ok(tally)
    }

    /// Parks the turns that fail in draw after draw. An outage looks the same, so each gets one more
    /// try once the model has answered for another turn.
    async fn park_repeated_failures(&self, tally: &mut Tally) -> Result<()> {
        let store = &self.stage.knowledge.store;
        let has_answered = tally.drafted + tally.extracted > 0;
        if has_answered {
            parked::unpark_after_exactly(store, FAILURES_BEFORE_PARKING).await?;
        }
        for failure in tally.failures.iter().filter(|failure| failure.may_be_the_turn) {
            let Failure { feedstock, phase, reason, .. } = failure;
            if attempts::add(store, feedstock).await? >= FAILURES_BEFORE_PARKING {
                parked::park(store, feedstock, phase.stage().name(), reason).await?;
                tally.parked += 1;
            }
        }
        Ok(())
    }

    /// Gives each suspect two more tries, and parks it if it fails both as it did before.
    ///
    /// No other call is under way by now, so a fault that comes and goes is unlikely to hit both.
    /// The second try shows no earlier turn, in case the trouble lies in one of those.
    async fn retry_suspects(&self, tally: &mut Tally) -> Result<()> {
        for suspect in mem::take(&mut tally.suspects) {
            let Failure { feedstock, phase, reason, .. } = &suspect;
            let mut is_confirmed = true;
            for context_turns in [self.config.context_turns, 0] {
                let mut retry = self.run_phases(slice::from_ref(feedstock), context_turns).await?;
                is_confirmed = retry.failures.iter().any(|it| it.phase == *phase);
                if is_confirmed {
                    retry.failures.clear();
                }
                tally.add(retry);
                if !is_confirmed {
                    break;
                }
            }
            if is_confirmed {
                let is_parked = !self.stage.run.is_over();
                if is_parked {
                    let store = &self.stage.knowledge.store;
                    parked::park(store, feedstock, phase.stage().name(), reason).await?;
                    tally.parked += 1;
                }
                tally.failures.push(Failure { may_be_the_turn: !is_parked, ..suspect });
            }
        }
        Ok(())
    }

    async fn run_phases(&self, ids: &[String], context_turns: usize) -> Result<Tally> {
        let turns = turns::by_ids(&self.stage.knowledge.store, ids).await?;
        let fresh = turns.iter().filter(|turn| turn.drafted_at.is_none()).collect_vec();
        let mut tally = self.run_phase(Phase::Draft, &fresh, context_turns).await?;

        // The index now has the drafts, so a turn drafted by an earlier run is no special case.
        let turns = turns::by_ids(&self.stage.knowledge.store, ids).await?;
        let drafted = turns
            .iter()
            .filter(|turn| turn.drafted_at.is_some() && !tally.greetings.contains(&turn.id));
        let drafted = drafted.collect_vec();
        tally.add(self.run_phase(Phase::Extract, &drafted, context_turns).await?);
        Ok(tally)
    }

    /// Turns that the model could not make sense of are shown once more, with more of their past.
    async fn run_phase(
        &self,
        phase: Phase,
        turns: &[&StoredTurn],
        context_turns: usize,
    ) -> Result<Tally> {
        let most = self.config.max_context_turns;
        let mut tally = self.ask_all(phase, turns, Window::Near(context_turns)).await?;
        let unresolved = mem::take(&mut tally.unresolved);
        let again = turns.iter().copied().filter(|turn| unresolved.contains(&turn.id));
        tally.add(self.ask_all(phase, &again.collect_vec(), Window::Wide(most)).await?);
        Ok(tally)
    }

    /// Calls that `forget` cuts short are made again, without what was forgotten.
    async fn ask_all(&self, phase: Phase, turns: &[&StoredTurn], window: Window) -> Result<Tally> {
        let may_widen =
            matches!(window, Window::Near(count) if count < self.config.max_context_turns);
        let (mut tally, mut left) = (Tally::default(), turns.to_vec());
        while !left.is_empty() {
            let lock = self.stage.knowledge.leases.lock().await;
            let ids = left.iter().map(|turn| turn.id.clone()).collect();
            let gone = self.blocked_since_read(ids).await?;
            left.retain(|turn| !gone.contains(&turn.id));
            let knowledge = self.stage.knowledge;
            let shown = view::show(knowledge, &left, phase, window).await?;
            let mut prior_context = match phase {
                Phase::Draft => PriorContext::default(),
                Phase::Extract => {
                    PriorContext::gather(knowledge, self.places, &shown, &self.selected).await?
                }
            };
            if matches!(window, Window::Near(0)) {
                prior_context = prior_context.without_requests();
            }
            let quoted = prior_context.requests.iter().map(|request| &request.session);
            let lease =
                lock.lease(left.iter().map(|it| &it.session).chain(quoted).cloned().collect());
            for batch in plan::calls(&shown, phase) {
                tally.add(self.ask_in_parts(phase, batch, &prior_context, may_widen, &lease).await);
            }
            let interrupted = mem::take(&mut tally.interrupted);
            left.retain(|turn| interrupted.contains(&turn.id));
        }
        Ok(tally)
    }

    async fn ask_in_parts(
        &self,
        phase: Phase,
        batch: &[Shown<'_>],
        prior_context: &PriorContext,
        may_widen: bool,
        lease: &Lease,
    ) -> Tally {
        let (mut tally, mut splitter) = (Tally::default(), Splitter::new(batch.len()));
        let (mut failed_alone, mut last_error) = (Vec::new(), None);
        while let Some(part) = splitter.next() {
            let turns = &batch[part.clone()];
            let outcome = match phase {
                Phase::Draft => self.draft(turns, may_widen, lease).await,
                Phase::Extract if last_error.is_none() => {
                    self.extract(turns, prior_context, may_widen, lease).await
                }
                Phase::Extract => {
                    self.extract(turns, &prior_context.without_requests(), may_widen, lease).await
                }
            };
            let error = match outcome {
                Ok(done) => {
                    tally.add(done);
                    splitter.answered();
                    continue;
                }
                Err(error) => error,
            };
            let failures = turns.iter().map(|it| Failure::new(&it.turn.id, phase, &error));
            match stage::blame(&error) {
                Some(Blame::Budget) if turns.len() > 1 => splitter.halve(part),
                _ if self.stage.run.postpones(&error) => {
                    last_error = None;
                    break;
                }
                Some(Blame::Request) => {
                    failed_alone.extend(failures.exactly_one().ok());
                    splitter.failed(part);
                    last_error = Some(error);
                }
                _ => {
                    tally.failures.extend(failures);
                    last_error = Some(error);
                    break;
                }
            }
        }
        if splitter.has_recovered() {
            tally.suspects.extend(failed_alone);
        } else {
            tally.failures.extend(failed_alone);
        }
        if let Some(error) = last_error {
            let rest = splitter.rest().map(|at| Failure::new(&batch[at].turn.id, phase, &error));
            tally.failures.extend(rest);
        }
        tally
    }
}
