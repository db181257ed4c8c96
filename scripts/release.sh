#!/usr/bin/env bash
# Builds this machine's release archive and its checksum, and tries what it has packed.
#
#   scripts/release.sh [TAG]     TAG, such as v1.2.3, must be the package's version
#
# They land in target/archives.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(cargo pkgid | sed 's/.*[#@]//')
if [ "${1:-v$version}" != "v$version" ]; then
  echo "the tag is $1, but Cargo.toml says $version. Change one of them." >&2
  exit 1
fi
name=stillroom-$version-$(rustc -vV | sed -n 's/^host: //p')
target=${CARGO_TARGET_DIR:-$PWD/target}
scratch=$(mktemp -d /tmp/stillroom-release.XXXXXX)

# Runs a client with a cleared environment, so that it meets nobody's logs or daemon.
isolated() { env -i HOME="$scratch/home" PATH=/usr/bin:/bin "$@"; }
unpacked=$scratch/unpacked/$name/bin/stillroom
finish() {
  if [ -x "$unpacked" ]; then isolated "$unpacked" daemon stop >/dev/null; fi
  rm -rf "$scratch"
}
trap finish EXIT

cargo build --profile dist --locked

root=$scratch/$name
mkdir -p "$root"/{bin,share/completions} "$scratch"/{home,unpacked} "$target/archives"
cp "$target"/dist/{stillroom,stillroomd} "$root/bin"
cp -R README.md CHANGELOG.md CONTRIBUTING.md LICENSE SECURITY.md docs "$root"
for shell in bash zsh fish; do
  isolated "$root/bin/stillroom" completions "$shell" >"$root/share/completions/stillroom.$shell"
done
isolated "$root/bin/stillroom" man "$root/share/man/man1" >/dev/null

# Without the variable, macOS packs a hidden twin of each file.
COPYFILE_DISABLE=1 tar -C "$scratch" -czf "$target/archives/$name.tar.gz" "$name"
(cd "$target/archives" && shasum -a 256 "$name.tar.gz" >"$name.tar.gz.sha256")

tar -C "$scratch/unpacked" -xzf "$target/archives/$name.tar.gz"
mkdir -p "$scratch/home/.claude/projects/trial"
printf '%s\n' \
  '{"type":"user","uuid":"1","timestamp":"2026-01-01T00:00:00Z","message":{"role":"user","content":"Is the archive whole?"}}' \
  '{"type":"assistant","uuid":"2","message":{"role":"assistant","content":[{"type":"text","text":"It is."}],"stop_reason":"end_turn"}}' \
  >"$scratch/home/.claude/projects/trial/session.jsonl"
isolated "$unpacked" sync >/dev/null
isolated "$unpacked" search archive | grep 'Is the archive whole' >/dev/null

echo "$target/archives/$name.tar.gz"
