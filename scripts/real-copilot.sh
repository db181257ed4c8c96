#!/usr/bin/env bash
# Runs the real Copilot CLI against a mock. scripts/other-agents.sh says what is checked, and how to run it.
set -euo pipefail
# shellcheck source=scripts/other-agents.sh
source "$(dirname "$0")/other-agents.sh"

readonly AGENT=copilot PACKAGE=@github/copilot
# shellcheck disable=SC2016 # The variables are jq's.
readonly TOOLS='
    def write($file; $file_text): call("create"; {path: "\($shop)/\($file)", $file_text});
    def edit($file; $old_str; $new_str): call("edit"; {path: "\($shop)/\($file)", $old_str, $new_str});
    def look($file): call("view"; {path: "\($shop)/\($file)"});
    def shell($command): call("bash"; {$command, description: "Check"});
    def delegate($prompt; $text):
        call("task"; {$prompt, name: "count", description: "Count", agent_type: "general-purpose"}), {$text};
    def search($query): call("stillroom-search"; {$query});'

configure() {
    export COPILOT_PROVIDER_BASE_URL=$1/v1 COPILOT_MODEL=mock COPILOT_OFFLINE=true
    mkdir .copilot
}

run() { timeout 120 copilot --allow-all "${@:2}" -p "$1"; }
resume() { run "$2" --resume "$1"; }

sample() {
    for log in .copilot/session-state/*/events.jsonl; do
        local copy=sample/${log#.copilot/}
        mkdir -p "${copy%/*}"
        jq -c 'if .type == "system.message" then .data = {role: "system", content: ""}
            elif .type == "session.usage_record" then .data.usage |= {inputTokens, outputTokens}
            elif .type | test("^session.(shutdown|usage_checkpoint)") then .data = {}
            else del(.data.stack) end' "$log" | anonymous >"$copy"
    done
}

main "$@"
