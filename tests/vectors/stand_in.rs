//! A llama.cpp model whose server is a script, so that a test chooses what means the same.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::json;

use crate::support::Home;

pub const CONFIG: &str = "[embedding]\nmodel = 'custom'\npath = '~/model'\n";

pub struct StandIn(PathBuf);

impl StandIn {
    /// Writes a custom model, and chooses it. The words on one line of `meanings` mean the same.
    pub fn chosen(home: &Home, meanings: &str) -> Self {
        let model = Self::write(home, "model", meanings);
        home.write_config(CONFIG);
        model
    }

    pub fn write(home: &Home, folder: impl AsRef<Path>, meanings: &str) -> Self {
        let model = Self(home.join(folder));
        home.write(model.file("model.gguf"), meanings);
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/standin-llama-server.py");
        std::os::unix::fs::symlink(script, model.file("llama-server")).unwrap();
        model.describe("stand-in@1", 1024);
        model
    }

    pub fn describe(&self, id: &str, dimension: u32) {
        let manifest = json!({
            "id": id, "backend": "llama.cpp", "dimension": dimension, "document_prefix": "§ ",
            "model_file": "model.gguf", "executable_file": "llama-server",
        });
        fs::write(self.file("manifest.json"), manifest.to_string()).unwrap();
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The passages with `word` that it has been asked for, in order.
    pub fn passages_with(&self, word: &str) -> Vec<String> {
        let asked = fs::read_to_string(self.file("asked")).unwrap_or_default();
        let texts = asked.lines().filter_map(|line| serde_json::from_str::<String>(line).ok());
        texts
            .filter_map(|it| Some(it.strip_prefix("§ ")?.to_owned()))
            .filter(|it| it.contains(word))
            .collect()
    }

    /// A `ps` field of the server that started last, unless it has ended.
    pub fn process(&self, field: &str) -> Option<String> {
        let pid = fs::read_to_string(self.file("pid")).ok()?;
        let ps = Command::new("ps").args(["-o", &format!("stat=,{field}="), "-p", &pid]).output();
        let line = String::from_utf8(ps.unwrap().stdout).unwrap();
        let (state, value) = line.trim().split_once(' ')?;
        (!state.starts_with('Z')).then(|| value.trim().to_owned())
    }

    pub fn is_running(&self) -> bool {
        self.process("pid").is_some()
    }
}
