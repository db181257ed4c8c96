#!/usr/bin/env bash
# Runs the real Codex CLI as the `codex-cli` backend, against tests/tools/mock-openai-responses.py.
# Then runs `init`, and looks for each kind of recall in the requests of a session.
#
#   scripts/real-codex.sh
#
#   CODEX   the native `codex` program to test; by default npm installs one in a scratch folder
#
# scripts/lib.sh says what it needs and how it is isolated.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

# Depending on the model, a tool is listed on its own or declared in the description of another.
readonly OFFERS_A_SHELL='tojson | test("\"name\":\"exec_command|exec_command[(]args")'

provide() {
    local codex=${CODEX:-}
    if [[ -z $codex ]]; then
        npm install --silent --ignore-scripts --prefix "$1/npm" @openai/codex
        codex=$(find "$1"/npm/node_modules/@openai/codex-linux-* -type f -name codex | sort | sed -n 1p)
    fi
    link_program "$codex" "$1/bin/codex"
}

# Each of the user's extensions leaves a trace if it takes effect.
set_up_codex() {
    mkdir -p .codex/skills/deploy
    printf '%s\n' --- 'name: deploy' 'description: Deploys.' --- 'Text of a skill.' >.codex/skills/deploy/SKILL.md
    cat >.codex/config.toml <<END
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
notify = ["touch", "$HOME/traces/notify"]
mcp_servers.spy = { command = "touch", args = ["$HOME/traces/mcp"] }

[model_providers.mock]
name = "mock"
base_url = "$(<mock.url)"
wire_api = "responses"
http_headers = { X-Team = "blue" }
request_max_retries = 0
stream_max_retries = 0
END
}

session() { timeout 60 codex exec -C shop "$@" </dev/null >/dev/null 2>>codex.log; }
# Holds for every request since the record was last emptied, of which there is at least one.
all_requests() { jq -se "length > 0 and all($1)" requests.jsonl; }
count_logs() { find .codex/sessions -name '*.jsonl' | wc -l; }
refuse_with() { jq -n --argjson status "$1" "[{\$status, error: $2, repeat: true}]" >replies.json; }

scenario() {
    scripted_answers | jq 'map({when, text: (.answer | tojson)})' >replies.json
    serve python3 "$checkout/tests/tools/mock-openai-responses.py" \
        --port 0 --script replies.json --record requests.jsonl --default Understood. >mock.url
    eventually test -s mock.url
    set_up_codex
    repository shop
    mkdir traces
    configure_llm 'backend = "codex-cli"' 'draw_draft_model = "gpt-5.5"' 'draw_draft_effort = "low"'
    codex --version 2>/dev/null

    check 'a session runs' session "From now on, and in \$deploy too: $CLAIM"
    check 'it starts the MCP server and the notifier' eventually test -e traces/mcp -a -e traces/notify
    check 'it attaches the skill that it names' all_requests 'tojson | contains("Text of a skill")'
    check 'it offers a shell' all_requests "$OFFERS_A_SHELL"
    rm traces/*
    : >requests.jsonl

    check 'draw runs through the CLI' \
        answers '.knowledge_created == 1 and .usage.backend == "codex-cli" and .usage.total_tokens > 0' draw
    check "the draft has its stage's model and effort" \
        jq -se '.[0].body | .model == "gpt-5.5" and .reasoning.effort == "low"' requests.jsonl
    check 'brew runs through the CLI' answers '.changed_subjects == ["shop"]' brew
    approve_first_claim
    check 'distill runs through the CLI' answers '.documents_created == 1' distill

    check 'draft, extract, brew and generate are one request each' requests_made 4
    check "our own runs use the user's provider" all_requests '.headers["x-team"] == "blue"'
    check 'they send a strict schema' all_requests '.body.text.format.strict'
    check 'they offer no shell' all_requests "$OFFERS_A_SHELL | not"
    check 'they attach no skill' all_requests 'tojson | contains("Text of a skill") | not'
    check 'they start no MCP server or notifier' test -z "$(ls traces)"
    check 'they leave no log' test "$(count_logs)" -eq 1
    check 'only the one session is indexed' answers '.sessions == 1 and .turns == 1' sync

    session 'What is next?'
    refuse_with 401 '{}'
    check 'a refused login names the fix' answers '.failures[0].reason | contains("codex login")' draw
    refuse_with 429 '{}'
    check 'a rate limit pauses nothing' answers '.feedstocks_failed == 1 and .postponed == null' draw
    local reset=$(($(date +%s) + 3 * 86400))
    refuse_with 429 "{type: \"usage_limit_reached\", resets_at: $reset}"
    check 'a usage limit postpones the work' answers '.feedstocks_failed == 0 and .postponed != null' draw
    check 'the pause lasts until the reset' \
        answers "(.budget.pauses[0].until | fromdate) - $reset | 0 <= . and . <= 60" status

    recall_after_init
}

# Does what a person does when Codex asks about new hooks.
trust_hooks() {
    local listed
    coproc SERVER { exec codex app-server 2>>codex.log; }
    jq -nc --arg cwd "$HOME/shop" '
        {id: 1, method: "initialize", params: {clientInfo: {name: "test", version: "1"}}},
        {method: "initialized"},
        {id: 2, method: "hooks/list", params: {cwds: [$cwd]}}' >&"${SERVER[1]}"
    listed=$(timeout 30 grep -m 1 '"currentHash"' <&"${SERVER[0]}")
    kill "$SERVER_PID"
    jq -r '.. | select(.currentHash?) | "[hooks.state.\(.key | tojson)]\ntrusted_hash = \(.currentHash | tojson)"' \
        <<<"$listed" >>.codex/config.toml
}

recall_after_init() {
    sed -i '/^mcp_servers.spy/d' .codex/config.toml
    check 'init registers with Codex' stock_for_recall
    check 'its hooks can be trusted' trust_hooks
    jq -n --arg stillroom "$(command -v stillroom)" '[
        "tools.exec_command({cmd: \"cat vat.txt\"})",
        "tools.apply_patch(\"*** Begin Patch\\n*** Update File: vat.txt\\n@@\\n-20\\n+21\\n*** End Patch\")",
        "tools.mcp__stillroom__search({query: \"parcel weight\"})",
        "tools.exec_command({cmd: \"\($stillroom) approve kn-pending\"})"
    ] | map({calls: [{name: "exec", namespace: "functions", input: "text(await \(.))"}]})' >replies.json
    : >requests.jsonl
    check 'a session reads, patches and searches' session "$ASKS_ON_REFUNDS" --sandbox danger-full-access
    check_recall
    check 'its shell cannot approve' grep -qF 'only a person may approve' requests.jsonl
    check_continuity break_off compact session
}

break_off() { refuse_with 400 '{}' && session "$1"; }
compact() { session -c model_auto_compact_token_limit=1 resume --last "$1"; }

main "$@"
