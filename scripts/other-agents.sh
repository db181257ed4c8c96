# shellcheck shell=bash
# The scenario that real-pi.sh, real-copilot.sh, real-gemini.sh and real-opencode.sh share.
#
# A decision made in the real Claude Code reaches the other agent. Then a session of that agent is
# read, and each kind of recall is looked for in its requests. Each script sets $AGENT to our name
# for it, $PACKAGE to its package on npm, and $TOOLS to jq functions that call its tools, and defines:
#
#   configure URL    points the agent at tests/tools/mock-chat.py
#   run PROMPT       runs a new session, and `resume ID PROMPT` goes on with one
#   sample           copies its logs into $HOME/sample, without its maker's prompts
#
#   PROGRAM   the agent's program; by default npm installs one in a scratch folder
#   CLAUDE    the same for `claude`
#
# With KEEP=1, the folder `home/sample` is what tests/samples holds for the agent. Node.js must be
# version 22 or later. scripts/lib.sh says what else is needed and how the run is isolated.

# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

provide() {
    local program=${PROGRAM:-}
    if [[ -z $program ]]; then
        npm install --silent --prefix "$1/agent" "$PACKAGE"
        program=$1/agent/node_modules/.bin/$AGENT
    fi
    link_program "$program" "$1/bin/$AGENT"
    link_program node "$1/bin/node"
    provide_claude "$1"
}

# Has the mock give the replies that a jq expression lists.
script() {
    jq -n --arg shop "$HOME/shop" "def call(\$name; \$input): {tools: [{name: \$name, input: \$input}]};
        $TOOLS $1" >"$HOME/chat.json"
}

# session run|resume ARGUMENTS…, in `shop`. It leaves its requests in $requests.
session() {
    : >"$requests"
    (cd shop && "$@") </dev/null >>"$HOME/agent.log" 2>&1 || true
    grep -qF "${*: -1}" "$requests"
}

# Prints a log as if it had been written in /home/dev.
anonymous() { sed "s|$HOME|/home/dev|g"; }

scenario() {
    requests=$HOME/requests.jsonl
    script '[]'
    serve python3 "$checkout/tests/tools/mock-chat.py" \
        --port 0 --script chat.json --record "$requests" --default Understood. >chat.url
    eventually test -s chat.url
    configure "$(<chat.url)"
    repository shop
    "$AGENT" --version

    mkdir .claude
    check 'init registers with it' answers ".agents | index(\"$AGENT\")" init --yes --service=no
    check 'doctor finds nothing amiss' \
        answers '[.checks[] | select(.name == "hooks" or .name == "mcp") | .status] | unique == ["ok"]' doctor
    claim_from_claude
    read_a_session
    recall
}

claim_from_claude() {
    scripted_answers | jq 'map({when, tools: [{name: "StructuredOutput", input: .answer}]})' >replies.json
    serve python3 "$checkout/tests/tools/mock-anthropic.py" --port 0 --script replies.json >mock.url
    eventually test -s mock.url
    (
        ANTHROPIC_BASE_URL=$(<mock.url)
        export ANTHROPIC_BASE_URL ANTHROPIC_API_KEY=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
        cd shop || exit
        check 'Claude Code settles something' timeout 60 claude -p "From now on: $CLAIM" </dev/null
        check 'it is drawn' answers '.knowledge_created == 1' draw
        stillroom brew >/dev/null
        approve_first_claim
        check 'it is approved and distilled' answers '.documents_created == 1' distill
        stillroom context >/dev/null
    )
}

read_a_session() {
    script '[
        {text: "I will start with the file."} + write("rates.txt"; "standard 20\n"),
        edit("rates.txt"; "standard 20"; "standard 21"),
        shell("echo no quokka here >&2; exit 2"),
        delegate("Count the wombats."; "There are three wombats."),
        {text: "The zebra rate is set."}
    ]'
    check 'a session runs' session run 'Set the zebra rate.'
    check 'the claim is in its first request' grep -qF "$CLAIM" <(grep -m 1 '"tools"' "$requests")
    check 'so are the usage notes' grep -qF 'Only the user can approve one.' "$requests"
    check 'its turn is searchable with no sync' \
        eventually answers '.total == 1' feedstock zebra --agent "$AGENT"
    local id
    id=$(stillroom feedstock zebra | jq -r '.results[0].session')
    script '[{status: 400, message: "the narwhal quota is spent", repeat: true}]'
    check 'it is resumed, and the model fails' session resume "$id" 'Now the yak rate.'
    script '[{text: "The yak rate is set."}]'
    check 'it is resumed again' session resume "$id" 'Try the yak again.'

    check 'no line is skipped' answers '.skipped_lines == 0 and .failed_logs == 0' sync
    check 'every record is known' answers '.checks[] | select(.name == "turns").status == "ok"' doctor
    check 'the turns have the words of the person alone' answers "
        .turns | [first, last] | map([.user, .assistant_final]) == [
            [\"Set the zebra rate.\", \"The zebra rate is set.\"],
            [\"Try the yak again.\", \"The yak rate is set.\"]]
        and first.files_edited == [\"$HOME/shop/rates.txt\"]" session show "$id"
    check 'the failed command is found' answers '.results | length > 0' search quokka --agent "$AGENT"
    check 'the injected claim is not indexed' answers '.total == 0' feedstock integer cents --agent "$AGENT"
    mkdir sample
    sample
}

recall() {
    check 'init moves to another vault' stock_for_recall
    script '[look("vat.txt"), edit("vat.txt"; "20"; "21"), search("parcel weight"),
             shell("stillroom approve kn-pending; stillroom forget --yes fs-0")]'
    check 'a session reads, writes and searches' session run "$ASKS_ON_REFUNDS"
    check_recall
    check 'its shell cannot approve' grep -qF 'only a person may approve' "$requests"
    check 'its shell cannot forget' grep -qF 'only a person may erase' "$requests"
}
