#!/usr/bin/env bash
# Runs the real opencode against a mock. scripts/other-agents.sh says what is checked, and how to run it.
set -euo pipefail
# shellcheck source=scripts/other-agents.sh
source "$(dirname "$0")/other-agents.sh"

# For its first version, set PROGRAM to the `opencode` of the package `opencode-ai`.
readonly AGENT=opencode PACKAGE=@opencode/cli
# shellcheck disable=SC2016 # The variables are jq's.
readonly TOOLS='
    def is_first: env.FIRST_VERSION != null;
    def file($path): if is_first then {filePath: $path} else {$path} end;
    def write($path; $content): call("write"; file($path) + {$content});
    def edit($path; $oldString; $newString): call("edit"; file($path) + {$oldString, $newString});
    def look($path): call("read"; file($path));
    def shell($command): call(if is_first then "bash" else "shell" end; {$command});
    def delegate($prompt; $text):
        if is_first then call("task"; {$prompt, description: "Count", subagent_type: "general"})
        else call("subagent"; {$prompt, description: "Count", agent: "general"}) end, {$text};
    def search($query):
        if is_first then call("stillroom_search"; {$query})
        else call("execute"; {code: "return await tools.stillroom.search(\({$query}))"}) end;'

flags=(--standalone --auto)

configure() {
    export OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_AUTOUPDATE=1
    # With no network, its install of the types for plugins is to fail at once.
    export npm_config_offline=true
    mkdir -p .config/opencode
    jq -n --arg url "$1/v1" '{model: "mock/mock", provider: {mock:
        {npm: "@ai-sdk/openai-compatible", options: {baseURL: $url}, models: {mock: {}}}}}' \
        >.config/opencode/opencode.jsonc
    if [[ $(opencode --version) == 1.* ]]; then
        export FIRST_VERSION=1
        flags=()
    fi
}

run() { timeout 120 opencode run "${flags[@]}" "$@"; }
resume() { run --session "$@"; }

# The tables of sessions, as SQL.
sample() {
    python3 -c 'import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).iterdump(), sep="\0")' \
        .local/share/opencode/opencode.db |
        grep -zE '^(CREATE TABLE|INSERT INTO) .(session|message|part|session_v2|session_message)[`"]' |
        tr '\0' '\n' | anonymous >sample/opencode.sql
}

main "$@"
