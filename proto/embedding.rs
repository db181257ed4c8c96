//! The embedding models that a person can choose by name. The daemon knows where their files are.

/// Overrides `embedding.model` for the daemon that is started with it.
pub const MODEL_VARIABLE: &str = "STILLROOM_EMBEDDING_MODEL";
/// Names a mirror of Hugging Face, as it does for that site's own tools.
pub const HUB_VARIABLE: &str = "HF_ENDPOINT";

/// The value of `embedding.model` for no model.
pub const DISABLED: &str = "disabled";
/// The value of `embedding.model` for the model in `embedding.path`.
pub const CUSTOM: &str = "custom";

/// A model that stillroom downloads when asked to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Managed {
    MiniLm,
    Snowflake,
    Ruri,
    Qwen,
}

impl Managed {
    /// From the smallest to the largest.
    pub const ALL: [Self; 4] = [Self::MiniLm, Self::Snowflake, Self::Ruri, Self::Qwen];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|model| model.name() == name)
    }

    /// Its value of `embedding.model`.
    pub const fn name(self) -> &'static str {
        self.choice().0
    }

    /// Its name, and a few words for whoever must choose. All but the first are knowbrew's.
    pub const fn choice(self) -> (&'static str, &'static str) {
        match self {
            Self::MiniLm => ("all-MiniLM-L6-v2", "English and fast, 24 MB"),
            Self::Snowflake => ("snowflake-arctic-embed-m-v1.5-int8-onnx", "English, about 110 MB"),
            Self::Ruri => ("ruri-v3-130m-int8-onnx", "Japanese, about 140 MB"),
            Self::Qwen => ("qwen3-embedding-0.6b-q8_0", "many languages and slow, about 640 MB"),
        }
    }
}
