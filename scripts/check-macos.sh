#!/usr/bin/env bash
# Type-checks every target for macOS on Apple silicon, from Linux. Nothing is linked or run.
#
#   scripts/check-macos.sh [CARGO_FLAGS…]
#
#   TOOLS   the folder for the toolchain; by default target/macos-tools
#
# It needs micromamba, which fetches Rust with the target's standard library from conda-forge, and
# zig, which compiles the C in SQLite, zstd and the TLS library.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly TARGET=aarch64-apple-darwin RUST=1.94
tools=$(realpath -m "${TOOLS:-target/macos-tools}")

if [[ ! -x $tools/bin/cargo ]]; then
    micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
        "rust=$RUST" "rust-std-$TARGET=$RUST" zig
fi

# The cc crate passes Apple's own flags for the target, which zig spells differently.
cat >"$tools/bin/cc-macos" <<'END'
#!/usr/bin/env bash
flags=()
while (($#)); do
    case $1 in
        -arch) shift ;;
        --target=* | -mmacosx-version-min=*) ;;
        *) flags+=("$1") ;;
    esac
    shift
done
exec zig cc -target aarch64-macos "${flags[@]}"
END
chmod +x "$tools/bin/cc-macos"

export PATH=$tools/bin:$PATH ZIG_GLOBAL_CACHE_DIR=$tools/zig-cache
export CC_aarch64_apple_darwin=cc-macos AR_aarch64_apple_darwin='zig ar'
cargo check --locked --all-targets --target "$TARGET" --target-dir "$tools/target" "$@"
