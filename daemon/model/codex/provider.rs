//! Carries the user's model and provider over from Codex's config, which is otherwise ignored. Pure.

use toml::{Table, Value};

/// The top-level keys that say which model answers, where, and under which login.
const CARRIED: &[&str] = &[
    "model",
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
];

/// Holds keys, so it has no `Debug`.
#[derive(Default)]
pub struct Provider {
    /// Each is a `key=value` for `-c`.
    pub settings: Vec<String>,
    /// The variables that the provider's entry refers to.
    pub variables: Vec<String>,
    /// Values that the config spells out. As arguments, every user of the machine could read them.
    pub secrets: Vec<(String, String)>,
}

impl Provider {
    pub fn read(config: &str) -> Result<Self, toml::de::Error> {
        let config: Table = config.parse()?;
        let carried = CARRIED.iter().filter_map(|&key| Some(format!("{key}={}", config.get(key)?)));
        let mut provider = Self { settings: carried.collect(), ..Self::default() };
        let chosen = config.get("model_provider").and_then(Value::as_str).and_then(|name| {
            Some((name, config.get("model_providers")?.get(name)?.as_table()?.clone()))
        });
        if let Some((name, mut entry)) = chosen {
            let headers = entry.get("env_http_headers").and_then(Value::as_table);
            let named = headers.into_iter().flat_map(Table::values).chain(entry.get("env_key"));
            provider.variables = named.filter_map(Value::as_str).map(str::to_owned).collect();
            provider.move_secrets(&mut entry);
            let providers = Table::from_iter([(name.to_owned(), entry.into())]);
            provider.settings.push(format!("model_providers={}", Value::from(providers)));
        }
        Ok(provider)
    }

    fn move_secrets(&mut self, entry: &mut Table) {
        let mut hide = |secret: &Value| {
            let variable = format!("STILLROOM_PROVIDER_{}", self.secrets.len());
            self.secrets.push((variable.clone(), secret.as_str().unwrap_or_default().to_owned()));
            Value::from(variable)
        };
        if let Some(token) = entry.remove("experimental_bearer_token") {
            entry.entry("env_key").or_insert_with(|| hide(&token));
        }
        if let Some(Value::Table(headers)) = entry.remove("http_headers")
            && let Value::Table(named) =
                entry.entry("env_http_headers").or_insert(Table::new().into())
        {
            for (header, value) in headers {
                named.entry(header).or_insert_with(|| hide(&value));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_chosen_provider_is_carried_and_no_secret_becomes_an_argument() {
        let provider = Provider::read(
            r#"
            model_provider = "work"
            notify = ["beep"]
            mcp_servers.docs.command = "docs"
            model_providers.other.base_url = "https://other.example"
            [model_providers.work]
            experimental_bearer_token = "hunter2"
            http_headers.X-Key = "hunter3"
            env_http_headers.X-Team = "TEAM"
            "#,
        )
        .unwrap();
        let expected = r#"
            model_provider = "work"
            [model_providers.work]
            env_key = "STILLROOM_PROVIDER_0"
            env_http_headers = { X-Team = "TEAM", X-Key = "STILLROOM_PROVIDER_1" }
        "#;
        assert_eq!(
            provider.settings.join("\n").parse::<Table>().unwrap(),
            expected.parse().unwrap()
        );
        assert_eq!(provider.variables, ["TEAM"]);
        assert_eq!(provider.secrets[1], ("STILLROOM_PROVIDER_1".into(), "hunter3".into()));
    }
}
