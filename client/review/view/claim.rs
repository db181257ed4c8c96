//! A claim's details: what it says and why, what it would replace, and where it was said.

use itertools::Itertools;
use ratatui::text::Span;
use stillroom::{
    agents,
    text::one_line,
    v1::{
        Agent, Claim, Dossier, QueuedClaim,
        dossier::{Source, Speech},
    },
};

use super::{
    diff,
    panes::Section,
    style::{ACCENT, ADDED, ALERT, MARKED, PLAIN, QUIET, REMOVED, STRONG},
    text::Prose,
};
use crate::output::words;

pub fn heading(claim: &QueuedClaim, has_changed: bool, width: usize) -> Section {
    let age = words::ago(claim.created);
    let subject = claim.subject.as_deref().unwrap_or("no subject");
    let facts = [&claim.r#type, subject, &age, words::short_id(&claim.id)].join(" · ");
    let warning = if has_changed { "Just changed · " } else { "" };
    let facts = Prose::new(warning, ALERT).then(&facts, QUIET);
    [Prose::new(&claim.statement, STRONG).wrapped(width), facts.wrapped(width)].concat()
}

pub fn sections(dossier: &Dossier, width: usize) -> Vec<Section> {
    let Some(claim) = &dossier.claim else { return Vec::new() };
    let field = |label, style, text: &str| match text {
        "" => Section::new(),
        _ => Prose::new(text, PLAIN).labelled(label, style, width),
    };
    let stale = claim.stale_files.iter().map(|it| format!("the repository has no {}", it.path));
    let mut sections = vec![field("Stale?", ALERT, &stale.format("\n").to_string())];
    sections.extend(dossier.replaced.iter().map(|old| replacement(old, claim, width)));
    sections.push(field("Prevents", QUIET, &dossier.prevents));
    sections.push(field("Reason", QUIET, &dossier.rationale));
    sections.push(field("When", QUIET, &dossier.when.join(", ")));
    sections.push(field("Files", QUIET, &dossier.files.join(", ")));
    sections.extend(dossier.sources.iter().map(|it| source(it, width)));
    sections
}

pub fn speaker(agent: Agent, by_user: bool) -> &'static str {
    let label = agents::Agent::from_wire(agent).map_or("Agent", |agent| agent.traits().label);
    // The first word of a label is enough, and fits the margin.
    if by_user { "You" } else { label.split(' ').next().unwrap_or(label) }
}

fn replacement(old: &Claim, new: &Claim, width: usize) -> Section {
    let [removal, addition] = diff::words(&one_line(&old.statement), &one_line(&new.statement));
    let side = |prose: Prose, label: &str, sign: &'static str, style| {
        let label = Span::styled(format!("{label:8}"), QUIET);
        let mut lines = prose.hanging(Span::raw(format!("{label}  {sign} ")), width);
        lines[0].spans.splice(..1, [label, Span::styled(format!("  {sign} "), style)]);
        lines
    };
    let label = if new.approved { "Replaced" } else { "Replaces" };
    [side(removal, label, "−", REMOVED.not_crossed_out()), side(addition, "", "+", ADDED)].concat()
}

fn source(source: &Source, width: usize) -> Section {
    let speech = |Speech { by_user, before, quote, after }: &Speech| {
        let style = if quote.is_empty() && !by_user { QUIET } else { PLAIN };
        let prose = Prose::new(before, style).then(quote, MARKED).then(after, style);
        prose.labelled(speaker(source.agent(), *by_user), ACCENT, width)
    };
    let mut lines = source.speeches.iter().flat_map(speech).collect_vec();
    if source.log_gone && !lines.is_empty() {
        lines.extend(
            Prose::new("The rest of this dialogue is gone.", QUIET).labelled("", QUIET, width),
        );
    }
    lines
}
