//! How to run a model, and knowbrew's `manifest.json`, which says so for a folder.

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::fs::paths::normalize;

pub const FILE_NAME: &str = "manifest.json";

/// No passage is longer, and attention's memory grows with the square of this.
const MAX_TOKENS: usize = 512;
/// Leaves room for the special tokens and some text.
const FEWEST_TOKENS: usize = 8;

/// Its paths are absolute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub id: String,
    pub dimension: NonZero<usize>,
    pub max_tokens: usize,
    pub weights: PathBuf,
    pub query_prefix: String,
    pub document_prefix: String,
    pub runtime: Runtime,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Runtime {
    Onnx(Graph),
    Llama(LlamaServer),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Graph {
    pub tokenizer: PathBuf,
    pub inputs: Vec<Input>,
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    #[serde(rename = "input_ids")]
    Ids,
    AttentionMask,
    TokenTypeIds,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LlamaServer {
    pub program: PathBuf,
    pub pooling: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keys {
    id: String,
    backend: String,
    dimension: usize,
    max_length: usize,
    model_file: String,
    tokenizer_file: String,
    /// knowbrew's copy of ONNX Runtime. Ours is built in.
    #[serde(rename = "runtime_file")]
    _runtime_file: String,
    executable_file: String,
    input_names: Vec<Input>,
    output_name: String,
    pooling: String,
    query_prefix: String,
    document_prefix: String,
}

impl Manifest {
    /// Reads the manifest of the model in `folder`.
    pub fn parse(text: &str, folder: &Path) -> Result<Self> {
        let keys: Keys = serde_json::from_str(text)?;
        let file = |key, name: &str| {
            let path = normalize(&folder.join(required(key, name)?));
            ensure!(path.starts_with(normalize(folder)), "`{key}` leads out of the model's folder");
            Ok(path)
        };
        let runtime = match keys.backend.as_str() {
            "onnx" => {
                ensure!(
                    keys.input_names.contains(&Input::Ids),
                    "`input_names` lacks \"input_ids\""
                );
                Runtime::Onnx(Graph {
                    tokenizer: file("tokenizer_file", &keys.tokenizer_file)?,
                    inputs: keys.input_names,
                    output: required("output_name", &keys.output_name)?,
                })
            }
            "llama.cpp" => Runtime::Llama(LlamaServer {
                program: file("executable_file", &keys.executable_file)?,
                pooling: match keys.pooling.trim() {
                    "" => "last".to_owned(),
                    named => named.to_owned(),
                },
            }),
            other => bail!("`backend` is {other:?}, not \"onnx\" or \"llama.cpp\""),
        };
        Ok(Self {
            id: required("id", &keys.id)?,
            dimension: NonZero::new(keys.dimension).context("`dimension` is missing")?,
            max_tokens: match keys.max_length {
                0 => MAX_TOKENS,
                length => length.clamp(FEWEST_TOKENS, MAX_TOKENS),
            },
            weights: file("model_file", &keys.model_file)?,
            query_prefix: keys.query_prefix,
            document_prefix: keys.document_prefix,
            runtime,
        })
    }

    /// Every file that running the model takes.
    pub fn files(&self) -> [&Path; 2] {
        match &self.runtime {
            Runtime::Onnx(graph) => [&self.weights, &graph.tokenizer],
            Runtime::Llama(server) => [&self.weights, &server.program],
        }
    }

    /// The settings that shape a passage's vector.
    pub fn recipe(&self) -> String {
        let Self { id, dimension, max_tokens, document_prefix, .. } = self;
        let pooling = match &self.runtime {
            Runtime::Onnx(graph) => &graph.output,
            Runtime::Llama(server) => &server.pooling,
        };
        format!("{id} {dimension} {max_tokens} {pooling} {document_prefix}")
    }
}

impl Input {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ids => "input_ids",
            Self::AttentionMask => "attention_mask",
            Self::TokenTypeIds => "token_type_ids",
        }
    }
}

fn required(key: &str, value: &str) -> Result<String> {
    ensure!(!value.trim().is_empty(), "`{key}` is missing");
    Ok(value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    const KNOWBREW: &str = r#"{"id": "a@1+ort-1.23.2", "backend": "onnx", "dimension": 512,
        "max_length": 8192, "model_file": "model.onnx", "tokenizer_file": "tokenizer.json",
        "runtime_file": "runtime/lib/libonnxruntime.so", "pooling": "mean", "query_prefix": "検索クエリ: ",
        "input_names": ["input_ids", "attention_mask"], "output_name": "last_hidden_state"}"#;

    #[test]
    fn what_knowbrew_writes_is_read_and_a_mistake_is_named() {
        let parse = |text: &str| Manifest::parse(text, Path::new("/m"));
        let manifest = parse(KNOWBREW).unwrap();
        assert_eq!(manifest.files(), ["/m/model.onnx", "/m/tokenizer.json"].map(Path::new));

        for (right, wrong, named) in [
            ("\"model.onnx", "\"../model.onnx", "`model_file` leads out"),
            ("\"model.onnx", "\"/etc/passwd", "`model_file` leads out"),
            ("\"pooling", "\"poling", "unknown field `poling`"),
            ("\"attention_mask", "\"position_ids", "position_ids"),
            ("512", "0", "`dimension`"),
            ("\"onnx", "\"llama.cpp", "`executable_file` is missing"),
            ("\"onnx", "\"torch", "`backend`"),
        ] {
            let error = parse(&KNOWBREW.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }
}
