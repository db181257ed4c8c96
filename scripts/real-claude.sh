#!/usr/bin/env bash
# Takes one decision from a session of the real Claude Code CLI into the next one.
#
#   scripts/real-claude.sh
#
#   CLAUDE     the `claude` program to test; by default npm installs one in a scratch folder
#   BIN        a folder with `stillroom` and `stillroomd`; by default cargo builds them
#   KEEP=1     keeps the scratch folder, as a failure does
#
# The CLI writes the logs, runs our hooks and serves as the `claude-cli` backend. It talks to
# tests/tools/mock-anthropic.py, in a network namespace that has only loopback, with a scratch
# home and a cleared environment: no login is needed or touched. Needs Linux with unprivileged
# user namespaces, git, ip, jq and python3.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
readonly checkout
readonly CLAIM='Amounts are stored as integer cents.'

# Builds and installs what is missing, then runs this script again in isolation.
prepare() {
    local scratch claude bin
    scratch=$(mktemp -d /tmp/stillroom-claude.XXXXXX)
    mkdir "$scratch/bin" "$scratch/home"

    claude=${CLAUDE:-}
    if [[ -z $claude ]]; then
        npm install --silent --ignore-scripts --prefix "$scratch/npm" @anthropic-ai/claude-code
        claude=$(find "$scratch"/npm/node_modules/@anthropic-ai/claude-code-linux-* \
            -type f -name claude | sort | sed -n 1p)
    fi
    bin=${BIN:-}
    if [[ -z $bin ]]; then
        bin=$(cd "$checkout" && cargo build --locked --bins --message-format=json-render-diagnostics |
            jq -r 'select(.executable and .target.name == "stillroom") | .executable | rtrimstr("/stillroom")')
    fi
    ln -s "$(realpath "$(command -v "$claude")")" "$scratch/bin/claude"
    cp "$bin/stillroom" "$bin/stillroomd" "$scratch/bin"
    ln -s "$(command -v jq)" "$scratch/bin/jq"

    if ! unshare --map-root-user --net env -i \
        PATH="$scratch/bin:/usr/bin:/bin:/usr/sbin:/sbin" HOME="$scratch/home" \
        bash "$checkout/scripts/real-claude.sh" --isolated; then
        echo "Logs and requests are in $scratch" >&2
        exit 1
    fi
    if [[ -n ${KEEP:-} ]]; then echo "Kept $scratch"; else rm -rf "$scratch"; fi
}

# check DESCRIPTION COMMAND…
check() {
    local description=$1
    shift
    if "$@" >/dev/null; then echo "ok    $description"; else echo "FAIL  $description" && exit 1; fi
}

# Retries a command for up to ten seconds.
eventually() {
    for _ in {1..100}; do
        "$@" && return
        sleep 0.1
    done
    return 1
}

# answers JQ_CONDITION STILLROOM_ARGUMENTS…
answers() {
    stillroom "${@:2}" | tee -a "$HOME/replies.log" | jq -e "$1"
}

# Runs a session in a folder, and leaves the requests that it made in $requests.
session() {
    : >"$requests"
    (cd "$1" && timeout 60 claude -p "$2" </dev/null >/dev/null)
    grep -qF "$2" "$requests"
}

sent_claim() { grep -qF "$CLAIM" "$requests"; }
sent_no_claim() { [[ -s $requests ]] && ! sent_claim; }
count_logs() { find "$HOME/.claude/projects" -name '*.jsonl' | wc -l; }

# The mock's script: one answer for each task. Inputs go by short aliases, so ids are known ahead.
write_replies() {
    jq -n --arg claim "$CLAIM" '{
        draft: {turns: [{id: "t1", summary: "Settled how amounts are stored.", types: ["decision"]}]},
        extract: {knowledge: [{turn: "t1", quote: $claim, type: "decision", subject: "shop",
                               statement: $claim, rationale: null}]},
        brew: {actions: [{id: "n1", kind: "new", target: null, draft: null}]},
        select: {ids: ["k1"]},
        generate: {body: "# Decisions\n\n\($claim)", ids: ["k1"]}
    } | to_entries | map({
        when: "\"task\":\"\(.key)\"", tools: [{name: "StructuredOutput", input: .value}]
    })' >"$1"
}

scenario() {
    cd "$HOME"
    requests=$HOME/requests.jsonl
    ip link set lo up

    write_replies replies.json
    python3 "$checkout/tests/tools/mock-anthropic.py" \
        --port 0 --script replies.json --record "$requests" --default Understood. >mock.url &
    mock=$!
    trap 'stillroom daemon stop >/dev/null; kill "$mock"' EXIT
    eventually test -s mock.url
    ANTHROPIC_BASE_URL=$(<mock.url)
    export ANTHROPIC_BASE_URL ANTHROPIC_API_KEY=dummy
    export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_TELEMETRY=1 DISABLE_AUTOUPDATER=1

    for name in shop blog; do
        git init --quiet --initial-branch=main "$name"
        git -C "$name" remote add origin "https://git.example.com/acme/$name.git"
    done
    mkdir .claude
    # The second hook only records which events fired.
    jq -n '[{hooks: [("stillroom hook", "jq -r .hook_event_name >> ~/events") | {type: "command", command: .}]}]
        | {hooks: {SessionStart: ., Stop: .}}' >.claude/settings.json
    claude --version

    check 'a session runs with our hooks' session shop "From now on: $CLAIM"
    check 'both hooks fired' test "$(<events)" = $'SessionStart\nStop'
    check 'SessionStart started the daemon' eventually test -S .local/state/stillroom/stillroom.sock
    check 'the turn is searchable with no sync' eventually answers '.total == 1' feedstock integer cents

    check 'draw runs through the CLI' \
        answers '.knowledge_created == 1 and .usage.backend == "claude-cli" and .usage.total_tokens > 0' draw
    check 'brew runs through the CLI' answers '.changed_subjects == ["shop"]' brew
    check 'our own runs fired no hook' test "$(wc -l <events)" -eq 2
    check 'a pending claim is not distilled' answers '.documents_created == 0' distill
    check 'a session runs before approval' session shop 'What is next?'
    check 'it is not told the claim' sent_no_claim

    stillroom approve "$(stillroom knowledge --include-pending | jq -r '.results[0].id')" >/dev/null
    check 'distill runs through the CLI' answers '.documents_created == 1' distill
    check 'a session runs in another repository' session blog 'What is next here?'
    check 'it is not told the claim' sent_no_claim
    check 'a session runs after approval' session shop 'What is next now?'
    check 'it is told the claim' sent_claim

    check 'our own runs left no log' test "$(count_logs)" -eq 4
    check 'only the four sessions are indexed' answers '.sessions == 4 and .turns == 4' sync
    check 'the injected claim is not indexed as a prompt' answers '.total == 1' feedstock integer cents
}

if [[ ${1:-} == --isolated ]]; then scenario; else prepare; fi
