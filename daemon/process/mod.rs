//! The daemon as a process: start in order, run the tasks, and leave nothing behind.

mod instance_lock;
mod logging;
mod memory;

use std::{env, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use chrono::Utc;
use sd_notify::NotifyState;
use stillroom::{
    files::check_room,
    places::{Environment, StateFolder},
    saved_places::SavedPlaces,
};
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
    time::Instant,
};
use tokio_util::sync::CancellationToken;

use self::instance_lock::{InstanceLock, Socket};
use crate::{
    almanac::{Almanac, scribe::Scribe},
    config::ConfigFile,
    fs::stamp::{Pinned, Stamp},
    ingest::Ingest,
    jobs::{self, Jobs},
    knowledge::Knowledge,
    ledger::Ledger,
    recall::inject::Injector,
    rpc::{self, Api, Launch},
    search::vectors::Vectors,
    store::{Store, privacy::scrub},
};

pub use self::instance_lock::AlreadyRunning;

/// The work is mostly waiting, and what is heavy runs on blocking threads.
const WORKER_THREADS: usize = 2;
/// How long a blocking thread outlives its work. Its end is the sign that a burst is over.
const SPARE_THREAD_LIFE: Duration = Duration::from_secs(2);
/// How long a write that is under way gets to finish at exit.
const LAST_WRITES: Duration = Duration::from_secs(3);

pub fn run(detach: bool) -> Result<()> {
    memory::tune().context("cannot start again with the allocator's settings")?;
    if detach {
        // This fails only for a group leader, which has already left its caller's job.
        let _ = rustix::process::setsid();
    }
    let built_at = env::current_exe().and_then(|path| Stamp::read(&path)).ok().map(Stamp::modified);
    let environment = Environment::of_process()?;
    let state = environment.state_folder();
    // Working here keeps the socket's address short, and holds on to no folder of the user's.
    state.prepare().and_then(|()| env::set_current_dir(state.path())).with_context(|| {
        format!(
            "cannot use the state folder {}. Fix it, or set STILLROOM_STATE_DIR",
            state.path().display()
        )
    })?;
    let _lock = InstanceLock::take(&state)?;
    logging::start(&state, environment.text("STILLROOM_LOG"), !detach)?;
    // A daemon in the foreground has variables that a service's file or a person chose, so its
    // profiles are saved. A detached one has those of whichever client started it.
    if !detach
        && let Err(error) = SavedPlaces::update(&state, |it| it.follow_profiles(&environment))
    {
        tracing::warn!("{error:#}");
    }
    crate::model::remove_call_folders(state.path());

    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .thread_keep_alive(SPARE_THREAD_LIFE)
        .on_thread_stop(memory::note_thread_end)
        .enable_all()
        .build()?;
    runtime.spawn(memory::give_back_after_bursts());
    let launch = Launch { at: Utc::now(), instant: Instant::now(), built_at };
    let outcome = runtime.block_on(serve(environment, &state, launch, detach));
    runtime.shutdown_timeout(LAST_WRITES);
    // SQLite calls some failures on a full disk a mere "I/O error".
    let outcome = outcome.map_err(|error| match check_room(state.path()) {
        Ok(()) => error,
        Err(lack) => error.context(lack),
    });
    match &outcome {
        Ok(()) => tracing::info!("stopped"),
        Err(error) => tracing::error!("{error:#}"),
    }
    outcome
}

async fn serve(
    environment: Environment,
    state: &StateFolder,
    launch: Launch,
    detached: bool,
) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let config = Arc::new(ConfigFile::open(environment));
    let store = Store::open(state.path()).await?;
    // Bound last, so that a client that connects has found a daemon that works.
    let (socket, listener) = Socket::bind(state)?;
    tracing::info!(
        "stillroomd {} is listening as process {}",
        stillroom::VERSION,
        std::process::id()
    );

    let pinned_files = Arc::new(Pinned::new(store.files().into_iter().chain([state.socket()])));
    let stop = CancellationToken::new();
    let (ingest, ingest_worker) = Ingest::new(store.clone(), Arc::clone(&config), stop.clone());
    let knowledge = Arc::new(Knowledge::new(store.clone(), Arc::clone(&config)));
    let ledger = Arc::new(Ledger::new(store.clone(), Arc::clone(&config)));
    let almanac = Arc::new(Almanac::new(store.clone(), &config.environment().home));
    let scribe = Scribe::open(store.clone(), Arc::clone(&config), Arc::clone(&almanac));
    let scribe = Arc::new(scribe.await);
    almanac.sweep_in_background();
    let environment = config.environment().clone();
    tokio::task::spawn_blocking(move || crate::privacy::close_default_folders(&environment));
    let jobs = Jobs::open(
        store.clone(),
        Arc::clone(&config),
        ingest.clone(),
        Arc::clone(&knowledge),
        Arc::clone(&ledger),
        Arc::clone(&scribe),
        stop.clone(),
    );
    let jobs = Arc::new(jobs.await?);

    let mut tasks = JoinSet::new();
    tasks.spawn(async move {
        ingest_worker.await;
        Ok(())
    });
    tasks.spawn(jobs::run_schedule(Arc::clone(&jobs)));
    tasks.spawn(Arc::clone(&jobs).keep_ledger_live());
    let vectors = Arc::new(Vectors::new(store.clone(), Arc::clone(&config)));
    tasks.spawn(Arc::clone(&vectors).keep_up(stop.clone()));
    let injector = Arc::new(Injector::new(
        store.clone(),
        Arc::clone(&config),
        Arc::clone(&knowledge),
        Arc::clone(&almanac),
        Arc::clone(&vectors),
    ));
    tasks.spawn(Arc::clone(&injector).keep_records(stop.clone()));
    let api = Api {
        injector,
        store: store.clone(),
        config,
        ingest,
        knowledge,
        ledger,
        almanac,
        scribe,
        jobs,
        vectors,
        stop: stop.clone(),
        pinned_files: Arc::clone(&pinned_files),
        launch,
    };
    tasks.spawn(rpc::serve(api, listener));

    // A detached daemon may have inherited the socket of some other service.
    if !detached && let Err(error) = sd_notify::notify(&[NotifyState::Ready]) {
        tracing::warn!("cannot tell the service manager that the daemon is ready: {error}");
    }

    // No task ends unless told to, so the first to end, even by a panic, ends the daemon.
    let mut ended = Vec::new();
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
        path = instance_lock::removal_of(&pinned_files) => {
            tracing::warn!("{} was removed, so the next command must start afresh", path.display());
        }
        corruption = store.corruption() => ended.push(Ok(Err(corruption))),
        first = tasks.join_next() => ended.extend(first),
    }
    stop.cancel();
    drop(socket);
    while let Some(next) = tasks.join_next().await {
        ended.push(next);
    }
    let last_writes = async {
        scrub::attempt(&store).await;
        store.close().await;
    };
    let _ = tokio::time::timeout(LAST_WRITES, last_writes).await;
    ended.into_iter().try_for_each(|outcome| outcome?)
}
