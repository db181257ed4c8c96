//! The managed models: which files, at which revision, and how each is run.

use std::{
    env::consts::{ARCH, OS},
    num::NonZero,
    path::{Path, PathBuf},
};

use stillroom::embedding::Managed;

use super::manifest::{Graph, Input, LlamaServer, Manifest, Runtime};

const ONNX_FILE: &str = "model.onnx";
const GGUF_FILE: &str = "model.gguf";
const TOKENIZER_FILE: &str = "tokenizer.json";

/// Qwen is trained with a task before each query, in this form, and nothing before a passage.
const QWEN_INSTRUCTION: &str = "Instruct: Given a question about past work, retrieve the notes and turns that answer it\nQuery:";

const LLAMA_RELEASE: &str = "b9637";

/// A file in a Hugging Face repository.
pub struct PinnedFile {
    /// Its name in the model's folder.
    pub name: &'static str,
    repository: &'static str,
    revision: &'static str,
    path: &'static str,
    /// Absent for the tokenizers that knowbrew pins by revision alone.
    pub sha256: Option<&'static str>,
}

impl PinnedFile {
    pub fn url(&self, hub: &str) -> String {
        let Self { repository, revision, path, .. } = self;
        format!("{}/{repository}/resolve/{revision}/{path}", hub.trim_end_matches('/'))
    }
}

const MINI_LM: PinnedFile = PinnedFile {
    name: ONNX_FILE,
    repository: "Xenova/all-MiniLM-L6-v2",
    revision: "751bff37182d3f1213fa05d7196b954e230abad9",
    path: "onnx/model_quantized.onnx",
    sha256: Some("afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
};
const MINI_LM_TOKENIZER: PinnedFile = PinnedFile {
    name: TOKENIZER_FILE,
    path: TOKENIZER_FILE,
    sha256: Some("da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
    ..MINI_LM
};
const SNOWFLAKE: PinnedFile = PinnedFile {
    name: ONNX_FILE,
    repository: "Snowflake/snowflake-arctic-embed-m-v1.5",
    revision: "9611734",
    path: "onnx/model_quantized.onnx",
    sha256: Some("a18f437b2466863901a0bdc14904cf93246f5ecce0b656fc773bc2b7b2f84f6e"),
};
const SNOWFLAKE_TOKENIZER: PinnedFile =
    PinnedFile { name: TOKENIZER_FILE, path: TOKENIZER_FILE, sha256: None, ..SNOWFLAKE };
const RURI: PinnedFile = PinnedFile {
    name: ONNX_FILE,
    repository: "onnx-community/ruri-v3-130m-ONNX",
    revision: "cbd305d39c17cc58375ceb29586996e7d98d48c0",
    path: "onnx/model_quantized.onnx",
    sha256: Some("1cef9144b83bce6d858869a4c6d966356811e353229860d4e0e8183f82cf19d6"),
};
const RURI_TOKENIZER: PinnedFile = PinnedFile {
    name: TOKENIZER_FILE,
    repository: "cl-nagoya/ruri-v3-130m",
    revision: "e3114c6ee10dbab8b4b235fbc6dcf9dd4d5ac1a6",
    path: TOKENIZER_FILE,
    sha256: None,
};
const QWEN: PinnedFile = PinnedFile {
    name: GGUF_FILE,
    repository: "Qwen/Qwen3-Embedding-0.6B-GGUF",
    revision: "370f27d7550e0def9b39c1f16d3fbaa13aa67728",
    path: "Qwen3-Embedding-0.6B-Q8_0.gguf",
    sha256: Some("06507c7b42688469c4e7298b0a1e16deff06caf291cf0a5b278c308249c3e439"),
};

/// The weights come first.
pub fn pins(model: Managed) -> &'static [PinnedFile] {
    match model {
        Managed::MiniLm => &[MINI_LM, MINI_LM_TOKENIZER],
        Managed::Snowflake => &[SNOWFLAKE, SNOWFLAKE_TOKENIZER],
        Managed::Ruri => &[RURI, RURI_TOKENIZER],
        Managed::Qwen => &[QWEN],
    }
}

/// How to run a model whose files are in `folder`. Only Qwen asks `server` for `llama-server`.
pub fn manifest(model: Managed, folder: &Path, server: impl FnOnce() -> PathBuf) -> Manifest {
    let weights = &pins(model)[0];
    let plain = |dimension, runtime| Manifest {
        id: format!("{}@{}", model.name(), weights.revision),
        dimension: NonZero::new(dimension).expect("the dimensions below are positive"),
        max_tokens: 512,
        weights: folder.join(weights.name),
        query_prefix: String::new(),
        document_prefix: String::new(),
        runtime,
    };
    let onnx = |more_inputs: &[Input], output: &str| {
        Runtime::Onnx(Graph {
            tokenizer: folder.join(TOKENIZER_FILE),
            inputs: [&[Input::Ids, Input::AttentionMask], more_inputs].concat(),
            output: output.to_owned(),
        })
    };
    match model {
        Managed::MiniLm => Manifest {
            max_tokens: 256,
            ..plain(384, onnx(&[Input::TokenTypeIds], "last_hidden_state"))
        },
        Managed::Snowflake => Manifest {
            query_prefix: "Represent this sentence for searching relevant passages: ".to_owned(),
            ..plain(768, onnx(&[], "sentence_embedding"))
        },
        Managed::Ruri => Manifest {
            query_prefix: "検索クエリ: ".to_owned(),
            document_prefix: "検索文書: ".to_owned(),
            ..plain(512, onnx(&[], "last_hidden_state"))
        },
        Managed::Qwen => Manifest {
            query_prefix: QWEN_INSTRUCTION.to_owned(),
            ..plain(
                1024,
                Runtime::Llama(LlamaServer { program: server(), pooling: "last".to_owned() }),
            )
        },
    }
}

/// The address and SHA-256 of llama.cpp's own build for this machine, if it publishes one.
pub fn llama_archive() -> Option<(String, &'static str)> {
    let (platform, sha256) = match (OS, ARCH) {
        ("macos", "aarch64") => {
            ("macos-arm64", "72a93f3e68c31de3e438d462669aad1fcdb423b995e9c41033cc7d27a9a3ac69")
        }
        ("macos", "x86_64") => {
            ("macos-x64", "71743f8db0958e7c266cceb7add7b16aa418a964667e471094aa6ae65b9c8298")
        }
        ("linux", "aarch64") => {
            ("ubuntu-arm64", "211d9e9ee738698beb7ca271be82661ae2b5da3fbb489cf7d9e4e6ed601be106")
        }
        ("linux", "x86_64") => {
            ("ubuntu-x64", "a50ee14f021a9d8e92e30f622f7e3be1318ee1125bb9a9ba8d2025388df48743")
        }
        _ => return None,
    };
    let folder = format!("https://github.com/ggml-org/llama.cpp/releases/download/{LLAMA_RELEASE}");
    Some((format!("{folder}/llama-{LLAMA_RELEASE}-bin-{platform}.tar.gz"), sha256))
}
