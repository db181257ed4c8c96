//! What the client and the daemon share: the gRPC API, and where to find each other.
//!
//! The client links all of this, so nothing heavy belongs here.

pub mod agents;
pub mod embedding;
pub mod files;
pub mod json;
pub mod marked_block;
pub mod model_access;
pub mod places;
pub mod saved_places;
pub mod spaced_json;
pub mod text;
pub mod time;

/// The `stillroom.v1` API, generated from `proto/stillroom/v1`.
#[allow(clippy::large_enum_variant)]
pub mod v1 {
    tonic::include_proto!("stillroom.v1");

    /// The encoded descriptors, for server reflection.
    pub const DESCRIPTORS: &[u8] = tonic::include_file_descriptor_set!("descriptors");
}

/// The release that both binaries belong to.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The daemon's exit code when another one already owns the state folder.
pub const EXIT_ALREADY_RUNNING: u8 = 3;

/// Set for the agents that we run as a model backend, so that our hooks stay out of those runs.
pub const OWN_RUN_VARIABLE: &str = "STILLROOM_INVOCATION";
