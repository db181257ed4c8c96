//! What `init` is to do: the machine as it stands, with the flags laid over it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use stillroom::{agents::Agent, files::canonical, places::Environment};

use super::{
    flags::Init,
    profile::{Part, Profile},
    receipt::Receipt,
    settings::{KNOWBREW_CONFIG, Settings},
};

pub struct Plan {
    /// The file that `settings` go to.
    pub config: PathBuf,
    pub settings: Settings,
    /// The profiles to be registered with. The others are left, or unregistered from.
    pub profiles: Vec<Profile>,
    pub codex_rules: bool,
    pub replace_old_hooks: bool,
    pub aliases: bool,
    pub service: bool,
    pub save_keys: bool,
}

impl Plan {
    /// Changes nothing that was decided before. Whatever spends, downloads, deletes or widens a
    /// sandbox is off.
    pub fn usual(environment: &Environment, receipt: &Receipt) -> Self {
        let config = environment.config_file().ok().flatten();
        let config = config.unwrap_or_else(|| environment.usual_config_file());
        // A config that cannot be read is reported when it is to be written.
        let mut settings =
            Settings::read(&config, environment).unwrap_or_else(|_| Settings::unset(environment));
        settings.archive.get_or_insert(true);
        let is_wanted = |it: &Profile| it.folder.is_dir() && !receipt.declined.contains(it);
        let profiles = Profile::all(environment).into_iter().filter(is_wanted).collect_vec();
        list_new_profiles(&mut settings, &profiles, &receipt.profiles);
        Self {
            config,
            settings,
            profiles,
            codex_rules: Profile::of(Agent::Codex, environment).path(Part::RULES).exists(),
            replace_old_hooks: false,
            aliases: !receipt.links.is_empty(),
            service: !receipt.declined_service,
            save_keys: false,
        }
    }

    /// A knowbrew vault brings its settings to an installation that has none yet.
    pub fn choose_vault(&mut self, folder: &Path, environment: &Environment) {
        let vault = canonical(environment.absolute(folder));
        if vault == self.settings.vault {
            return;
        }
        if !self.config.exists()
            && let Ok(mut theirs) = Settings::read(&vault.join(KNOWBREW_CONFIG), environment)
        {
            // A vault that was synced from another machine names that machine's logs.
            if !theirs.sources.iter().any(|(_, folder)| folder.exists()) {
                theirs.sources.clone_from(&self.settings.sources);
            }
            self.settings =
                Settings { archive: theirs.archive.or(self.settings.archive), ..theirs };
        }
        // knowbrew's config must go on naming the vault that it lies in.
        self.config =
            environment.own_config_file().unwrap_or_else(|| environment.usual_config_file());
        self.settings.vault = vault;
    }

    pub fn take_flags(&mut self, flags: &Init, environment: &Environment) {
        if let Some(vault) = &flags.vault {
            self.choose_vault(vault, environment);
        }
        let settings = &mut self.settings;
        if !flags.sources.is_empty() {
            let absolute =
                |(agent, folder): &(Agent, PathBuf)| (*agent, environment.absolute(folder));
            settings.sources = flags.sources.iter().map(absolute).collect();
        }
        for (model, flag) in settings.models.iter_mut().zip(flags.models()) {
            if let Some(name) = flag {
                model.clone_from(name);
            }
        }
        settings.backend = flags.backend.clone().or(settings.backend.take());
        settings.auto_draw = flags.auto_draw.or(settings.auto_draw);
        settings.daily_tokens = flags.daily_tokens.or(settings.daily_tokens);
        settings.embedding_model =
            flags.embedding_model.clone().or(settings.embedding_model.take());
        settings.archive = flags.archive.or(settings.archive);
        if let Some(agents) = &flags.agents {
            let all = Profile::all(environment).into_iter();
            self.profiles = all.filter(|profile| agents.0.contains(&profile.agent)).collect();
        }
        self.codex_rules = flags.codex_rules.unwrap_or(self.codex_rules);
        self.replace_old_hooks = flags.replace_old_hooks.unwrap_or(self.replace_old_hooks);
        self.aliases = flags.aliases.unwrap_or(self.aliases);
        self.service = flags.service.unwrap_or(self.service);
        self.save_keys = flags.save_keys.unwrap_or(self.save_keys);
    }

    pub fn keys_file(&self, environment: &Environment) -> PathBuf {
        environment.keys_file(Some(&self.config), &self.settings.vault)
    }

    pub fn has_codex(&self) -> bool {
        self.profiles.iter().any(|profile| profile.agent == Agent::Codex)
    }
}

/// Sources in the config replace the profiles that the daemon would follow, so a second profile
/// has to be among them.
fn list_new_profiles(settings: &mut Settings, current: &[Profile], registered: &[Profile]) {
    let is_second = |new: &&Profile| {
        !registered.contains(new) && registered.iter().any(|it| it.agent == new.agent)
    };
    for source in current.iter().filter(is_second).flat_map(Profile::sources) {
        if !settings.sources.is_empty() && !settings.sources.contains(&source) {
            settings.sources.push(source);
        }
    }
}
