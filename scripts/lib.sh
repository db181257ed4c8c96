# shellcheck shell=bash
# What the real-*.sh scripts share. Each defines two functions, and ends with `main "$@"`:
#
#   provide SCRATCH   links the programs under test into SCRATCH/bin; it may use the network
#   scenario          makes the checks, in a network namespace that has only loopback, with a
#                     scratch home and a cleared environment: no login is needed or touched
#
#   BIN      a folder with `stillroom` and `stillroomd`; by default cargo builds them
#   KEEP=1   keeps the scratch folder, as a failure does
#
# They need Linux with unprivileged user namespaces, git, ip, jq and python3.

checkout=$(cd "$(dirname "$0")/.." && pwd)
readonly checkout
readonly CLAIM='Amounts are stored as integer cents.'
servers=()

main() {
    if [[ ${1:-} != --isolated ]]; then
        isolate
        return
    fi
    cd "$HOME" || exit
    ip link set lo up
    trap 'stillroom daemon stop >/dev/null; kill "${servers[@]}" 2>/dev/null; wait' EXIT
    scenario
}

# Builds and installs what is missing, then runs the script again in isolation.
isolate() {
    local scratch bin=${BIN:-}
    scratch=$(mktemp -d /tmp/stillroom-real.XXXXXX)
    mkdir "$scratch/bin" "$scratch/home"
    provide "$scratch"
    if [[ -z $bin ]]; then
        bin=$(cd "$checkout" && cargo build --locked --bins --message-format=json-render-diagnostics |
            jq -r 'select(.executable and .target.name == "stillroom") | .executable | rtrimstr("/stillroom")')
    fi
    cp "$bin/stillroom" "$bin/stillroomd" "$scratch/bin"
    link_program jq "$scratch/bin/jq"

    if ! unshare --map-root-user --net env -i \
        PATH="$scratch/bin:/usr/bin:/bin:/usr/sbin:/sbin" HOME="$scratch/home" \
        bash "$checkout/scripts/${0##*/}" --isolated; then
        echo "Logs and requests are in $scratch" >&2
        exit 1
    fi
    if [[ -n ${KEEP:-} ]]; then echo "Kept $scratch"; else rm -rf "$scratch"; fi
}

# link_program NAME_OR_PATH LINK
link_program() {
    local path
    if ! path=$(command -v "$1"); then echo "There is no program '$1'. See the top of $0." >&2 && exit 1; fi
    ln -s "$(realpath "$path")" "$2"
}

# Links the program that $CLAUDE names, or one from npm, into SCRATCH/bin.
provide_claude() {
    local claude=${CLAUDE:-}
    if [[ -z $claude ]]; then
        npm install --silent --ignore-scripts --prefix "$1/npm" @anthropic-ai/claude-code
        claude=$(find "$1"/npm/node_modules/@anthropic-ai/claude-code-linux-* \
            -type f -name claude | sort | sed -n 1p)
    fi
    link_program "$claude" "$1/bin/claude"
}

# Runs a command in the background until the scenario ends.
serve() {
    "$@" &
    servers+=($!)
}

# check DESCRIPTION COMMAND…
check() {
    local description=$1
    shift
    if "$@" >/dev/null; then echo "ok    $description"; else echo "FAIL  $description" && exit 1; fi
}

# Retries a command for up to thirty seconds.
eventually() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.1
    done
    return 1
}

# answers JQ_CONDITION STILLROOM_ARGUMENTS…
answers() {
    stillroom "${@:2}" 2>>"$HOME/warnings.log" | tee -a "$HOME/replies.log" | jq -e "$1"
}

# Replaces the config with these lines under [llm].
configure_llm() {
    mkdir -p "$HOME/.config/stillroom"
    printf '%s\n' '[llm]' "$@" >"$HOME/.config/stillroom/config.toml"
    stillroom daemon stop >/dev/null
}

repository() {
    git init --quiet --initial-branch=main "$1"
    git -C "$1" remote add origin "https://git.example.com/acme/$1.git"
}

approve_first_claim() {
    stillroom approve "$(stillroom knowledge --include-pending | jq -r '.results[0].id')" >/dev/null
}

