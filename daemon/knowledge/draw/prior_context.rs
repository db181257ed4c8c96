//! What extraction is told beside the turns: the repository's guidance, so that it repeats none of
//! it, and what the person asked for before, so that it notices a correction that keeps coming.

use std::{collections::HashSet, iter, ops::RangeInclusive, path::PathBuf};

use anyhow::Result;
use itertools::Itertools;
use stillroom::text::{cut_end, one_line};

use super::{
    subjects::{TurnSubject, TurnSubjects},
    view::{self, Shown},
};
use crate::{
    fs::git::{self, Repository, canonical_remote},
    knowledge::{
        Knowledge,
        claims::{export, guidance},
    },
    model::tasks::GuidanceFile,
    privacy::Blocklist,
    redact::redact,
    search::relevance,
    store::history::turns::{self, StoredTurn},
};

// Both grow with the batch, so that a short session stays cheap. Earlier requests may also use some
// of the room that the guidance leaves.
const GUIDANCE_BYTES: Room = Room { least: 8_000, per_turn: 250, most: 20_000 };
const EARLIER_REQUESTS_ROOM: Room = Room { least: 600, per_turn: 80, most: 3_000 };

const MAX_SPARE_BYTES: usize = 5_000;

/// Less of a file than this tells nothing.
const SMALLEST_EXCERPT_BYTES: usize = 500;

/// How many of a repository's latest turns are searched for requests.
const TURNS_SEARCHED: u32 = 400;
/// A shorter message is a "yes" or a "go on", and a longer one describes a task.
const REQUEST_LENGTHS: RangeInclusive<usize> = 16..=300;

struct Room {
    least: usize,
    per_turn: usize,
    most: usize,
}

#[derive(Default)]
pub struct PriorContext {
    pub guidance: Vec<GuidanceFile>,
    /// Oldest first.
    pub requests: Vec<Request>,
}

/// Something that the person typed in an earlier session.
pub struct Request {
    pub session: String,
    pub text: String,
}

