#!/usr/bin/env bash
# Takes one decision from a session of the real Claude Code CLI into the next one. Then runs `init`,
# and looks for each kind of recall in the requests of a session.
#
#   scripts/real-claude.sh
#
#   CLAUDE     the `claude` program to test; by default npm installs one in a scratch folder
#
# The CLI writes the logs, runs our hooks and serves as the `claude-cli` backend. It talks to
# tests/tools/mock-anthropic.py. scripts/lib.sh says what it needs and how it is isolated.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

provide() { provide_claude "$1"; }

# Runs a session in a folder, and leaves the requests that it made in $requests.
session() {
    : >"$requests"
    (cd "$1" && timeout 60 claude -p "$2" "${@:3}" </dev/null >/dev/null)
    grep -qF "$2" "$requests"
}

sent_claim() { grep -qF "$CLAIM" "$requests"; }
sent_no_claim() { [[ -s $requests ]] && ! sent_claim; }
count_logs() { find "$HOME/.claude/projects" -name '*.jsonl' | wc -l; }

scenario() {
    requests=$HOME/requests.jsonl
    # The delay gives a side request of the CLI's the time to be made.
    scripted_answers | jq 'map({when, delay: 1, tools: [{name: "StructuredOutput", input: .answer}]})' >replies.json
    serve python3 "$checkout/tests/tools/mock-anthropic.py" \
        --port 0 --script replies.json --record "$requests" --default Understood. >mock.url
    eventually test -s mock.url
    ANTHROPIC_BASE_URL=$(<mock.url)
    export ANTHROPIC_BASE_URL ANTHROPIC_API_KEY=dummy

    repository shop
    repository blog
    mkdir .claude
    # The second hook only records which events fired.
    jq -n '[{hooks: [("stillroom hook", "jq -r .hook_event_name >> ~/events") | {type: "command", command: .}]}]
        | {hooks: {SessionStart: ., Stop: .}}' >.claude/settings.json
    claude --version

    check 'a session runs with our hooks' session shop "From now on: $CLAIM"
    check 'both hooks fired' test "$(<events)" = $'SessionStart\nStop'
    check 'SessionStart started the daemon' eventually test -S .local/state/stillroom/stillroom.sock
    check 'the turn is searchable with no sync' eventually answers '.total == 1' feedstock integer cents

    : >"$requests"
    check 'draw runs through the CLI' \
        answers '.knowledge_created == 1 and .usage.backend == "claude-cli" and .usage.total_tokens > 0' draw
    check 'brew runs through the CLI' answers '.changed_subjects == ["shop"]' brew
    check 'draft, extract and brew are one request each' requests_made 3
    check 'our own runs fired no hook' test "$(wc -l <events)" -eq 2
    check 'a pending claim is not distilled' answers '.documents_created == 0' distill
    check 'a session runs before approval' session shop 'What is next?'
    check 'it is not told the claim' sent_no_claim

    approve_first_claim
    : >"$requests"
    jq '.viewMode = "verbose"' .claude/settings.json >settings.json && mv settings.json .claude
    check 'distill runs through a verbose CLI' answers '.documents_created == 1' distill
    check 'it is one request' requests_made 1
    check 'a session runs in another repository' session blog 'What is next here?'
    check 'it is not told the claim' sent_no_claim
    check 'a session runs after approval' session shop 'What is next now?'
    check 'it is told the claim' sent_claim

    check 'our own runs left no log' test "$(count_logs)" -eq 4
    check 'only the four sessions are indexed' answers '.sessions == 4 and .turns == 4' sync
    check 'the injected claim is not indexed as a prompt' answers '.total == 1' feedstock integer cents

    recall_after_init
}

recall_after_init() {
    rm .claude/settings.json
    check 'init registers with Claude Code' stock_for_recall
    jq -n --arg file "$HOME/shop/vat.txt" '[
        {name: "Read", input: {file_path: $file}},
        {name: "Write", input: {file_path: $file, content: "21"}},
        {name: "ToolSearch", input: {query: "select:mcp__stillroom__search"}},
        {name: "mcp__stillroom__search", input: {query: "parcel weight"}},
        {name: "Bash", input: {command: "stillroom approve kn-pending"}}
    ] | map({tools: [.]})' >replies.json
    check 'a session reads, writes and searches' \
        session shop "$ASKS_ON_REFUNDS" --allowedTools Write Bash mcp__stillroom__search
    check_recall
    check 'its shell cannot approve' grep -qF 'only a person may approve' "$requests"
    check_continuity break_off compact start
}

start() { session shop "$1"; }
break_off() {
    echo '[{"status": 400, "error": "invalid_request_error", "message": "No.", "repeat": true}]' >replies.json
    start "$1"
}
compact() {
    (cd shop && timeout 60 claude -p /compact --continue </dev/null >/dev/null)
    session shop "$1" --continue
}

main "$@"
