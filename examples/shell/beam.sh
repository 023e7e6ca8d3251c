#!/usr/bin/env bash
# A whole study with curl and jq alone. Start `emulant serve` first. Any number of these loops may run at once.
set -euo pipefail
studies=${EMULANT_URL:-http://127.0.0.1:8000}/v1/studies

api() {  # the token stays off the command line, where ps would show it
  curl -sS --fail-with-body --retry 20 --retry-connrefused \
    --header @<(echo "Authorization: Bearer ${EMULANT_TOKEN:-}") "$studies$1" "${@:2}"
}

solver() {  # a cantilever's deflection, from its modulus and load
  awk -v E="$1" -v F="$2" 'BEGIN { printf "%.17g", F * 2^3 / (3 * E * 1e-6) }'
}

api "" -o /dev/null -d '{
  "name": "shell-beam",
  "inputs": [
    {"name": "E", "distribution": "lognormal", "mean": 2.1e11, "std": 1e10},
    {"name": "load", "distribution": "uniform", "lower": 900, "upper": 1100}
  ],
  "outputs": [{"name": "deflection"}],
  "budget": 20
}'

while true; do
  asked=$(api /shell-beam/ask -d "{\"request_id\": \"$HOSTNAME-$$-$RANDOM\"}")
  case $(jq -r .reason <<<"$asked") in
    null) ;;
    pending) sleep 5; continue ;;
    failing) echo "too many runs failed" >&2; exit 1 ;;
    *) break ;;
  esac
  read -r id E load < <(jq -r '.runs[0] | [.id, .inputs.E, .inputs.load] | @tsv' <<<"$asked")
  if value=$(solver "$E" "$load"); then
    result=$(jq -n --arg id "$id" --argjson y "$value" '{$id, outputs: {deflection: $y}}')
  else
    result=$(jq -n --arg id "$id" '{$id, failed: "the solver crashed"}')
  fi
  api /shell-beam/tell -o /dev/null -d "{\"runs\": [$result]}"
done

api "/shell-beam/moments?wait=300" | jq .outputs.deflection
