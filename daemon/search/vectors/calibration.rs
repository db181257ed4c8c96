//! What a cosine is worth. Some models put unrelated texts at 0 and others at 0.7, and all of them
//! put one piece of gibberish near another, so each model is measured as it loads.

use anyhow::Result;

use crate::search::embedding::{Encoder, Priority, Vector};

const GIBBERISH: [&str; 4] = ["qzvx jkwp", "blorft snarglewump", "xk7q zzrt wvvb", "ghjkl mnbvc"];
const QUESTIONS: [&str; 2] = ["How long should bread dough rise?", "Which planet has most moons?"];
const NO_ANSWERS: [&str; 2] =
    ["She tuned her violin before a concert.", "Interest is paid at year's end."];

/// Caps the cosine that counts as chance, so that some range is left above it even for a model that
/// tells nothing apart.
const HIGHEST_CHANCE: f32 = 0.9;

#[derive(Clone)]
pub struct Calibration {
    /// Where texts point that mean nothing.
    noise: Vector,
    /// The cosine of a question with a passage on another matter.
    unrelated: f32,
}

/// How alike a query and a record are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Similarity {
    /// Ranks records, but its range is the model's own.
    pub cosine: f32,
    /// With any model, about 0 for what chance would give and 1 for the same text.
    pub closeness: f32,
}

impl Calibration {
    pub async fn measure(encoder: &Encoder) -> Result<Self> {
        let mut gibberish = Vec::new();
        for text in GIBBERISH {
            gibberish.push(encoder.query(text).await?);
        }
        let mut unrelated = 0.0;
        for (question, passage) in QUESTIONS.into_iter().zip(NO_ANSWERS) {
            let passage = encoder.passage(passage, Priority::Foreground).await?;
            unrelated += encoder.query(question).await?.cosine(&passage) / QUESTIONS.len() as f32;
        }
        Ok(Self::new(Vector::mean(&gibberish)?, unrelated))
    }

    pub fn new(noise: Vector, unrelated: f32) -> Self {
        Self { noise, unrelated }
    }

    pub fn noisiness(&self, vector: &Vector) -> f32 {
        self.noise.cosine(vector)
    }

    /// `shared_noise` is the product of both sides' noisiness: the part of the cosine that it explains.
    pub fn similarity(&self, cosine: f32, shared_noise: f32) -> Similarity {
        let chance = shared_noise.max(self.unrelated).clamp(0.0, HIGHEST_CHANCE);
        Similarity { cosine, closeness: (cosine - chance) / (1.0 - chance) }
    }
}
