//! The review's terminal UI with a long queue.

use std::{fs, path::Path, time::Duration};

use anyhow::Result;

use crate::{
    Timings,
    installation::{CLIENT, Installation},
};

const CLAIMS: usize = 5_000;
const SUBJECTS: usize = 20;

pub fn queue() -> Result<()> {
    let installation = Installation::new()?;
    let folder = installation.home().join(".local/share/stillroom/vault/knowledge");
    fs::create_dir_all(&folder)?;
    for number in 0..CLAIMS {
        fs::write(folder.join(format!("kn-{number:08x}.md")), note(number))?;
    }
    installation.json(&["sync"])?;

    let floor = installation.process_floor()?;
    let typist = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tools/typist.py");
    let report = installation.run("python3", &[&typist.to_string_lossy(), CLIENT], "")?;
    for (what, mut seconds) in serde_json::from_slice::<Vec<(String, Vec<f64>)>>(&report)? {
        seconds.sort_by(f64::total_cmp);
        let timings = Timings(seconds.into_iter().map(Duration::from_secs_f64).collect());
        timings.print(&format!("{what}, 5,000 claims"), &floor);
    }
    Ok(())
}

fn note(number: usize) -> String {
    format!(
        "---\ncreated: 2026-01-01T00:00:00Z\ntype: decision\nsubject: service-{subject}\n\
         feedstocks: [fs-{number:032x}]\norganized_at: 2026-01-01T00:00:00Z\n---\n\n\
         ## Claim\n\nJob {number} is retried with a capped, jittered back-off.\n\n\
         ## Rationale\n\nRetries in step once took the upstream service down.\n\n\
         ## Evidence\n\n> retry job {number} with a back-off\n\n\
         Said by the user in [[fs-{number:032x}]]. Files edited:\n\n- `src/jobs/{number}.rs`\n",
        subject = number % SUBJECTS,
    )
}
