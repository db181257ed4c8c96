//! The flags of `init`.

use std::path::PathBuf;

use clap::builder::{BoolishValueParser, PossibleValue, PossibleValuesParser};
use stillroom::{
    agents::Agent,
    embedding::{DISABLED, Managed},
};

/// The values of `llm.backend`, each with a few words for whoever must choose.
pub const BACKENDS: [(&str, &str); 4] = [
    ("claude-cli", "Claude Code, with your login"),
    ("codex-cli", "Codex, with your login"),
    ("api", "an OpenAI-compatible endpoint"),
    ("ollama", "a local model"),
];

/// The values of `embedding.model` that need no other key.
pub const EMBEDDING_MODELS: [(&str, &str); 5] = [
    (DISABLED, "search by words alone"),
    Managed::MiniLm.choice(),
    Managed::Snowflake.choice(),
    Managed::Ruri.choice(),
    Managed::Qwen.choice(),
];

#[derive(Debug, clap::Args)]
#[command(mut_args = yes_or_no)]
#[command(after_help = "Example: stillroom init --yes --vault ~/notes --codex-rules --archive=no")]
pub struct Init {
    /// Ask nothing, and take defaults that spend and download nothing
    #[arg(short, long)]
    pub yes: bool,
    /// The folder of Markdown files that holds what is learned
    #[arg(long, value_name = "DIR")]
    pub vault: Option<PathBuf>,
    /// A folder of logs; repeat it for each [default: the agents' own]
    #[arg(long = "source", value_name = "AGENT=DIR", value_parser = source)]
    pub sources: Vec<(Agent, PathBuf)>,
    /// Who answers model calls, and so whose quota pays
    #[arg(long, value_parser = one_of(&BACKENDS))]
    pub backend: Option<String>,
    /// The model for every stage
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The model that summarises turns
    #[arg(long, value_name = "NAME")]
    draft_model: Option<String>,
    /// The model that extracts claims
    #[arg(long, value_name = "NAME")]
    extract_model: Option<String>,
    /// The model that merges claims
    #[arg(long, value_name = "NAME")]
    brew_model: Option<String>,
    /// The model that writes documents
    #[arg(long, value_name = "NAME")]
    distill_model: Option<String>,
    /// Draw, brew and distill without being asked [default: no]
    #[arg(long, value_name = YES_OR_NO)]
    pub auto_draw: Option<bool>,
    /// The most tokens that model calls may spend in a day; 0 means no cap
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    pub daily_tokens: Option<i64>,
    /// Save this shell's API keys in a private file, for automatic work [default: no]
    #[arg(long, value_name = YES_OR_NO)]
    pub save_keys: Option<bool>,
    /// The model for search by meaning, which is downloaded
    #[arg(long, value_name = "NAME", value_parser = one_of(&EMBEDDING_MODELS))]
    pub embedding_model: Option<String>,
    /// Keep history after its log is deleted [default: yes]
    #[arg(long, value_name = YES_OR_NO)]
    pub archive: Option<bool>,
    /// The agents to register with, as in `claude,codex,pi`, or `none` [default: those with a folder]
    #[arg(long, value_name = "LIST", value_parser = agents)]
    pub agents: Option<Agents>,
    /// Let Codex run our read commands and ledger appends outside its sandbox [default: no]
    #[arg(long, value_name = YES_OR_NO)]
    pub codex_rules: Option<bool>,
    /// Remove the hooks and notes that knowbrew and almanac added [default: no]
    #[arg(long, value_name = YES_OR_NO)]
    pub replace_old_hooks: Option<bool>,
    /// Add links named knowbrew, ag-ledger and almanac [default: no]
    #[arg(long, value_name = YES_OR_NO)]
    pub aliases: Option<bool>,
    /// Add the types `gotcha` and `procedure` to a vault with types of its own [default: no]
    #[arg(long, value_name = YES_OR_NO)]
    pub new_types: Option<bool>,
    /// Run the daemon as a service [default: yes]
    #[arg(long, value_name = YES_OR_NO)]
    pub service: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Agents(pub Vec<Agent>);

impl Init {
    /// The model that the flags name for each stage.
    pub fn models(&self) -> [Option<&String>; 4] {
        [&self.draft_model, &self.extract_model, &self.brew_model, &self.distill_model]
            .map(|own| own.as_ref().or(self.model.as_ref()))
    }
}

const YES_OR_NO: &str = "yes|no";

/// Has each such flag take `--flag`, `--flag=yes` and `--flag=no`.
fn yes_or_no(arg: clap::Arg) -> clap::Arg {
    if arg.get_value_names().is_none_or(|names| names != [YES_OR_NO]) {
        return arg;
    }
    let arg = arg.value_parser(BoolishValueParser::new()).hide_possible_values(true);
    arg.num_args(0..=1).default_missing_value("yes")
}

fn one_of(choices: &[(&'static str, &'static str)]) -> PossibleValuesParser {
    PossibleValuesParser::new(choices.iter().map(|&(name, it)| PossibleValue::new(name).help(it)))
}

fn source(text: &str) -> Result<(Agent, PathBuf), String> {
    let parts = text.split_once('=').filter(|(_, folder)| !folder.is_empty());
    let (agent, folder) = parts.ok_or("expected AGENT=DIR, as in claude=~/logs")?;
    Ok((agent.to_lowercase().parse()?, folder.into()))
}

fn agents(text: &str) -> Result<Agents, String> {
    let text = text.to_lowercase();
    let names = text.split(',').map(str::trim).filter(|name| *name != "none");
    let agents = names.map(str::parse).collect::<Result<_, _>>();
    agents.map(Agents).map_err(|expected| format!("{expected}, several with commas, or none"))
}
