#!/usr/bin/env bash
# Fails if code that serves every library names one, outside comments.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
stems=$(grep '^[a-z]' symbols/catalogue.txt | paste -sd '|')

status=0
while read -r file; do
  # The project's own name holds the first library's.
  named=$(sed -E 's|//.*||; s/cudnn[-_]shim//Ig' "$file" | grep -niE "$stems" || true)
  [ -z "$named" ] && continue
  echo "$file names a library: $named"
  status=1
done < <(find capability support shim/core shim/gpu -name '*.h' -o -name '*.cpp')
exit $status
