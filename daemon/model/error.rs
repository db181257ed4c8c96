//! Why a call gave no answer. Each message names the cause and the fix, and never holds a key.

use std::{io, path::PathBuf, sync::LazyLock, time::Duration};

use chrono::{Datelike, Local, Month, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Utc};
use regex::Regex;
use stillroom::{
    text::{cut_end, one_line},
    time::{self, Time},
};

use crate::redact::redact;

/// How long a usage limit is taken to last if the provider does not say.
const USUAL_PAUSE: TimeDelta = TimeDelta::hours(1);

#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("the model server's address is not an http or https URL. Correct {0}.")]
    BadUrl(&'static str),
    #[error(
        "this backend has no default model, and the `{0}` stage names none. \
         Name one for each stage under `[llm]` in the config."
    )]
    NoModelNamed(&'static str),
    #[error("cannot reach the model: {reason}. Check {setting}, the network and the server.")]
    Unreachable { reason: String, setting: &'static str },
    #[error("the provider refused the key or the login: {reason}. {advice}.")]
    Unauthorized { reason: String, advice: &'static str },
    #[error("{0}")]
    BadKeysFile(String),
    #[error(
        "no model is called, since it is not clear where you want your dialogue sent: {0}. \
         Run `stillroom init` in a terminal of your own, outside any project, to record that."
    )]
    DoubtfulDestination(String),
    #[error(
        "there is no key for OpenAI's API. Set STILLROOM_API_KEY, for automatic work in keys.env \
         beside the config, or name another API in STILLROOM_API_URL."
    )]
    NoKey,
    #[error(
        "there is no `{command}` program on PATH. Install {product}, \
         or choose another `llm.backend` in the config."
    )]
    NotInstalled { command: &'static str, product: &'static str },
    #[error("cannot run `{0}`: {1}. Check that `{0} --version` works.")]
    CannotRun(&'static str, io::Error),
    #[error("`{0}` failed: {1}. Check that it is up to date and works on its own.")]
    Crashed(&'static str, String),
    #[error("{product} {found} is too old: {reason}. Update it to {needed} or later.")]
    TooOld { product: &'static str, found: String, needed: &'static str, reason: String },
    #[error("cannot read Codex's provider from {path}: {1}. Mend that file.", path = .0.display())]
    BadCodexConfig(PathBuf, String),
    #[error(
        "the provider knows no such model or address: {0}. \
         Check the models under `[llm]` in the config, and the API's URL."
    )]
    NotFound(String),
    #[error(
        "the provider's usage limit is reached: {reason}. Model work is paused until {}, \
         or until you run `stillroom resume`.",
        until.with_timezone(&Local).format("%Y-%m-%d %H:%M")
    )]
    UsageLimit { reason: String, until: Time },
    #[error(
        "today's budget of {0} tokens has no room for the next call, so the rest waits. \
         Run this again tomorrow, or raise `llm.daily_tokens`."
    )]
    OverBudget(u64),
    #[error("cannot keep count of the tokens spent: {0}. Check that the state folder has room.")]
    Uncounted(String),
    #[error("the provider is overloaded or limits the rate of calls: {0}. Try again later.")]
    Busy(String),
    #[error("the model call failed: {0}.")]
    Failed(String),
    #[error(
        "the model did not answer within {}. Raise `llm.timeout` if it needs longer.",
        humantime::format_duration(*.0)
    )]
    TimedOut(Duration),
    #[error("the model declined to answer: {0}.")]
    Declined(String),
    #[error(
        "the same question has been asked in vain several times, so automatic work leaves it for a \
         week. Run the command yourself, or `stillroom resume`."
    )]
    GivenUp,
    #[error("the model's answer was cut off. Raise the server's output or context limit.")]
    CutOff,
    #[error(
        "the model's answer is not the JSON asked for: {0}. If this recurs, try another model."
    )]
    Malformed(String),
    #[error("nothing gives access to a model. Set ANTHROPIC_API_KEY, or `llm.backend`.")]
    NoAccess,
    #[error("this backend has no default model. Give --model, or set `almanac.model`.")]
    NoAgentModel,
    #[error("the agent was not done after {0} turns. If this recurs, try another model.")]
    OutOfTurns(u32),
    #[error(
        "the agent was not done after {}. Raise `almanac.timeout` if it needs longer.",
        humantime::format_duration(*.0)
    )]
    OutOfTime(Duration),
    #[error("the agent needs most of the daily budget of {0} tokens. Raise `llm.daily_tokens`.")]
    TooCostly(u64),
    #[error("cannot keep a record of the model's work: {0}. Check that the disk has room.")]
    Unrecorded(io::Error),
}