impl PriorContext {
    pub async fn gather(
        knowledge: &Knowledge,
        places: &TurnSubjects,
        batch: &[Shown<'_>],
        selected: &HashSet<&String>,
    ) -> Result<Self> {
        let Some(Shown { turn: first, .. }) = batch.first() else { return Ok(Self::default()) };
        let guidance = guidance(knowledge, places.of(first), batch).await?;
        let spare = GUIDANCE_BYTES.for_batch(batch).saturating_sub(view::json_size(&guidance));
        let room = EARLIER_REQUESTS_ROOM.for_batch(batch) + MAX_SPARE_BYTES.min(spare / 3);
        let requests = requests(knowledge, first, batch, selected, room).await?;
        Ok(Self { guidance, requests })
    }

    /// For a call that follows a failure, since one of the requests may have been the trouble.
    pub fn without_requests(&self) -> Self {
        Self { guidance: self.guidance.clone(), requests: Vec::new() }
    }

    pub fn size(&self) -> usize {
        view::json_size(&self.guidance)
            + self.requests.iter().map(|it| it.text.len()).sum::<usize>()
    }
}

impl Room {
    fn for_batch(&self, batch: &[Shown<'_>]) -> usize {
        self.most.min(self.least + self.per_turn * batch.len())
    }
}

async fn guidance(
    knowledge: &Knowledge,
    place: &TurnSubject,
    batch: &[Shown<'_>],
) -> Result<Vec<GuidanceFile>> {
    let Some(repository) = place.repository.clone() else { return Ok(Vec::new()) };
    let read = move |_: &_| Ok(checkout(&repository).map(|top| (guidance::all(&top), top)));
    let Some((files, top)) = knowledge.vault().blocking(read).await? else { return Ok(Vec::new()) };
    let (mut shown, mut left) = (Vec::new(), GUIDANCE_BYTES.for_batch(batch));
    for (file, text) in files {
        let folder = file.parent().unwrap_or(&top);
        if left < SMALLEST_EXCERPT_BYTES
            || Blocklist::excludes(&knowledge.store, &knowledge.config.current().privacy, folder)
                .await?
        {
            continue;
        }
        let text = abridge(&redact(&export::without_block(&text)), left);
        left = left.saturating_sub(text.len());
        let file = file.strip_prefix(&top).unwrap_or(&file).display().to_string();
        shown.push(GuidanceFile { file, text });
    }
    Ok(shown)
}

/// A folder that still holds the repository. Another may have been cloned in its place. This blocks.
fn checkout(Repository { top, root, remote }: &Repository) -> Option<PathBuf> {
    let address = |remote: &Option<String>| remote.as_deref().and_then(canonical_remote);
    let mut found = [top, root].into_iter().filter_map(|folder| git::discover(folder));
    found.find(|it| it.root == *root && address(&it.remote) == address(remote)).map(|it| it.top)
}

/// Cuts the longest sections until the text fits. Rules are short, and may stand anywhere.
fn abridge(text: &str, room: usize) -> String {
    let text = view::without_long_code(text);
    let lines = text.lines().map(one_line).filter(|line| line.contains(char::is_alphanumeric));
    let lines = lines.collect_vec();
    let sections =
        lines.chunk_by(|_, next| !next.starts_with('#')).map(|it| it.join("\n")).collect_vec();
    let size =
        |most: usize| sections.iter().map(|it| it.len().min(most) + "…\n".len()).sum::<usize>();
    let shrinking = iter::successors(Some(room), |most| (*most > 0).then(|| most * 9 / 10));
    let most = shrinking.take_while_inclusive(|&most| size(most) > room).last().unwrap_or(0);
    cut_end(&sections.iter().map(|section| cut_end(section, most)).join("\n"), room).into_owned()
}

/// The short messages of earlier sessions that are most like those of the batch. Only turns that
/// were drawn, or are `selected` now, count: the person has sent no others to a model.
async fn requests(
    knowledge: &Knowledge,
    first: &StoredTurn,
    batch: &[Shown<'_>],
    selected: &HashSet<&String>,
    room: usize,
) -> Result<Vec<Request>> {
    let (store, config) = (&knowledge.store, knowledge.config.current());
    let blocklist = Blocklist::load(store, &config.privacy).await?;
    let mut turns = turns::earlier_in_repository(store, first, TURNS_SEARCHED).await?;
    turns.retain(|turn| {
        (turn.drafted_at.is_some() || selected.contains(&turn.id))
            && batch.iter().all(|shown| shown.turn.session != turn.session)
            && !blocklist.blocks(&turn.into())
    });
    let typed = batch
        .iter()
        .flat_map(|shown| view::messages(shown.turn))
        .map(|it| first_line_if_long(it))
        .collect_vec();
    Ok(choose(&turns, &typed, room))
}

/// A short message, or the first line of a long one, in which the rest is mostly pasted.
fn first_line_if_long(message: &str) -> &str {
    let is_short = message.len() <= *REQUEST_LENGTHS.end();
    if is_short { message } else { message.lines().next().unwrap_or_default() }
}

/// `turns` are newest first, which settles ties.
fn choose(turns: &[StoredTurn], typed: &[&str], room: usize) -> Vec<Request> {
    let all = turns.iter().flat_map(|turn| {
        view::messages(turn).map(|text| Request {
            session: turn.session.clone(),
            text: one_line(first_line_if_long(text)),
        })
    });
    let short = all.filter(|it| REQUEST_LENGTHS.contains(&it.text.len()));
    let short = short.unique_by(|it| it.text.to_lowercase()).collect_vec();
    let likeness = relevance::likeness(short.iter().map(|it| it.text.as_str()), typed);
    let ranked = short.into_iter().enumerate();
    let ranked = ranked.sorted_by(|(a, _), (b, _)| likeness[*b].total_cmp(&likeness[*a]));
    let fitting = ranked.scan(room, |left, (age, request)| {
        *left = left.checked_sub(request.text.len())?;
        Some((age, request))
    });
    fitting.sorted_by_key(|(age, _)| *age).rev().map(|(_, request)| request).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_at_the_end_outlasts_a_long_description() {
        let text =
            format!("# Layout\n\n{}\n---\n# Rules\n\nNever   push.", "A folder. ".repeat(500));
        let abridged = abridge(&text, 200);
        assert!(abridged.len() <= 200 && abridged.starts_with("# Layout\nA folder."));
        assert!(abridged.ends_with("…\n# Rules\nNever push."), "{abridged}");
    }
}
