#!/usr/bin/env bash
# Runs the `ollama` backend against a real Ollama, and `api` against a real llama.cpp server.
#
#   MODEL=folder scripts/real-local.sh
#
#   MODEL          a chat model's safetensors folder, such as HuggingFaceTB/SmolLM2-360M-Instruct.
#                  Ollama converts it, and llama.cpp serves the same file
#   OLLAMA         the `ollama` program; by default the one on PATH
#   LLAMA_SERVER   the `llama-server` program; by default the one on PATH
#
# It proves the protocol only: a model this small judges nothing well.
# scripts/lib.sh says what it needs and how it is isolated.
set -euo pipefail
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

readonly TYPES=.local/share/stillroom/vault/masters/types

provide() {
    link_program "${OLLAMA:-ollama}" "$1/bin/ollama"
    link_program "${LLAMA_SERVER:-llama-server}" "$1/bin/llama-server"
    # The limit on the answer keeps a model that rambles from running for minutes.
    printf 'FROM %s\nPARAMETER %s\nPARAMETER %s\nPARAMETER %s\n' "$(realpath "${MODEL:?name a model folder}")" \
        'temperature 0' 'num_predict 300' 'num_thread 1' >"$1/home/Modelfile"
}

# Starts over with one type and one turn to draw, whose prompt is $1.
one_turn() {
    stillroom daemon stop >/dev/null
    rm -rf .local .claude
    mkdir -p .claude/projects/shop "$TYPES"
    # A tiny model takes the default types' examples for more turns, and goes on for ever.
    printf '%s\n' --- 'definition: A choice that was made.' --- >"$TYPES/decision.md"
    jq -nc --arg prompt "$1" --arg cwd "$HOME/shop" '
        {role: "user", content: $prompt},
        {role: "assistant", content: [{type: "text", text: "Understood."}], stop_reason: "end_turn"}
        | {type: .role, message: ., uuid: .role, sessionId: "one", $cwd, timestamp: (now | todate)}
    ' >.claude/projects/shop/one.jsonl
}

configure_model() { configure_llm "backend = '$1'" {draw_draft,draw_extract,brew}"_model = '$2'" "${@:3}"; }
fails_with() { answers ".feedstocks_drawn == 0 and (.failures[0].reason | test(\"$1\"))" draw; }

# A weak model may name the wrong turn or type. That is found only once its answer has been read.
draws() {
    answers '.usage.total_input_tokens > 500 and .usage.output_tokens > 0 and (.feedstocks_drawn == 1 or
        (.failures[0].reason | test("left this turn out|unknown types|no summary")))' draw
}

check_ollama() {
    serve nice ollama serve >ollama.log 2>&1
    eventually ollama list >/dev/null 2>&1
    ollama --version
    ollama create small >create.log 2>&1
    printf 'FROM small\nPARAMETER num_predict 3\n' >Curt
    ollama create curt --file Curt >>create.log 2>&1

    one_turn "From now on: $CLAIM"
    configure_model ollama absent
    check 'an unknown model is named' fails_with 'no such model'
    configure_model ollama curt
    check 'a cut-off answer is refused' fails_with 'cut off'
    configure_model ollama small "draw_draft_effort = 'low'"
    check 'a model that cannot think answers in the schema, with usage' draws
}

# llama_server PORT OPTIONS…
llama_server() {
    serve nice llama-server --model "$weights" --threads 1 --parallel 1 --temp 0 --api-key right \
        --port "$@" >"llama-$1.log" 2>&1
    eventually grep -q 'server is listening' "llama-$1.log"
    export STILLROOM_API_URL=http://127.0.0.1:$1
}

check_llama_cpp() {
    weights=$(ollama show small --modelfile | sed -n 's/^FROM //p')
    llama-server --version 2>&1 | grep '^version'
    one_turn "From now on: $CLAIM"
    configure_model api small

    llama_server 8081 --ctx-size 256
    STILLROOM_API_KEY=wrong check 'a refused key is named' fails_with STILLROOM_API_KEY
    export STILLROOM_API_KEY=right
    check 'a request beyond the context is refused' fails_with 'context size'
    llama_server 8082 --ctx-size 4096 --n-predict 300
    check 'the model answers in the schema, with usage' draws
}

scenario() {
    repository shop
    check_ollama
    check_llama_cpp
}

main "$@"
