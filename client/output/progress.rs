//! A job's progress on stderr: a bar on a terminal, or a line for each step with `--verbose`.

use std::time::Duration;

use indicatif::{HumanBytes, HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use stillroom::v1::Progress;

use super::{layout::plain, stderr};

const TEMPLATE: &str = "{spinner} {bar:24.cyan/dim} {elapsed:>3} {wide_msg}";
const TICK: Duration = Duration::from_millis(100);

/// Dropping it clears the bar.
pub enum Meter {
    Bar(ProgressBar),
    Lines { last: String },
}

impl Meter {
    pub fn new(verbose: bool) -> Self {
        if verbose {
            return Self::Lines { last: String::new() };
        }
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        // indicatif draws nothing unless stderr is a terminal.
        let bar = ProgressBar::no_length().with_style(style.progress_chars("━╸─"));
        Self::Bar(bar.with_finish(ProgressFinish::AndClear))
    }

    pub fn show(&mut self, progress: &Progress) {
        let step = describe(progress);
        match self {
            Self::Bar(bar) => {
                if bar.length().is_none() {
                    bar.enable_steady_tick(TICK);
                }
                // A length of 0 would be drawn as finished.
                bar.set_length(progress.total.max(1));
                bar.set_position(progress.done);
                bar.set_message(step);
            }
            Self::Lines { last } if *last != step => {
                stderr::note(&step);
                *last = step;
            }
            Self::Lines { .. } => {}
        }
    }
}

pub(super) fn describe(progress: &Progress) -> String {
    let &Progress { done, total, .. } = progress;
    let amount = match total {
        0 => String::new(),
        _ if progress.in_bytes => format!(": {} of {}", HumanBytes(done), HumanBytes(total)),
        _ => format!(": {done} of {total}"),
    };
    let spent = match progress.input_tokens.saturating_add(progress.output_tokens) {
        0 => String::new(),
        tokens => format!(", {} tokens", HumanCount(tokens)),
    };
    format!("{}{amount}{spent}", plain(&progress.activity))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_names_only_what_is_known() {
        let step = Progress { activity: "Drafting".into(), ..Progress::default() };
        assert_eq!(describe(&step), "Drafting");
        let step = Progress { done: 2, total: 5, input_tokens: 1200, output_tokens: 34, ..step };
        assert_eq!(describe(&step), "Drafting: 2 of 5, 1,234 tokens");
    }
}
