//! The hooks, with 10,000 approved claims in one subject and 100,000 turns.

use std::{
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use stillroom::v1::{
    InjectRequest,
    flow_client::FlowClient,
    inject_request::{Files, Moment, Start},
};
use tonic::transport::Endpoint;

use crate::{
    Timings, at_most,
    idle::judge_growth,
    installation::{CLIENT, Installation},
};

const CLAIMS: usize = 10_000;
const FILES: usize = 2_000;
const RUNS: usize = 100;
const PROMPT: &str = "Why does the VAT report for Service4321 round each invoice line?";

pub fn hooks() -> Result<()> {
    let installation = Installation::new()?;
    write_vault(&installation)?;
    installation.json(&["sync"])?;
    installation.with_logs(&["--turns", "100000", "--lean"])?;
    during_backfill(&installation)?;
    at_rest(&installation)?;
    with_vectors(&installation)
}

/// Whether the hooks make the daemon grow.
pub fn growth() -> Result<()> {
    let installation = Installation::new()?;
    write_vault(&installation)?;
    memory(&installation)
}

/// The labelled claims over and over, each about a service of its own.
fn write_vault(installation: &Installation) -> Result<()> {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (shop, vault) = (
        installation.home().join("shop"),
        installation.home().join(".local/share/stillroom/vault"),
    );
    for folder in ["knowledge", "masters/subjects", "masters/templates"] {
        fs::create_dir_all(vault.join(folder))?;
    }
    fs::create_dir_all(shop.join("src"))?;
    installation.run("git", &["init", "--quiet", "shop"], "")?;
    let template = "masters/templates/decisions.md";
    fs::copy(sources.join("prompts").join(template), vault.join(template))?;
    let subject = format!("---\naliases: [{shop:?}]\ndocuments: [\"[[decisions]]\"]\n---\n");
    fs::write(vault.join("masters/subjects/shop.md"), subject)?;

    let labelled = fs::read_to_string(sources.join("tests/samples/prompts/shop/claims.txt"))?;
    let rows = labelled.lines().filter(|line| !line.starts_with('#'));
    let statements = rows.filter_map(|row| row.split('|').nth(1)).cycle();
    for (number, statement) in statements.take(CLAIMS).enumerate() {
        let (id, file) =
            (format!("kn-{}", uuid::Uuid::new_v4()), format!("src/part{}.rs", number % FILES));
        let note = format!(
            "---\nid: {id}\ncreated: 2026-01-01\norganized_at: 2026-01-01\ntype: \"[[decision]]\"\n\
             subject: \"[[shop]]\"\nfeedstocks: [\"[[fs-0]]\"]\napproved: true\n---\n\n\
             ## Claim\n\nService{number}:{statement}\n\n## Evidence\n\n- `{file}` <!-- sample: -->\n"
        );
        fs::write(vault.join(format!("knowledge/{id}.md")), note)?;
        if number < FILES {
            fs::write(shop.join(file), "fn work() {}\n".repeat(400))?;
        }
    }
    Ok(())
}

/// Each with its name and its target.
fn events() -> [(&'static str, f64, Value); 3] {
    let read = json!({ "file_path": "src/part7.rs" });
    [
        ("session start", 5.0, json!({ "hook_event_name": "SessionStart" })),
        ("file", 5.0, json!({ "hook_event_name": "PostToolUse", "tool_input": read })),
        ("prompt", 5.0, json!({ "hook_event_name": "UserPromptSubmit", "prompt": PROMPT })),
    ]
}

/// Each run is a new session's, so that something is given. Returns whether it was.
fn fire(installation: &Installation, event: &Value) -> Result<bool> {
    let mut event = event.clone();
    event["session_id"] = json!(uuid::Uuid::new_v4().to_string());
    event["cwd"] = json!(installation.home().join("shop"));
    Ok(!installation.run(CLIENT, &["hook"], &event.to_string())?.is_empty())
}

fn at_rest(installation: &Installation) -> Result<()> {
    let floor = installation.process_floor()?;
    for (name, target, mut event) in events() {
        // The first may have to read the claims.
        fire(installation, &event)?;
        let mut number = FILES;
        let on_new_input = || {
            number -= 1;
            event["tool_input"] = json!({ "file_path": format!("src/part{number}.rs") });
            event["prompt"] = json!(PROMPT.replace("4321", &number.to_string()));
            fire(installation, &event)?.then_some(()).context("a hook gave nothing")
        };
        Timings::of(RUNS, on_new_input)?.judge(name, &floor, target);
    }
    let query = installation.time(RUNS, &["knowledge", "Service4321"], "")?;
    query.print("knowledge, a rare word", &floor);
    Ok(())
}

fn with_vectors(installation: &Installation) -> Result<()> {
    crate::vectors::turn_on(installation)?;
    let [.., (.., prompt)] = events();
    let floor = installation.process_floor()?;
    let times = Timings::of(RUNS, || fire(installation, &prompt).map(drop))?;
    times.judge("prompt, with vectors", &floor, 25.0);
    Ok(())
}

fn during_backfill(installation: &Installation) -> Result<()> {
    let (mut times, mut silent) = (Vec::new(), 0);
    thread::scope(|scope| {
        let sync = scope.spawn(|| installation.json(&["sync"]));
        for (.., event) in events().iter().cycle().take_while(|_| !sync.is_finished()) {
            let start = Instant::now();
            silent += usize::from(!fire(installation, event)?);
            times.push(start.elapsed());
            thread::sleep(Duration::from_millis(20));
        }
        sync.join().ok().context("the sync panicked")?
    })?;
    times.sort();
    let slow = times.get(times.len() * 99 / 100).context("the backfill was over at once")?;
    println!("  during a backfill, {silent} of {} hooks gave nothing", times.len());
    at_most("the 99th percentile", slow.as_secs_f64() * 1e3, 200.0, "ms");
    Ok(())
}

/// A process for each would take many minutes, so these are the hooks' requests without them.
fn memory(installation: &Installation) -> Result<()> {
    installation.json(&["daemon", "restart"])?;
    installation.json(&["sync"])?;
    println!("  memory before any hook: {:.1} MB", installation.resting_megabytes()?);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut sizes = Vec::new();
    for sessions in [0..500, 500..5_000] {
        runtime.block_on(async {
            for session in sessions {
                converse(installation, session).await?;
            }
            anyhow::Ok(())
        })?;
        sizes.push(installation.resting_megabytes()?);
    }
    judge_growth("10,000 and 100,000 hooks", &sizes);
    Ok(())
}

/// Twenty hooks of one session.
async fn converse(installation: &Installation, session: usize) -> Result<()> {
    let shop = installation.home().join("shop");
    let socket = format!("unix:{}", installation.state().join("stillroom.sock").display());
    let mut flow = FlowClient::new(Endpoint::from_shared(socket)?.connect().await?);
    for step in 0..20 {
        let file = shop.join(format!("src/part{}.rs", (session + step) % FILES));
        let moment = match step {
            0 => Moment::Start(Start::default()),
            _ if step % 5 == 1 => Moment::Prompt(format!("{PROMPT} Session{session} asks.")),
            _ => Moment::Files(Files { paths: vec![file.display().to_string()] }),
        };
        let request = InjectRequest {
            session: session.to_string(),
            cwd: shop.display().to_string(),
            moment: Some(moment),
            ..InjectRequest::default()
        };
        let context = flow.inject(request).await?.into_inner().context;
        ensure!(step > 0 || !context.is_empty(), "a session's start gave nothing");
    }
    Ok(())
}
