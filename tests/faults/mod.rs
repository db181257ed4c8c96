//! A disturbed installation must end exactly where an undisturbed one does.
//!
//! `STILLROOM_TEST_SEED` and `STILLROOM_TEST_KILLS` make a run another one, and longer.

mod disk;
mod kills;
mod machine;
mod names;
mod sharing;
mod world;

use std::env;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(setting("STILLROOM_TEST_SEED", 1))
}
