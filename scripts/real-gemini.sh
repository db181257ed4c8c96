#!/usr/bin/env bash
# Runs the real Gemini CLI against a mock. scripts/other-agents.sh says what is checked, and how to run it.
set -euo pipefail
# shellcheck source=scripts/other-agents.sh
source "$(dirname "$0")/other-agents.sh"

readonly AGENT=gemini PACKAGE=@google/gemini-cli
# shellcheck disable=SC2016 # The variables are jq's.
readonly TOOLS='
    def write($file_path; $content): call("write_file"; {$file_path, $content});
    def edit($file_path; $old_string; $new_string):
        call("replace"; {$file_path, $old_string, $new_string, instruction: "Change it."});
    def look($file_path): call("read_file"; {$file_path});
    def shell($command): call("run_shell_command"; {$command, description: "Check"});
    def delegate($prompt; $response):
        call("invoke_agent"; {$prompt, agent_name: "generalist"}), call("complete_task"; {result: {$response}});
    def search($query): call("mcp_stillroom_search"; {$query});'

configure() {
    export GOOGLE_GEMINI_BASE_URL=$1 GEMINI_API_KEY=dummy GEMINI_CLI_TRUST_WORKSPACE=true
    mkdir .gemini
    jq -n '{security: {auth: {selectedType: "gemini-api-key"}}, privacy: {usageStatisticsEnabled: false}}' \
        >.gemini/settings.json
}

run() { timeout 120 gemini --yolo --model gemini-2.5-flash "${@:2}" -p "$1"; }
resume() { run "$2" --resume "$1"; }

sample() {
    while read -r log; do
        local copy=sample/${log#.gemini/}
        mkdir -p "${copy%/*}"
        jq -c 'del(.toolCalls[]?.description)
            | walk(if type == "string"
                then sub("<(?<tag>(session|loaded)_context)>[\\s\\S]*"; "<\(.tag)>\nLeft out.\n</\(.tag)>")
                else . end)' "$log" | anonymous >"$copy"
    done < <(find .gemini/tmp/shop/chats -name '*.jsonl')
    anonymous <.gemini/tmp/shop/.project_root >sample/tmp/shop/.project_root
}

main "$@"
