//! Each mistake, and then the score, as text. Pure.

use std::fmt::{self, Display, Formatter};

use stillroom::text::one_line;

use crate::{
    draw::{Drawing, Drawn, Usage},
    score,
};

impl Display for Drawing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (mut right, mut junk, mut found, mut missed) = (0, 0, 0, 0);
        for Drawn { name, turn, statements } in &self.turns {
            let marks = score::mark(&turn.expected, statements);
            let kind = &turn.kind;
            for expected in &marks.missed {
                writeln!(f, "miss  {name} ({kind}): {}", expected.claim)?;
            }
            for statement in &marks.junk {
                writeln!(f, "junk  {name} ({kind}): {}", one_line(statement))?;
            }
            right += marks.right;
            junk += marks.junk.len();
            found += marks.found;
            missed += marks.missed.len();
        }

        let Usage { backend, model, total_input_tokens, output_tokens } = &self.summary.usage;

        writeln!(f, "\nmodel      {}", format!("{backend} {model}").trim_end())?;
        writeln!(f, "tokens     {total_input_tokens} in, {output_tokens} out")?;
        writeln!(f, "turns      {}", self.turns.len())?;
        writeln!(f, "dropped    {} for a bad quote, turn or type", self.summary.knowledge_dropped)?;
        writeln!(f, "precision  {}", share(right, right + junk))?;
        writeln!(f, "recall     {}", share(found, found + missed))
    }
}

fn share(part: usize, whole: usize) -> String {
    match whole {
        0 => "none to count".to_owned(),
        _ => format!("{:.2} ({part} of {whole})", part as f64 / whole as f64),
    }
}
