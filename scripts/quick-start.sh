#!/usr/bin/env bash
# Installs stillroom, indexes this machine's agent logs, and lists the latest turns. With no logs,
# it shows the whole job on the bundled samples instead. It changes no agent's settings.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo install --locked --path .
PATH=${CARGO_INSTALL_ROOT:-${CARGO_HOME:-$HOME/.cargo}}/bin:$PATH

if [[ $(stillroom sync --json 2>/dev/null) == *'"turns": 0,'* ]]; then
  printf '\nThere are no agent logs on this machine, so these are the samples.\n'
  exec scripts/try-samples.sh
fi
stillroom sync
stillroom feedstock --last 3
printf '\nNext: "stillroom search WORDS" finds past work, and "stillroom init" connects your agents.\n'