/// What is at fault for a call that gave no answer, which decides what a job does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blame {
    /// Possibly what was asked. Another question may fare better.
    Request,
    /// Any further call would fail the same way.
    Backend,
    /// The call was not made. A smaller one may fit.
    Budget,
    /// No call is made until the limit lifts.
    UsageLimit,
}

impl ModelError {
    pub fn blame(&self) -> Blame {
        match self {
            Self::Failed(_) | Self::Crashed(..) | Self::GivenUp => Blame::Request,
            _ if self.reached_the_model() => Blame::Request,
            Self::OverBudget(_) => Blame::Budget,
            Self::UsageLimit { .. } => Blame::UsageLimit,
            _ => Blame::Backend,
        }
    }

    /// Whether the call is likely to be billed, although it failed.
    pub(super) fn reached_the_model(&self) -> bool {
        matches!(self, Self::TimedOut(_) | Self::CutOff | Self::Declined(_) | Self::Malformed(_))
    }
}

impl From<io::Error> for ModelError {
    fn from(error: io::Error) -> Self {
        Self::Unrecorded(error)
    }
}

impl From<sqlx::Error> for ModelError {
    fn from(error: sqlx::Error) -> Self {
        Self::Uncounted(quoted(&error.to_string()))
    }
}

/// Makes another program's words fit to stand inside one of our sentences.
pub fn quoted(text: &str) -> String {
    const BYTES: usize = 300;
    cut_end(one_line(&redact(text)).trim_end_matches('.'), BYTES).into_owned()
}

/// What a provider said in place of an answer, through its API or a CLI.
pub struct Refusal<'a> {
    pub status: Option<u16>,
    pub message: &'a str,
    /// Whatever else names the cause, such as the error's code. It is not shown.
    pub codes: &'a str,
}

/// Providers agree on neither statuses nor codes, so the cause is mostly told by its words.
type Wording = LazyLock<Regex>;

macro_rules! wording {
    ($pattern:literal) => {
        LazyLock::new(|| Regex::new(concat!("(?ix)", $pattern)).expect("the pattern is valid"))
    };
}

static PER_DAY: Wording =
    wording!(r"per[\ _-]?(day|week|month) | (daily|weekly|monthly)\b.{0,20}(limit|quota)");
static PASSING: Wording = wording!(
    r"per[\ _-]?(min|sec) | your\ (rate|concurren) | not\ your\ usage | in[\ _-]flight | retry\ in\ \d"
);
static SPENT: Wording = wording!(
    r"(usage|spend|spending|credit|key|hard)[\ _](limit|cap) | out\ of\ (extra\ )?(usage|credit|quota)
    | (credit|account)\ balance | usage\ (credits|allocation) | limit.{0,30}\bresets\b
    | (insufficient|not\ enough|no\ more)[\ _](quota|credit|balance|funds)
    | (quota|budget|credits?)\ (is\ |are\ |has\ been\ |have\ been\ )?(exceeded|exhausted|depleted)
    | (exceeded|exhausted|hit|reached|used\ all)\ .{0,40}(quota|budget|credits)
    | (hit|reached)\ your\ .{0,40}(limit|cap) | billing_(error|not_active) | payment\ required"
);
static FLAGGED: Wording = wording!(r"moderat | flagged | guardrail | content[\ _](policy|filter)");
static NO_LOGIN: Wording = wording!(
    r"not\ logged\ in | sign\ in\ again | api[\ _]key[\ _](not\ valid|invalid|expired) | valid\ api\ key
    | (load|resolve)\ .{0,20}credentials | missing\ environment\ variable"
);
static NO_ACCESS: Wording =
    wording!(r"key | token | auth | permission | credential | access | login | region | country");
