//! What a backend takes from its caller's environment.

use std::collections::HashMap;

use stillroom::MODEL_VARIABLES;

/// The caller's non-empty values for [`MODEL_VARIABLES`]. It holds keys, so it has no `Debug`.
pub struct Variables(HashMap<String, String>);

impl Variables {
    pub fn new(sent: &HashMap<String, String>) -> Self {
        let mut variables = sent.clone();
        variables
            .retain(|name, value| MODEL_VARIABLES.contains(&name.as_str()) && !value.is_empty());
        Self(variables)
    }

    pub fn api_url(&self) -> Option<&str> {
        self.first_of(&["STILLROOM_API_URL", "KNOWBREW_API_URL"])
    }

    pub fn api_key(&self) -> Option<&str> {
        self.first_of(&["STILLROOM_API_KEY", "KNOWBREW_API_KEY"])
    }

    pub fn ollama_host(&self) -> Option<&str> {
        self.first_of(&["OLLAMA_HOST"])
    }

    pub fn anthropic_key(&self) -> Option<&str> {
        self.first_of(&["ANTHROPIC_API_KEY"])
    }

    pub fn anthropic_url(&self) -> Option<&str> {
        self.first_of(&["ANTHROPIC_BASE_URL"])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    fn first_of(&self, names: &[&str]) -> Option<&str> {
        names.iter().find_map(|&name| self.0.get(name)).map(|value| value.trim())
    }
}
