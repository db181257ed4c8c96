//! The addresses of remotes, in their many spellings. Pure.

use std::borrow::Cow;

/// In an HTTP address even the user name is often a token.
pub fn without_credentials(remote: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = remote.split_once("://") else { return remote.into() };
    match rest.split('/').next().and_then(|authority| authority.rsplit_once('@')) {
        Some((user, _)) if scheme.starts_with("http") || user.contains(':') => {
            format!("{scheme}://{}", &rest[user.len() + 1..]).into()
        }
        _ => remote.into(),
    }
}

/// `host/path` in lower case, the same for every way to address one remote.
/// Returns nothing for what is no network address.
pub fn canonical_remote(remote: &str) -> Option<String> {
    let (authority, path) = match remote.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => remote.split_once(':').filter(|(authority, _)| !authority.contains('/'))?,
    };
    let host = authority.rsplit('@').next()?.split(':').next()?;
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    (!host.is_empty() && !path.is_empty()).then(|| format!("{host}/{path}").to_lowercase())
}

/// Like [`canonical_remote`], but also takes `host/path` itself, or the start of that.
pub fn remote_prefix(address: &str) -> Option<String> {
    let address = address.trim();
    let has_host = address.split('/').next()?.contains('.') && !address.starts_with('.');
    canonical_remote(address).or_else(|| {
        let host_alone = || Some(address.trim_end_matches('/').to_lowercase());
        has_host.then(|| canonical_remote(&format!("ssh://{address}")).or_else(host_alone))?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_of_a_remote_is_the_same_remote() {
        for remote in [
            "git@Example.com:acme/app.git",
            "https://u:p@example.com:8443/Acme/app/",
            "ssh://git@example.com/acme/app",
        ] {
            assert_eq!(canonical_remote(remote).as_deref(), Some("example.com/acme/app"));
        }
        assert_eq!(canonical_remote("/srv/git/a:b.git"), None);
        let prefixes = ["Example.com/acme/", "example.com", "~/code/app", "../app.git"];
        let expected = [Some("example.com/acme".into()), Some("example.com".into()), None, None];
        assert_eq!(prefixes.map(remote_prefix), expected);
    }

    #[test]
    fn tokens_leave_an_address_and_ssh_users_stay() {
        assert_eq!(without_credentials("https://t0ken@example.com/a@b"), "https://example.com/a@b");
        assert_eq!(without_credentials("ssh://git@example.com/a"), "ssh://git@example.com/a");
    }
}
