//! The unit and the plist. Each template is valid as it stands, and two of its lines are replaced.

pub type Variable = (&'static str, String);

const UNIT: &str = include_str!("../../../systemd/stillroom.service");
const PLIST: &str = include_str!("../../../launchd/stillroom.plist");

pub fn unit(daemon: &str, variables: &[Variable]) -> String {
    fill(UNIT, |line| match line.split_once('=')?.0 {
        "ExecStart" => Some(format!("ExecStart={}\n", unit_string(daemon))),
        "Environment" => Some(variables.iter().map(unit_variable).collect()),
        _ => None,
    })
}

pub fn unit_variable((name, value): &Variable) -> String {
    format!("Environment={}\n", unit_string(&format!("{name}={value}")))
}

pub fn plist(daemon: &str, variables: &[Variable]) -> String {
    fill(PLIST, |line| {
        if line.contains("/stillroomd</string>") {
            return Some(format!("    <string>{}</string>\n", xml(daemon)));
        }
        line.contains("<key>PATH</key>").then(|| variables.iter().map(plist_variable).collect())
    })
}

pub fn plist_variable((name, value): &Variable) -> String {
    format!("    <key>{name}</key><string>{}</string>\n", xml(value))
}

fn fill(template: &str, replacement: impl Fn(&str) -> Option<String>) -> String {
    let lines = template.split_inclusive('\n');
    lines.map(|line| replacement(line).unwrap_or_else(|| line.to_owned())).collect()
}

/// systemd reads C escapes within quotes, and `%` starts a specifier.
fn unit_string(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    format!("\"{}\"", escaped.replace('%', "%%"))
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
