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

# One answer for each task, as `{when, answer}`, where `when` is a part of the task's request.
# Inputs go by short aliases, so ids are known ahead.
scripted_answers() {
    jq -n --arg claim "$CLAIM" '{
        draft: {turns: [{id: "t1", summary: "Settled how amounts are stored.", types: ["decision"]}],
                unresolved: null},
        extract: {knowledge: [{turn: "t1", quote: $claim, type: "decision", subject: "shop",
                               statement: $claim, rationale: null}],
                  unresolved: null},
        brew: {actions: [{id: "n1", kind: "new", target: null, draft: null}]},
        select: {ids: ["k1"]},
        generate: {body: "# Decisions\n\n\($claim)", ids: ["k1"]}
    } | to_entries | map({when: "\"task\":\"\(.key)\"", answer: .value})'
}