static NO_MODEL: Wording = wording!(
    r"model\ (is\ not\ supported|not\ exist|identifier) | not\ a\ valid\ model | (invalid|unknown)\ model
    | model_not_found"
);
static BUSY: Wording = wording!(r"at\ capacity | high\ demand | overloaded");
static NO_CONNECTION: Wording =
    wording!(r"connection\ (failed|error|refused) | (to|n't|not)\ connect");

impl Refusal<'_> {
    /// `login_advice` says what to do if the key or the login is at fault.
    pub fn into_error(self, login_advice: &'static str) -> ModelError {
        let Self { status, message, codes } = self;
        let says = |wording: &Wording| wording.is_match(message) || wording.is_match(codes);
        let is_spent = match status {
            Some(429) if says(&PER_DAY) => true,
            Some(402) => !says(&PASSING),
            _ => says(&SPENT) && !says(&PASSING),
        };
        let reason = quoted(message);
        match status {
            _ if says(&FLAGGED) => ModelError::Failed(reason),
            _ if is_spent => {
                let until = reset_time(message).unwrap_or_else(|| Utc::now() + USUAL_PAUSE);
                ModelError::UsageLimit { reason, until }
            }
            // A 403 for any other reason may be a firewall's objection to one turn.
            _ if status == Some(401)
                || says(&NO_LOGIN)
                || status == Some(403) && says(&NO_ACCESS) =>
            {
                ModelError::Unauthorized { reason, advice: login_advice }
            }
            Some(300..=399 | 404 | 405) => ModelError::NotFound(reason),
            Some(402 | 429 | 502 | 503 | 529) => ModelError::Busy(reason),
            _ if says(&NO_MODEL) => ModelError::NotFound(reason),
            None if says(&BUSY) => ModelError::Busy(reason),
            None if says(&NO_CONNECTION) => {
                ModelError::Unreachable { reason, setting: "the provider's address" }
            }
            _ => ModelError::Failed(reason),
        }
    }
}

/// When a usage limit lifts, if `message` says.
fn reset_time(message: &str) -> Option<Time> {
    static IN_UTC: Wording = wording!(r"\d{4}-\d\d-\d\d\ at\ \d\d:\d\d\ UTC");
    let Some(found) = IN_UTC.find(message) else {
        return local_reset_time(message, Local::now().naive_local()).and_then(time::from_local);
    };
    let named = NaiveDateTime::parse_from_str(found.as_str(), "%F at %R UTC").ok()?.and_utc();
    (named > Utc::now()).then_some(named)
}

