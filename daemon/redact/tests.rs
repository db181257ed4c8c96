//! What goes and what stays, through all the rules together.

use super::*;

#[test]
fn keys_are_removed_wherever_they_stand() {
    let filler = "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8";
    let prefixes = [
        "sk-ant-api03-",
        "sk-proj-",
        "sk-",
        "sk_live_",
        "ghp_",
        "github_pat_",
        "xoxb-",
        "AIza",
        "hf_",
        "GOCSPX-",
        "dop_v1_",
        "shpat_",
        "AGE-SECRET-KEY-1",
    ];
    for prefix in prefixes {
        assert_eq!(redact(&format!("鍵は{prefix}{filler}です")), "鍵は[REDACTED]です", "{prefix}");
    }
}

#[test]
fn only_the_secret_part_goes() {
    for (text, kept) in [
        ("postgres://app:p@ss@db/app", "postgres://app:[REDACTED]@db/app"),
        ("DB_PASSWORD=hunter two", "DB_PASSWORD=[REDACTED] two"),
        ("password: hunter22 please", "password: [REDACTED] please"),
        (r#"{"api_key": "two words"}"#, r#"{"api_key": "[REDACTED]"}"#),
        ("curl -H 'Authorization: Bearer abcdefgh1'", "curl -H 'Authorization: Bearer [REDACTED]'"),
        ("login --password s3cret99 --yes", "login --password [REDACTED] --yes"),
        ("DB_PASSWORD=pässwört", "DB_PASSWORD=[REDACTED]"),
        ("DB_PASSWORD=Summer.fun", "DB_PASSWORD=[REDACTED]"),
        ("DB_PASS=ab(cdef", "DB_PASS=[REDACTED]"),
        ("https://0123456789abcdef0123456789@host/a", "https://[REDACTED]@host/a"),
        ("/blob?sig=a1B2c3D4e5F6g7H8%3D&sp=r", "/blob?sig=[REDACTED]&sp=r"),
        (r"-----BEGIN PRIVATE KEY-----\nMIIE\nvQIB and", "[REDACTED] and"),
        ("a <private>b\nc</private> d", "a [REDACTED] d"),
        ("x eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2lnbmF0dXJl y", "x [REDACTED] y"),
        (
            "-----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ok",
            "[REDACTED] ok",
        ),
    ] {
        assert_eq!(redact(text), kept);
        assert_eq!(redact(kept), kept, "redacting twice changes nothing");
    }
}

#[test]
fn a_password_goes_whole_however_it_is_handed_over() {
    for form in [
        "DB_PASSWORD=@@",
        "password: `@@`",
        "**Password:** @@",
        "API key: @@",
        "const API_KEY: &str = \"@@\";",
        "password := \"@@\"",
        "os.environ[\"API_KEY\"] = '@@'",
        "OPENAI_KEY=@@",
        "curl -s -u admin:@@ host",
        "mysql -u root -p@@ app",
        "sshpass -p @@ ssh",
        "docker login -u me -p @@",
        "WITH PASSWORD '@@'",
        "aws configure set aws_secret_access_key @@",
        "Cookie: @@",
        "<password>@@</password>",
        "Server=db;Pwd=@@",
        "machine host login me password @@",
        "f(token=token,password=@@)",
    ] {
        let secret = if form.starts_with("Cookie") { "id=Xk9mQ2vLp7w4" } else { "Xk9(mQ2&vLp7w4" };
        assert_eq!(redact(&form.replace("@@", secret)), form.replace("@@", MARK));
    }
    assert_eq!(redact("POSTGRES_PASSWORD: correcthorse"), "POSTGRES_PASSWORD: [REDACTED]");
    assert_eq!(redact("redis://u:ab/cd9Xk@host/0"), "redis://u:[REDACTED]@host/0");
    assert_eq!(redact(r"A=1\nghp_a1B2c3D4e5F6g7H8i9J0k1"), r"A=1\n[REDACTED]");
}

#[test]
fn a_password_needs_no_digit() {
    for form in [
        "password = @@",
        "set db.password = @@ in the file",
        "password: @@",
        "user: me\npassword: @@\nport: 1",
        "{ password: @@, user: me }",
        "**Password:** @@.",
        "log in with password: @@ and tell me",
        "password=@@",
        "PASSWORD=@@",
    ] {
        for secret in ["hunter", "correcthorse", "supersecret", "xKfjQwpL", "p@ss-wörd"] {
            assert_eq!(redact(&form.replace("@@", secret)), form.replace("@@", MARK));
        }
    }
    assert_eq!(redact("api_key = abcdefghijklmnop"), "api_key = [REDACTED]");
    assert_eq!(redact("DB_PASSWORD=super_secret"), "DB_PASSWORD=[REDACTED]");
}

#[test]
fn code_and_prose_about_passwords_stay() {
    for text in [
        "password = input",
        "password = user_input\npassword = newPassword\nself.password = password",
        "password = await prompt()",
        "let password = candidate;",
        "password = given or default",
        "if password == expected",
        "token = self.token\ntoken = lookahead",
        "password: String",
        "fn login(password: Credential, token: &str)",
        "password: string;",
        "Password: required",
        "Enter your password: then press return.",
        "password: ********",
        "Token: invalid",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn ordinary_technical_text_stays() {
    for text in [
        "commit 15f19883c6c128f471ac11e88c274124f7666437 in f5abe3f2-13c5-414d-83eb-daefe962b69c",
        "/home/dev/task-management-system-for-teams/src/token.rs",
        "max_tokens=200000 and let token = lexer.next();",
        "The password: whatever the user typed. export TOKEN=$GITHUB_TOKEN",
        "git@example.com:acme/app.git and https://example.com:8080/a@b",
        "connect(token=read_token())",
        "SSH_KEY=/home/dev/.ssh/id_ed25519 PRIVATE_KEY='~/key.pem' secret: /run/secrets/db1",
        "PASSWORD=settings.DB_PASSWORD, PASSWORD=os.environ['A'], PASSWORD=<yours>",
        "Why does Doxygen print `<private>` here?",
        "getpass(\"Enter password: \") + ask(\"name\")",
        "let token = base64::encode(x); token: Uint8Array, first_pass=True, Client(token=token)",
        "http://localhost:3000?email=a@b.com and SORT_KEY=created_at and password = self.config2.password",
    ] {
        assert_eq!(redact(text), text);
    }
}

/// What a row has between `«` and `»` must go, and all else must stay.
fn assert_redacted(rows: &[&str]) {
    let secret = Regex::new("(?s)«.*?»").unwrap();
    let wrong: Vec<_> = rows
        .iter()
        .filter_map(|row| {
            let kept = secret.replace_all(row, MARK);
            let redacted = redact(&row.replace(['«', '»'], "")).into_owned();
            (redacted != kept || redact(&kept) != kept).then_some((row, redacted))
        })
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_secret_that_resembles_code_or_prose_goes() {
    assert_redacted(&[
        "SECRET_KEY=«django_insecure_super_key»",
        "API_TOKEN=«my_long_random_key»",
        "JWT_SECRET=«qwfpbjluyarstKey»",
        "password=«correct_horse_key»",
        "DB_PASSWORD: «hunterTwoPw»",
        "DB_PASSWORD=«SUPERSECRET» password=«super_secret» password=«admin_pass»",
        "password: «wicked»",
        "password: «hunter» user: bob",
        "password = «hunter»;",
        "db_password = «hunter»",
        "connect(\"host=db password=«hunter»\")",
        "DISCORD_TOKEN=«MTk4NjIyNDgzNDcxOTI1MjQ4.Cl2FMQ.ZnCjm1XVW7vRze4b7Cq4se7kKWs»",
        "MAPBOX_TOKEN=«pk.abc123def456.ghi789jkl»",
        "api_key=«f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6.AbCdEf1234567890»",
        "password: «john.doe99»",
        "password=«Xk(9mQ2vLp»",
        "password=«xK[9mQ2vLp»",
        "password=«Xk(9m)Q2vLp»",
        "SECRET_KEY=«django-insecure-a(b#c$d9Xk»",
        "AWS_SECRET_ACCESS_KEY=«/Xk9mQ2vLp7w4/K7MDENG/bPxRfiCY»",
        "SECRET=\"«+Xk9mQ2vLp7w4abc==»\"",
        "password = \"«)Xk9mQ2vLp7w4»\"",
        "API_TOKEN=«-Xk9mQ2vLp7w4»",
        "token: «15f19883c6c128f471ac11e88c274124f7666437»",
        "AZURE_KEY=«f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6»",
    ]);
}

#[test]
fn a_secret_goes_under_any_spelling_of_its_name_and_sign() {
    assert_redacted(&[
        "DB_PASSWORD_PROD=«Xk9mQ2vLp7w4» DB_PASSWORD_PROD=«hunter»",
        "API_KEY_2=«Xk9mQ2vLp7w4»",
        "TOKEN_GITHUB=«Xk9mQ2vLp7w4»",
        "PASSWORD_RESET_TOKEN=«hunter»",
        "db_pass=«Xk9mQ2vLp7w4» pwd=«Xk9mQ2vLp7w4» PASS=«Xk9mQ2vLp7w4»",
        "db_pwd: «Xk9mQ2vLp7w4» { pass: '«hunter2»' }",
        r#"password = r"«a b»", password = b"«c»", password = """«d"e»""""#,
        r##"let password = r#"«a"b»"#;"##,
        "password: “«hunter»”",
        "password\t=\t«Xk9mQ2vLp7w4»",
        "PASSWORD ?= «Xk9mQ2vLp7w4»",
        "\"password\":\n  \"«hunter»\"",
        "secret: |\n  «Xk9mQ2vLp7w4»",
        "ENV DB_PASSWORD «Xk9mQ2vLp7w4»\nENV PASSWORD «hunter»",
        "- name: DB_PASSWORD\n  value: «Xk9mQ2vLp7w4»",
        r#"{"name": "DB_PASSWORD", "value": "«hunter»"}"#,
        r#"{"password":"«Xk9m\"Q2vLp7w4»"}"#,
        r#"{\"password\":\"«Xk9m\\\"Q2vLp7w4»\"}"#,
    ]);
}

#[test]
fn a_secret_goes_from_urls_commands_and_headers() {
    assert_redacted(&[
        "smtp://me@corp.com:«Xk9mQ2vLp7w4»@smtp.corp.com:587",
        "postgres://u:«a/b/c9Xk»@h/db",
        "postgres://u:«123/abcXk»@h/db",
        "postgres://u:«p#ss?w0rd»@h/db redis://:«1234»@h",
        "http://localhost:80/?to=postgres://u:«hunter»@h",
        "curl \\\n -u admin:«Xk9mQ2vLp7w4» host",
        "mysql -u root \\\n -p«Xk9mQ2vLp7w4»",
        "docker login -u me \\\r\n-p «Xk9mQ2vLp7w4»",
        "\x1b[32m«ghp_a1B2c3D4e5F6g7H8i9J0k1»\x1b[0m",
        "x%3D«ghp_a1B2c3D4e5F6g7H8i9J0k1» _«ghp_a1B2c3D4e5F6g7H8i9J0k1»_",
        "Authorization: ApiKey «Xk9mQ2vLp7w4»",
        "Authorization: SSWS «a1B2c3D4e5F6g7H8i9J0k1»",
        "cookie: «sid=Xk9mQ2vLp7w4»",
        "«-----BEGIN OPENSSH PRIVATE KEY-----\n  b3BlbnNzaC1rZXktdjEAAAAA\n  MoreXk9»",
        "«-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES,00\n\nMIIEXk9»",
        "«eyJhbGciOiJIUzI1NiJ9.e30.ZRrHA1JJJW8opsbCGfG»",
    ]);
}

#[test]
fn what_only_stands_near_a_telling_name_stays() {
    assert_redacted(&[
        "PRIVATE_KEY=certs/server1.pem SSH_KEY=/data/keys/id_ed25519 PWD=/work",
        "refresh_token src/auth/oauth2.rs",
        "fix get_token 15f19883c6c128f471ac11e88c274124f7666437",
        "CACHE_KEY=15f19883c6c128f471ac11e88c274124f7666437",
        "BUILD_KEY=15f19883c6c128f471ac11e88c274124f7666437",
        "IDEMPOTENCY_KEY=f5abe3f2-13c5-414d-83eb-daefe962b69c",
        "token = current_lexeme\ntoken = tokenizer_output\ntoken = cancellationSource",
        "password: Credential\nprivateKey: CryptoKeyPair\npassword: varchar\nAPI_KEY: string;",
        "f(password = candidate, x = 1)",
        "Client(api_key=key, token=other)\n  api_key=openai_key,\n  secret=settings.signer,",
        "token = sha256(text)\ntoken = sign(claims,\n  key)\nToken::Number1",
        "def read(name, pwd=None):\n  password: t.Any = None\ntoken = input.parse::<Token>()",
        "Private key: absent\nPassword: incorrect",
        "Fix password: validation and hashing",
        "TOKEN_URL=https://example.com/oauth2token TOKEN_TTL=3600 token_expiry=2026-01-01T00:00:00Z",
        "--- PASS: TestSha256Sum\nbypass=always render_pass = shadow\ntests pass: 120",
        "if not password:\n    raise Missing\n\"password\":\n  \"type\": 1",
        "url = \"?password=\"+typed+\"&a\"",
        "DB_PASSWORD=\nDB_HOST=db1234567890",
        "https://registry.io:5000/app@sha256:15f19883 http://web:3000/@vite/client",
        "git+ssh://git@example.com:team/app@v1 postgres://db:5432/app?user=me@corp.com",
        "curl host\nls -u a:b",
    ]);
}

#[test]
fn a_value_goes_by_its_own_look_in_a_spelling_that_no_rule_lists() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut tried, mut missed) = (0, Vec::new());
    for form in [
        "db:5432:shop:app:@@",
        "rabbitmqctl add_user app @@",
        "the admin account uses @@, please keep it out of git",
        "os.environ.setdefault('MAILER', '@@')",
        "https://api.example.com/v1?k=@@&page=2",
        "jdbc:db2:scott/@@@db:1521",
        "| admin | @@ |",
        "鍵は@@です",
    ] {
        for length in (12..=40).cycle().take(200) {
            let secret: String = (0..length).map(|_| random.alphanumeric()).collect();
            let text = form.replacen("@@", &secret, 1);
            tried += 1;
            missed.extend((redact(&text) != form.replacen("@@", MARK, 1)).then_some(text));
        }
    }
    assert!(missed.len() * 20 < tried, "{} of {tried}: {missed:#?}", missed.len());
}

#[test]
fn a_value_that_could_be_anything_goes_where_secrets_are_spoken_of() {
    assert_redacted(&[
        "the password is «hunter2», and my login is bob / «letmein123»",
        "I changed the root password to «Summer2024» yesterday",
        "net user admin «Tr0ub4dor&3» /add",
        "パスワード: «hunter»\nDas Passwort ist «hunter2»",
        "Here is the key:\n\n«f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6»",
        "try «f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6» as the api key",
        "heroku config:set MAILGUN=«f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6»",
        "Twilio(account, '«f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6»') corp/admin:«hunter2»@10.0.0.1",
        "os.environ.get('SECRET_KEY', '«sunshine-dev»'), and the passphrase is '«blue tiger lamp»'",
        "app password: «abcd efgh ijkl mnop», PIN: «482913»",
        "set -gx API_TOKEN «f5abe3f2-13c5-414d-83eb-daefe962b69c»",
        r#"{"auth": "«YWxpY2U6czNjcmV0WGs5bQ==»"}"#,
        "echo «hunter» | sudo -S ls; redis-cli -a «hunter» ping",
        "app:«hunter»@tcp(db:3306) auth=('me', '«hunter»') identified by '«hunter»'",
    ]);
}

#[test]
fn ids_checksums_and_names_in_code_stay() {
    assert_redacted(&[
        "toolu_01Xk9mQ2vLp7w4 call_Xk9mQ2vLp7w4 request id: Xk9mQ2vLp7w4 userId=Xk9mQ2vLp7w4",
        "integrity sha512-Xk9mQ2vLp7w4+Xk9mQ2vLp7w4== h1:Xk9mQ2vLp7w4Xk9mQ2vLp7w4=",
        "/tmp/Xk9mQ2vLp7w4/out index-Xk9mQ2vLp7w4.js https://example.com/d/Xk9mQ2vLp7w4/edit",
        "md5 f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6, ssh-ed25519 AAAAC3NzaC1lZDI1NTE5Xk9mQ2vLp7w4",
        "git diff 15f19883c6c128f471ac11e88c274124f7666437..HEAD at 20260112T112417Z",
        "Uint8ClampedArray, Ed25519PublicKey, getV2UserId, &AtomicU16, 0xFFEEDDCCBBAA9988u64",
        r#"assert_eq!(sum, "f1b2c3d4e5f6a7b8c9d0e1f2a3b4c5d6") _ZN4core3fmt5write17h1a2b3c4d5e6f7a8bE"#,
        "the sort key is createdAt2, as in Issue#1234",
        "hash the password with argon2id or pbkdf2, and encode it as base64",
        "format = %P%n%s%n%b%n%aI, sentBytes*10, react@18, cargo test -p crate2",
        "-----BEGIN PRIVATE KEY----- starts such a file",
    ]);
}

#[test]
fn types_labels_counts_and_placeholders_stay() {
    assert_redacted(&[
        "fn load() -> PKey<Private>, or Rsa<Private>?",
        r#"token = "(" pad_token="<pad>" eos_token="</s>" token: "color.primary""#,
        "permissions:\n  id-token: write\n  secret: inherit",
        r#""password": "Enter your password", "jsonwebtoken": "^9.0.2", csrf_token = "csrf""#,
        "Forgot password: resend",
        "max_token=4096 MAX_TOKEN=4096 cost_per_token=0.000015 first_token=120ms",
        "const REQUEST_TOKEN: u32 = 1038u32;",
        "Auth{Username: user, Password: pass}\nparams: { _csrf_token: csrfToken },",
        r#"API_KEY=your-key-here apiKey: "test-api-key" password: "{{ vault }}" TOKEN=ghp_xxxx"#,
        r#"curl -u "$user:$pass" postgres://user:password@host"#,
    ]);
}

proptest::proptest! {
    #![proptest_config(crate::mutation::config())]

    #[test]
    fn fuzz_no_text_around_a_key_saves_it(
        text in crate::mutation::damaged_text(&[
            r#"{"api_key": \"two\"} password: `a1` --token b2c3d4 postgres://a:b@c <private>"#,
        ]),
    ) {
        let key = "ghp_a1B2c3D4e5F6g7H8i9J0k1";
        proptest::prop_assert!(!redact(&[&text, key, &text].join(" ")).contains(key));
    }
}
