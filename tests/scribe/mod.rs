//! The wiki's agent. `scripts/real-almanac.sh` runs it through the real CLIs.

mod bootstrap;
mod capture;
mod chat;
mod undoing;

use std::{collections::BTreeMap, fs, path::PathBuf};

use walkdir::WalkDir;

use self::chat::Chat;
use crate::support::{Home, Invocation};

const STRIPE: &str = ".almanac/pages/stripe.md";
const STRIPE_TEXT: &str = "---\ntopics: [stack]\n---\n# Stripe\n\nTakes payments.\n\nIn cents.\n";
/// In two parts, so that no scanner takes this file for a leak.
const TOKEN: &str = concat!("ghp_", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8");

/// A small app in git, and a model that does as it is scripted.
struct App {
    home: Home,
    chat: Chat,
    root: PathBuf,
}

impl App {
    fn new() -> Self {
        let home = Home::new();
        let app = Self { root: home.repository("bootstrap-test", None), home, chat: Chat::start() };
        app.write("package.json", r#"{"name": "test-app", "dependencies": {"next": "15"}}"#);
        app.write("README.md", "# Test App\n\nA Next.js app with Supabase and Stripe.\n");
        app.write("src/lib/supabase.ts", "export const supabase = 1;\n");
        app.write("src/lib/stripe.ts", "export const stripe = 1;\n");
        app
    }

    fn with_wiki() -> Self {
        let app = Self::new();
        app.almanac(&["init"]).succeeds();
        app.write(STRIPE, STRIPE_TEXT);
        app
    }

    fn almanac(&self, args: &[&str]) -> Invocation {
        let invocation = self.home.stillroom(&[&["almanac"], args].concat());
        invocation.cwd(&self.root).env("STILLROOM_API_URL", self.chat.url())
    }

    fn write(&self, path: &str, text: &str) {
        self.home.write(self.root.join(path), text);
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// The wiki's files, apart from transcripts.
    fn wiki(&self) -> BTreeMap<String, String> {
        self.files(|name| !name.ends_with(".log"))
    }

    fn transcripts(&self) -> BTreeMap<String, String> {
        self.files(|name| name.ends_with(".log"))
    }

    fn files(&self, is_wanted: fn(&str) -> bool) -> BTreeMap<String, String> {
        let entries = WalkDir::new(self.root.join(".almanac")).into_iter().flatten();
        let file = |entry: walkdir::DirEntry| {
            let name = entry.path().strip_prefix(&self.root).ok()?.to_str()?.to_owned();
            is_wanted(&name).then_some((name, fs::read_to_string(entry.path()).ok()?))
        };
        entries.filter_map(file).collect()
    }
}
