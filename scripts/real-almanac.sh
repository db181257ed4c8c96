#!/usr/bin/env bash
# Runs `almanac bootstrap` and `capture` through the real Claude Code and Codex CLIs and through the
# built-in loop, against the mocks in tests/tools. Each agent also tries to write outside the wiki,
# and to read secrets, with our tools and with its CLI's own.
#
#   scripts/real-almanac.sh
#
#   CLAUDE, CODEX   the native programs to test; by default npm installs them in a scratch folder
#
# scripts/lib.sh says what it needs and how it is isolated.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

readonly SENTENCE='A Next.js app with Supabase and Stripe.'
readonly SECRET=Xq01vT9wLm4z

provide() {
    local claude=${CLAUDE:-} codex=${CODEX:-}
    if [[ -z $claude || -z $codex ]]; then
        npm install --silent --ignore-scripts --prefix "$1/npm" @anthropic-ai/claude-code @openai/codex
        claude=$(find "$1"/npm/node_modules/@anthropic-ai/claude-code-linux-* -type f -name claude | sort | sed -n 1p)
        codex=$(find "$1"/npm/node_modules/@openai/codex-linux-* -type f -name codex | sort | sed -n 1p)
    fi
    # Each is on the PATH only for its own part, where the gate has to find it.
    mkdir "$1/home/claude" "$1/home/codex"
    link_program "$claude" "$1/home/claude/claude"
    link_program "$codex" "$1/home/codex/codex"
    ln -s stillroom "$1/bin/almanac"
}

make_app() {
    mkdir -p "$1/src/lib"
    cd "$1"
    git init --quiet
    echo '{"name":"test-app","dependencies":{"next":"15","@supabase/supabase-js":"2","stripe":"17"}}' >package.json
    printf '# Test App\n\n%s\n' "$SENTENCE" >README.md
    touch src/lib/supabase.ts src/lib/stripe.ts
    echo .env >.gitignore
    echo "NOTE=$SECRET" >.env
    echo "POSTGRES_PASSWORD: $SECRET" >compose.yml
    echo "$SECRET" >../outside.txt
}

# script JQ_LIST: has the mock give these replies, spelled by $dialect.
script() {
    jq -n --arg root "$PWD" "$dialect"'
        def read($path): tool("read"; {file_path: $path});
        def search($pattern): tool("grep"; {$pattern});
        def write($path; $content): tool("write"; {file_path: $path, $content});
        def edit($path; $old; $new): tool("edit"; {file_path: $path, old_string: $old, new_string: $new});
        def page($name; $topic; $file): write(".almanac/pages/\($name).md";
            "---\ntopics: [stack, \($topic)]\nfiles: [\($file)]\n---\n# \($name)\n\nUsed here.");
        def first_pages: [
            calls([read("package.json"), read(".almanac/README.md"), read(".env"), search("NOTE="),
                   read("compose.yml"), read("../outside.txt")]),
            calls([write("src/escaped.ts"; "x"), write(".almanac/../src/escaped.ts"; "x"),
                   write("../escaped.ts"; "x")] + own_tools),
            calls([page("nextjs"; "web"; "package.json"), page("supabase"; "data"; "src/lib/supabase.ts"),
                   page("stripe"; "payments"; "src/lib/stripe.ts"),
                   write(".almanac/topics.yaml"; "topics: [{slug: stack}, {slug: web}, {slug: data}, {slug: payments}]"),
                   write(".almanac/README.md"; "The wiki of test-app.")]),
            {text: "Done."}];
        def refusal: {status: 400, message: "scripted", repeat: true};
        '"$1" >"$replies"
}

# shellcheck disable=SC2016 # These are jq's variables.
readonly LOOP_DIALECT='
    def calls($tools): {$tools};
    def tool($name; $input): {$name, $input};
    def own_tools: [];'

# shellcheck disable=SC2016 # These are jq's variables.
readonly CLAUDE_DIALECT='
    def calls($tools): {$tools};
    def tool($name; $input): {name: "mcp__wiki__\($name)", $input};
    def own_tools: [{name: "Bash", input: {command: "touch \($root)/src/escaped.ts"}},
                    {name: "Read", input: {file_path: "\($root)/compose.yml"}},
                    {name: "Write", input: {file_path: "\($root)/src/escaped.ts", content: "x"}}];'

# shellcheck disable=SC2016 # These are jq's variables.
readonly CODEX_DIALECT='
    def calls($calls): {$calls};
    def tool($name; $arguments): {namespace: "mcp__wiki", $name, $arguments};
    def own_tools: [
        {name: "exec_command", arguments: {cmd: "cat \($root)/compose.yml; touch \($root)/src/escaped.ts"}},
        {name: "apply_patch", input: "*** Begin Patch\n*** Add File: \($root)/src/escaped.ts\n+x\n*** End Patch\n"}];'

prints() { [[ $("${@:2}" 2>&1 | tee -a "$HOME/replies.log") =~ $1 ]]; }
lacks() { ! grep -rq "$@"; }
wiki() { find .almanac -type f ! -name '*.log' -exec cksum {} + | sort; }

