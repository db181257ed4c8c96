#!/usr/bin/env bash
# Installs the committed tree as users do, from its package and from a git URL. Each copy then
# runs the main job in a scratch home, with the sources that it was built from deleted.
#
#   scripts/try-install.sh [package] [git]   both by default
#
#   PROFILE=dev        builds without optimising, which is much quicker
#   CARGO_TARGET_DIR   keeps the built dependencies between runs
#
# It needs git, jq and python3.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d /tmp/stillroom-install.XXXXXX)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$scratch/target}
readonly CLAIM='Amounts are stored as integer cents.'
home=
model_url=
model_pid=

clean_up() {
    [[ -z $home ]] || stillroom daemon stop >/dev/null || true
    [[ -z $model_pid ]] || kill "$model_pid"
    rm -rf "$scratch"
}

# Without a session bus in the environment, no service manager is within reach.
in_home() {
    env -i HOME="$home" PATH="$home/.cargo/bin:/usr/bin:/bin" STILLROOM_API_URL="$model_url" "$@"
}

stillroom() {
    in_home stillroom "$@"
}

# check DESCRIPTION COMMAND…
check() {
    if "${@:2}" >/dev/null; then echo "ok    $1"; else echo "FAIL  $1" && exit 1; fi
}

# answers JQ_CONDITION STILLROOM_ARGUMENTS…
answers() {
    stillroom "${@:2}" | jq -e "$1"
}

install() {
    # Cargo takes a git checkout for unchanged, and would reuse another commit's generated code.
    (cd "$scratch/sources" && cargo clean --quiet --package stillroom --profile "${PROFILE:-release}")
    cargo install --quiet --locked --profile "${PROFILE:-release}" --root "$home/.cargo" "$@"
}

install_from_package() {
    (cd "$scratch/sources" && cargo package --quiet --locked --no-verify --target-dir "$scratch/sources/target")
    tar -xzf "$scratch"/sources/target/package/stillroom-*.crate -C "$scratch/sources/target"
    install --path "$scratch"/sources/target/stillroom-*/
}

install_from_git() {
    install --git "file://$scratch/sources" stillroom
    # Cargo builds from a checkout of its own, which must be gone too.
    local copy commit
    commit=$(git -C "$scratch/sources" rev-parse --short=7 HEAD)
    for copy in "${CARGO_HOME:-$HOME/.cargo}"/git/checkouts/sources-*/"$commit"; do
        [[ -d $copy ]] || continue
        copy=${copy%/*}
        rm -rf "$copy" "${copy%/checkouts/*}/db/${copy##*/}"
    done
}

main_job() {
    local log=$home/.claude/projects/shop/session.jsonl hook
    mkdir -p "${log%/*}" "$home/.codex"
    git init --quiet "$home/shop"
    cd "$home/shop"
    cat >"$log" <<END
{"type":"user","uuid":"1","cwd":"$PWD","message":{"content":"Totals drift. Decision: $CLAIM"}}
{"type":"assistant","message":{"content":"Switched to cents.","stop_reason":"end_turn"}}
END
    check "init finds the history" answers '.turns == 1' init --yes --service=no
    check "it can be searched" answers '.results | length == 1' feedstock drift
    check "a turn is drawn" stillroom draw
    check "and brewed" stillroom brew
    check "its claim is approved" \
        stillroom approve "$(stillroom knowledge --include-pending | jq -r '.results[0].id')"
    check "and distilled" stillroom distill

    hook=$(jq -r '.hooks.SessionStart[0].hooks[0].command' "$home/.claude/settings.json")
    check "the registered hook injects it" grep -F "$CLAIM" \
        <(in_home sh -c "$hook" <<<"{\"hook_event_name\": \"SessionStart\", \"cwd\": \"$PWD\"}")
    check "doctor finds no failure" answers .ok doctor
    check "uninstall succeeds" stillroom uninstall --yes
    check "and leaves no settings" test ! -e "$home/.claude/settings.json"
    cd "$scratch"
}

trap clean_up EXIT
mkfifo "$scratch/model-url"
python3 "$checkout/tests/tools/standin-llm.py" >"$scratch/model-url" &
model_pid=$!
read -r model_url <"$scratch/model-url"

(($#)) || set -- package git
for way in "$@"; do
    [[ $way == package || $way == git ]] || { echo "usage: $0 [package] [git]" >&2 && exit 1; }
    echo "== from $way"
    git clone --quiet "$checkout" "$scratch/sources"
    mkdir "$scratch/$way"
    home=$scratch/$way
    "install_from_$way"
    rm -rf "$scratch/sources"
    main_job
done
