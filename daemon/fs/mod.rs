//! Files and folders: paths, safe writes, front matter and git repositories.

pub mod conflicts;
pub mod files;
pub mod front_matter;
pub mod git;
pub mod paths;
pub mod stamp;
pub mod walk;
pub mod watch;