# Has the repository `shop` hold something for each kind of recall, in a new vault. Preferences
# fill a session's opening, so that its decisions are left to the other hooks.
readonly ON_START='Replies are written in plain words.'
readonly ON_PROMPT='Refunds are allowed for thirty days after delivery.'
readonly ON_FILE='Rates in vat.txt are percentages.'
readonly PAGE_TITLE='How tax is rounded'
readonly SEARCHED='Parcels are weighed in grams.'
# shellcheck disable=SC2034 # The scripts that source this one use it.
readonly ASKS_ON_REFUNDS='How long after delivery is a refund allowed?'
stock_for_recall() {
    local vault=$HOME/recall-vault number
    mkdir -p "$vault"/{knowledge,masters/{subjects,templates}} shop/.almanac/pages
    cp "$checkout"/tests/samples/knowbrew-vault/masters/templates/profile.md "$vault/masters/templates"
    printf '%s\n' --- "aliases: [$HOME/shop]" --- >"$vault/masters/subjects/shop.md"
    printf '%s\n' --- 'documents: ["[[profile]]"]' --- >"$vault/masters/subjects/me.md"
    write_claim "$vault" start me true "$ON_START" preference 2026-02-01
    for number in {1..300}; do write_claim "$vault" "$number" shop true "Habit $number holds." preference; done
    write_claim "$vault" prompt shop true "$ON_PROMPT"
    write_claim "$vault" file shop true "$ON_FILE"
    write_claim "$vault" searched shop true "$SEARCHED"
    write_claim "$vault" pending shop false 'Nobody approved this.'
    echo 20 >shop/vat.txt
    printf '%s\n' --- "title: $PAGE_TITLE" 'files: [vat.txt]' --- 'By line.' >shop/.almanac/pages/tax.md
    stillroom init --yes --service=no --vault "$vault" >>"$HOME/replies.log" 2>&1
    stillroom sync
    # A debug build could spend a hook's whole deadline on its first look at the claims.
    (cd shop && stillroom context)
}

# write_claim VAULT NAME SUBJECT APPROVED STATEMENT [TYPE [DATE]]
write_claim() {
    printf '%s\n' --- "created: ${7:-2026-01-01}" 'organized_at: 2026-02-01' "type: \"[[${6:-decision}]]\"" \
        "subject: \"[[$3]]\"" 'feedstocks: ["[[fs-0]]"]' "approved: $4" --- '## Claim' "$5" \
        >"$1/knowledge/kn-$2.md"
}

# requests_made COUNT, since the record was last emptied. The CLIs' side requests count too.
requests_made() { [[ $(wc -l <"${requests:-$HOME/requests.jsonl}") -eq $1 ]]; }

# last_request_has COUNT TEXT, where the last request holds the whole conversation.
last_request_has() { [[ $(tail -n 1 "$HOME/requests.jsonl" | grep -oF "$2" | wc -l) -eq $1 ]]; }

# What a session that was asked $ASKS_ON_REFUNDS, touched vat.txt twice and searched for parcels
# must have told its model.
check_recall() {
    check 'its start is injected' last_request_has 1 "$ON_START"
    check 'its prompt brings a claim' last_request_has 1 "$ON_PROMPT"
    check 'the file brings its claim, once' last_request_has 1 "$ON_FILE"
    check 'the file brings its page, once' last_request_has 1 "$PAGE_TITLE"
    check 'the MCP search is answered' grep -qF "$SEARCHED" "$HOME/requests.jsonl"
    check 'the model hears nothing of what waits' last_request_has 0 'for your approval'
    check 'explain accounts for it' \
        answers '[.items[].occasion] | .[0] == "start" and . - ["start"] == ["prompt", "file", "file"]' context --explain
}

# check_continuity BREAK_OFF COMPACT START: three functions, which take a prompt. The first runs a
# session whose model fails, the second has the latest session go on after a compaction, and the
# third runs a new one.
check_continuity() {
    "$1" 'Move the invoices to Postgres' || true
    stillroom sync >/dev/null
    echo '[]' >replies.json
    check 'a new session runs' "$3" 'Write the release notes for spring'
    check 'it is pointed to the open work' last_request_has 1 'has an unfinished turn'
    check 'it is told none of its words' last_request_has 0 Postgres
    stillroom sync >/dev/null
    check 'it goes on after a compaction' "$2" 'Carry on'
    check 'it is given its own goal' last_request_has 1 'first request:\n> Write the release notes'
}

# One answer for each task, as `{when, answer}`, where `when` is a part of the task's request.
# Inputs go by short aliases, so ids are known ahead.
scripted_answers() {
    jq -n --arg claim "$CLAIM" '{
        draft: {turns: [{id: "t1", summary: "Settled how amounts are stored.", types: ["decision"]}],
                unresolved: null},
        extract: {knowledge: [{turn: "t1", quote: $claim, type: "decision", subject: "shop",
                               statement: $claim, rationale: null, when: [], names: [],
                               mistake: "Storing amounts as floats."}],
                  unresolved: null},
        brew: {actions: [{id: "n1", kind: "new", target: null, draft: null}]},
        select: {ids: ["k1"]},
        generate: {body: "# Decisions\n\n\($claim)", ids: ["k1"]}
    } | to_entries | map({when: "\"task\":\"\(.key)\"", answer: .value})'
}