/// Returns the end of the next minute that fits what `message` names. The CLIs print local time.
fn local_reset_time(message: &str, now: NaiveDateTime) -> Option<NaiveDateTime> {
    // As in "resets 1:23pm", "resets Oct 9 at 10am" and "try again at Oct 9th, 2026 3:14 PM".
    static RESET: Wording = wording!(
        r"(?: resets (?:\ at)? | again\ at ) \s
        (?: (?<month>[a-z]{3,9}) \s (?<day>\d{1,2}) [a-z]{0,2} ,? \s (?: \d{4} ,? \s | at \s )? )?
        (?<hour>\d{1,2}) (?: : (?<minute>\d\d) )? \s? (?<half>[ap]) m"
    );
    let found = RESET.captures(message)?;
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse::<u32>().ok());
    let afternoon = if found["half"].eq_ignore_ascii_case("p") { 12 } else { 0 };
    let hour = number("hour")? % 12 + afternoon;
    let time = NaiveTime::from_hms_opt(hour, number("minute").unwrap_or(0), 0)?;
    let dates = match found.name("month") {
        Some(month) => {
            let (month, day) = (month.as_str().parse::<Month>().ok()?, number("day")?);
            [now.year(), now.year() + 1]
                .map(|year| NaiveDate::from_ymd_opt(year, month.number_from_month(), day))
        }
        None => [Some(now.date()), now.date().succ_opt()],
    };
    let ends = dates.into_iter().flatten().map(|date| date.and_time(time) + TimeDelta::minutes(1));
    // No limit lasts longer than a month: a date further off is one that has just passed.
    ends.filter(|&end| end > now).find(|&end| end - now < TimeDelta::days(32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_refusal_is_blamed_on_its_cause() {
        use Blame::{Backend, Request, UsageLimit};
        for (status, message, codes, blame) in [
            (None, "Not logged in · Please run /login", "", Backend),
            (None, "Connection failed: error sending request", "", Backend),
            (Some(400), "API key not valid. Please pass a valid API key.", "", Backend),
            (Some(400), "Model Not Exist", "", Backend),
            (Some(403), "Country, region, or territory not supported", "", Backend),
            (
                Some(429),
                "Server is temporarily limiting requests (not your usage limit)",
                "",
                Backend,
            ),
            (Some(429), "You exceeded your current quota", "RequestsPerMinute", Backend),
            (Some(529), "Overloaded", "", Backend),
            (
                Some(429),
                "You exceeded your current quota. Please retry in 9s",
                "RequestsPerDay",
                UsageLimit,
            ),
            (Some(429), "5-hour limit · resets 1:23pm (UTC)", "", UsageLimit),
            (Some(429), "You've hit your monthly spend limit", "", UsageLimit),
            (Some(429), "Your org is out of usage", "", UsageLimit),
            (Some(400), "Credit balance is too low", "", UsageLimit),
            (Some(400), "You have reached your specified API usage limits.", "", UsageLimit),
            (Some(400), "Budget has been exceeded!", "", UsageLimit),
            (Some(402), "Insufficient Balance", "", UsageLimit),
            (Some(403), "Key limit exceeded", "", UsageLimit),
            (None, "You’ve hit your usage limit. Try again at 3:14 PM.", "", UsageLimit),
            (None, "Quota exceeded. Check your plan and billing details.", "", UsageLimit),
            (None, "Your workspace is out of credits.", "", UsageLimit),
            (None, "You hit your spend cap set in your workspace.", "", UsageLimit),
            (Some(400), "Prompt is too long", "", Request),
            (Some(403), "Your input was flagged for access to secrets", "", Request),
            (Some(403), "Forbidden", "", Request),
            (None, "Codex ran out of room in the model's context window.", "", Request),
        ] {
            assert_eq!(
                Refusal { status, message, codes }.into_error("").blame(),
                blame,
                "{message}"
            );
        }
    }

    #[test]
    fn each_wording_gives_the_next_such_time() {
        let at = |text| NaiveDateTime::parse_from_str(text, "%F %R").unwrap();
        for (message, end) in [
            ("5-hour limit · resets 1:23pm (UTC)", Some("2026-12-30 13:24")),
            ("You've hit your limit · resets 12am", Some("2026-12-31 00:01")),
            ("Weekly limit · resets Jan 2 at 10am (Asia/Tokyo)", Some("2027-01-02 10:01")),
            ("You’ve hit your usage limit. Try again at 9:05 AM.", Some("2026-12-31 09:06")),
            ("or try again at Dec 31st, 2026 3:14 PM.", Some("2026-12-31 15:15")),
            ("resets Dec 30, 11am", None),
            ("resets 1:99pm", None),
            ("Quota exceeded.", None),
        ] {
            assert_eq!(local_reset_time(message, at("2026-12-30 12:00")), end.map(at), "{message}");
        }
    }
}
