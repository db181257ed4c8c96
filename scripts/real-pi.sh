#!/usr/bin/env bash
# Runs the real pi against a mock. scripts/other-agents.sh says what is checked, and how to run it.
set -euo pipefail
# shellcheck source=scripts/other-agents.sh
source "$(dirname "$0")/other-agents.sh"

readonly AGENT=pi PACKAGE=@earendil-works/pi-coding-agent
# shellcheck disable=SC2016 # The variables are jq's.
readonly TOOLS='
    def write($path; $content): call("write"; {$path, $content});
    def edit($path; $oldText; $newText): call("edit"; {$path, edits: [{$oldText, $newText}]});
    def look($path): call("read"; {$path});
    def shell($command): call("bash"; {$command});
    def delegate($task; $report): empty;
    def search($query): call("mcp__stillroom__search"; {$query});'

configure() {
    export PI_OFFLINE=1
    mkdir -p .pi/agent
    jq -n --arg url "$1/v1" '{providers: {mock:
        {baseUrl: $url, api: "openai-completions", apiKey: "dummy", models: [{id: "mock"}]}}}' \
        >.pi/agent/models.json
}

run() { timeout 120 pi --model mock/mock -p "$@"; }
resume() { run --session "$@"; }

sample() {
    mkdir -p sample/sessions/--home-dev-shop--
    for log in .pi/agent/sessions/*/*.jsonl; do
        jq -c 'if .message.role == "system" then .message = {role: "system", content: ""} else . end' "$log" |
            anonymous >"sample/sessions/--home-dev-shop--/${log##*/}"
    done
}

main "$@"
