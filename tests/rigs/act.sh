#!/usr/bin/env bash
# Runs the real action.yml under act, in host mode, against a GitHub on the loopback interface.
# usage: unshare -n bash tests/rigs/act.sh BINARY    (needs root, act, curl, git, jq and python3)
# shellcheck source=tests/rigs/act_setup.sh
source "$(dirname "$0")/act_setup.sh"

mkdir -p "$work/repo/.github/workflows"
cd "$work/repo"
cp -R "$root/action.yml" "$root/Cargo.toml" "$root/examples/support-agent/." .
cp -R "$root/.github/action" .github
cat >.github/workflows/gate.yml <<'YAML'
on: pull_request
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: ./
        id: gate
        with:
          binary: ${{ env.BINARY }}
      - run: echo "verdict was ${{ steps.gate.outputs.verdict }}"
YAML
commit() { git add -A && git -c user.name=test -c user.email=test@example.com commit --quiet --allow-empty -m change; }
git init --quiet -b main && commit
base=$(git rev-parse HEAD)

# scenario NAME EXIT WORDS [act's options]
scenario() {
  commit
  jq -n --arg base "$base" --arg head "$(git rev-parse HEAD)" --arg from "${from:-example/shop}" \
    '{pull_request: {number: 7, base: {sha: $base, repo: {full_name: "example/shop"}}, head: {sha: $head, repo: {full_name: $from}}}}' >"$work/event.json"
  status=0
  run_act pull_request "${@:4}" || status=$?
  if [[ $status != "$2" ]] || ! grep -qF "$3" "$work/log"; then cat "$work/log" && exit 1; fi
  echo "$1: $(curl --silent $server/state)"
  [[ $(curl --silent $server/state | jq .comments) == 1 ]]
}
release() { echo "$1  $server/v$("$binary" --version | cut -d' ' -f2)/evalgate-Linux-X64" >.github/action/releases.txt; }

scenario "passes" 0 "verdict was hold" --env BINARY="$binary"
release "$(sha256sum <"$binary" | cut -c1-64)"
scenario "downloads, and edits its comment" 0 "verdict was hold"
from=stranger/shop token=read-only-token scenario "runs as a fork" 0 "A fork's token is read-only"
sed -i 's/max: 2%/max: 5%/' evalgate.yml
scenario "fails" 1 "red line 2% → 5%"
release "$(sha256sum </dev/null | cut -c1-64)"
scenario "stops on a wrong checksum" 1 "wrong checksum"
