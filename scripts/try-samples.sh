#!/usr/bin/env bash
# Takes the bundled sample logs from index to injected context, in a scratch home that is then
# removed. It needs no key: a rule-based stand-in plays the model, so that part needs python3.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
client=$(command -v "${STILLROOM:-stillroom}") || {
  echo "stillroom is not on the PATH. Run: cargo install --locked --path $checkout" >&2
  exit 1
}
client=$(cd "$(dirname "$client")" && pwd)/$(basename "$client")
home=$(mktemp -d)
model_url=
model_pid=

stillroom() {
  env -i HOME="$home" PATH="$PATH" TERM="${TERM:-dumb}" STILLROOM_API_URL="$model_url" "$client" "$@"
}
step() {
  printf '\n$ stillroom %s\n' "$*"
  stillroom "$@"
}
clean_up() {
  stillroom daemon stop >/dev/null 2>&1
  [ -z "$model_pid" ] || kill "$model_pid"
  rm -rf "$home"
}
trap clean_up EXIT

cp -R "$checkout/tests/samples/claude" "$home/.claude"
cp -R "$checkout/tests/samples/codex" "$home/.codex"
step sync
step session list --limit 5
step feedstock --limit 3 retry

if ! command -v python3 >/dev/null || ! command -v git >/dev/null; then
  printf '\nInstall python3 and git to see the rest: from a decision to the next session.\n'
  exit
fi
mkfifo "$home/model-url"
python3 "$checkout/tests/tools/standin-llm.py" >"$home/model-url" &
model_pid=$!
read -r model_url <"$home/model-url"

git init --quiet "$home/shop"
cd "$home/shop"
cat >"$home/.claude/projects/shop.jsonl" <<END
{"type":"user","uuid":"1","cwd":"$PWD","message":{"content":"Totals drift. Decision: Amounts are stored as integer cents."}}
{"type":"assistant","message":{"content":"Switched to cents.","stop_reason":"end_turn"}}
END
step draw "$home/.claude/projects/shop.jsonl"
step brew
step knowledge --include-pending
step approve "$(basename "$home"/.local/share/stillroom/vault/knowledge/*.md .md)"
step distill
step context
