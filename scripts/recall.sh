#!/usr/bin/env bash
# Scores search on the LoCoMo recall benchmark, and fails if recall at 5 is under its floor.
# The data is for non-commercial use only, so it is not in this repository: FOLDER holds
# `recall.py` and `locomo-dev.json`. Hybrid mode downloads its model into STILLROOM_MODEL_DIR.
set -euo pipefail

if [ ! -f "${1:-}/recall.py" ]; then
  echo "usage: $0 FOLDER [text|hybrid]...   where FOLDER holds recall.py and locomo-dev.json" >&2
  exit 1
fi
folder=$1
shift
client=${STILLROOM:-$(dirname "$0")/../target/release/stillroom}

status=0
for mode in "${@:-text}"; do
  case $mode in
    text) floor=0.73 model= ;;
    hybrid) floor=0.76 model=all-MiniLM-L6-v2 ;;
    *)
      echo "unknown mode $mode. Use text or hybrid." >&2
      exit 1
      ;;
  esac
  report=$(STILLROOM_EMBEDDING_MODEL=$model python3 "$folder/recall.py" score \
    "$folder/locomo-dev.json" --stillroom "$client" --mode "$mode")
  sed '$d' <<<"$report"
  tail -n 1 <<<"$report" | python3 -c '
import json, sys
recall, floor = json.load(sys.stdin)["recall@5"], float(sys.argv[2])
print(f"{sys.argv[1]}: recall at 5 is {recall:.3f}, and its floor is {floor}")
sys.exit(recall < floor)' "$mode" "$floor" || status=1
done
exit "$status"