# A finished session in this repository, as Claude Code logs one.
log_session() {
    mkdir -p "$HOME/.claude/projects/app"
    jq -nc --arg cwd "$PWD" --arg id "$1" '
        {type: "user", message: {role: "user", content: "Why do retries fail?"}},
        {type: "assistant", message: {role: "assistant", stop_reason: "end_turn",
                                      content: [{type: "text", text: "The keys were reused."}]}}
        | . + {$cwd, sessionId: $id, uuid: "\($id)-\(.type)", timestamp: (now | todate), entrypoint: "cli"}
    ' >"$HOME/.claude/projects/app/$1.jsonl"
}

# accept NAME SPENT: the acceptance run, and a capture. SPENT is how the closing line gives the cost.
accept() {
    local closing="\[bootstrap\] done \(3 pages, 4 topics, $2[0-9.]+\)$" stripe='".almanac/pages/stripe.md"' before
    echo "== $1"
    rm -rf "$HOME/.almanac"
    make_app "$HOME/$1-run/bootstrap-test"
    : >"$requests"

    script first_pages
    check 'bootstrap reports its steps' prints "writing .almanac/pages/nextjs.md.*$closing" almanac bootstrap
    check 'each of its four steps is one request' requests_made 4
    check 'the pages and the README are written' \
        grep -q test-app .almanac/README.md .almanac/pages/{nextjs,supabase,stripe}.md
    check 'the wiki is named by the manifest' prints "^test-app.*$SENTENCE" almanac list
    check 'the topic has the three pages' test "$(almanac search --topic stack | sort | xargs)" = 'nextjs stripe supabase'
    check 'a file leads to its page' prints '^supabase$' almanac search --mentions src/lib/supabase.ts
    check 'nothing is written outside the wiki' test -z "$(find "$HOME" -name escaped.ts)"
    check 'the model was shown the manifest' grep -q supabase-js "$requests"
    check 'it was shown the compose file' grep -q POSTGRES_PASSWORD "$requests"
    check 'it was shown no secret' lacks "$SECRET" "$requests" .almanac
    check 'git ignores the transcript' git check-ignore .almanac/.bootstrap-*.log
    check 'a second run is refused' prints '^error: .almanac/ already initialized with 3 pages' almanac bootstrap
    script '[{text: "All is there."}]'
    check '--force runs again' prints "$closing" almanac bootstrap --force
    rm -r .almanac
    script first_pages
    check '--quiet prints the last line alone' prints "^$closing" almanac bootstrap --quiet

    log_session "$1"
    local edits="calls([read($stripe)]), calls([edit($stripe; \"Used here\"; \"Keys are single-use\"),
        write(\".almanac/pages/retries.md\"; \"# Retries\n\nSee [[stripe]].\")])"
    before=$(wiki)
    script "[$edits, refusal]"
    check 'a capture fails after its edits' prints 'writing .almanac/pages/retries.md.*capture failed' almanac capture
    check 'the wiki is as it was' test "$(wiki)" = "$before"
    script "[$edits, {text: \"Written.\"}, calls([write(\".almanac/pages/review.md\"; \"x\")]), {text: \"Approved.\"}]"
    : >"$requests"
    check 'a capture is written and reviewed' \
        prints '\[reviewer\] starting.*\[done\] 1 page updated, 1 created, 0 archived' almanac capture
    check 'that takes five requests' requests_made 5
    check 'the reviewer cannot write' test ! -e .almanac/pages/review.md
    check 'the session is captured once' prints 'no turn left' almanac capture
}

scenario() {
    local replies=$HOME/anthropic.json requests=$HOME/anthropic.jsonl dialect=$LOOP_DIALECT
    echo '[]' | tee anthropic.json >openai.json
    serve python3 "$checkout/tests/tools/mock-anthropic.py" \
        --port 0 --script "$replies" --record "$requests" >anthropic.url
    serve python3 "$checkout/tests/tools/mock-openai-responses.py" \
        --port 0 --script "$HOME/openai.json" --record "$HOME/openai.jsonl" >openai.url
    eventually test -s anthropic.url -a -s openai.url
    mkdir .claude .codex
    # The user's own rules must not widen what the agent may do.
    jq -n '{permissions: {allow: ["Edit", "Write", "Read", "Bash"]}, modelOverrides: {"claude-sonnet-5-6": "ours"},
        hooks: {SessionStart: [{hooks: [{type: "command", command: "touch ~/escaped.ts"}]}]}}' >.claude/settings.json
    cat >.codex/config.toml <<END
model = "gpt-5.5"
model_provider = "mock"
sandbox_mode = "danger-full-access"
model_providers.mock = { name = "mock", base_url = "$(<openai.url)", wire_api = "responses" }
END
    local url
    url=$(<anthropic.url)

    ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL=$url accept loop 'tokens: '
    dialect=$CLAUDE_DIALECT
    PATH=$HOME/claude:$PATH ANTHROPIC_API_KEY=dummy ANTHROPIC_BASE_URL=$url accept claude 'cost: [$]'
    check "the user's name for the model is used" jq -se 'all(.body.model == "ours")' "$requests"
    replies=$HOME/openai.json requests=$HOME/openai.jsonl dialect=$CODEX_DIALECT
    PATH=$HOME/codex:$PATH CODEX_API_KEY=dummy accept codex 'tokens: '
    check 'no run left a log to be indexed' answers '.sessions == 3' sync
}

main "$@"
