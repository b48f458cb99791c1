#!/usr/bin/env bash
# Plays a made-up team's ten pull requests through the workflow that `init` writes and the real action.yml, under act.
# The evals are pytest's, and their results are never committed. Only the last pull request may be blocked.
# usage: unshare -n bash tests/rigs/act_small_team.sh BINARY    (needs root, act, curl, git, jq, python3 and pytest)
# shellcheck source=tests/rigs/act_setup.sh
source "$(dirname "$0")/act_setup.sh"

git init --quiet --bare -b main "$work/origin"
git -C "$work/origin" config uploadpack.allowAnySHA1InWant true
mkdir -p "$work/repo/"{prompts,evals,.github}
cd "$work/repo"
git init --quiet -b main
git remote add origin "file://$work/origin"
cp "$root/action.yml" "$root/Cargo.toml" .
cp -R "$root/.github/action" .github
printf '%s\n' evals/junit.xml __pycache__ .pytest_cache >.gitignore
echo "Answer the customer. Check the order before a refund." >prompts/system.md
echo model-1 >prompts/model.txt
categories=(billing login refunds shipping sizes)
cases() { for n in $(seq "$1" "$2"); do echo "q$n,${categories[n % 5]},$((n % 17 == 0 ? 0 : 1))"; done; }
cases 1 100 >evals/cases.csv
cat >evals/test_evals.py <<'PYTHON'
import random
from pathlib import Path

import pytest

CASES = [line.split(",") for line in Path("evals/cases.csv").read_text().split()]
PROMPT, MODEL = (Path("prompts", name).read_text().strip() for name in ("system.md", "model.txt"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_agent(case, record_property):
    name, category, gold = case
    record_property("category", category)
    record_property("model", MODEL)
    is_unlucky = name.endswith("9") and random.Random(name + PROMPT + MODEL).random() < 0.25
    is_careless = category == "refunds" and "Check the order" not in PROMPT and name.endswith("2")
    assert str(int(not is_unlucky and not is_careless)) == gold
PYTHON
evals="$(command -v pytest) -q --junitxml evals/junit.xml evals >/dev/null || test \$? = 1"
commit() { git add -A && git -c user.name=test -c user.email=test@example.com commit --quiet -m "$1"; }
commit start && git push --quiet origin main

# workflow EVENT PAYLOAD: runs the workflow in a checkout that is one commit deep, and prints act's exit code.
workflow() {
  local head status=0
  head=$(git rev-parse HEAD)
  rm -rf "$work/checkout" && git init --quiet "$work/checkout" && cd "$work/checkout"
  git remote add origin "file://$work/origin" && git fetch --quiet --depth=1 origin "$head" && git checkout --quiet -b job FETCH_HEAD
  echo "$2" >"$work/event.json"
  run_act "$1" || status=$?
  echo $status
}

# pull_request NAME EXIT: opens one with the work tree, and merges it if it passes.
pull_request() {
  local base status
  base=$(git rev-parse HEAD)
  commit "$1" && git push --quiet --force origin HEAD:refs/heads/topic
  status=$(workflow pull_request "$(jq -n --arg base "$base" --arg head "$(git rev-parse HEAD)" \
    '{pull_request: {number: 7, base: {sha: $base, repo: {full_name: "example/shop"}}, head: {sha: $head, repo: {full_name: "example/shop"}}}}')")
  if [[ $status != "$2" ]]; then cat "$work/log" && exit 1; fi
  echo "$1: $(curl --silent "$server/repos/example/shop/issues/7/comments" | jq -r '.[0].body' | grep -A2 '^###' | head -3 | xargs -d'\n')"
  [[ $2 == 0 ]] || return 0
  git push --quiet origin main
  status=$(workflow push "$(jq -n --arg base "$base" '{ref: "refs/heads/main", before: $base, repository: {default_branch: "main"}}')")
  if [[ $status != 0 ]] || ! grep -q "Saved this run" "$work/log"; then cat "$work/log" && exit 1; fi
}

eval "$evals"
"$binary" init evals/junit.xml >/dev/null
# The Action is the one in this checkout, and there is nowhere to upload the report to.
sed -i -e "s#run: echo \"Put your.*#run: ${evals//&/\\&}#" -e 's#uses: OWNER/evalgate.*#uses: ./#' \
  -e "s#^\( *\)policy: evalgate.yml#&\n\1binary: $binary#" -e '/- if: .*cancelled/,/outputs.html/d' .github/workflows/evalgate.yml
pull_request "adopt" 0
echo "Be brief." >>prompts/system.md && pull_request "change the prompt" 0
cases 101 120 >>evals/cases.csv && pull_request "add cases" 0
sed -i 's/^\(q17,.*\),0/\1,1/' evals/cases.csv && pull_request "correct a gold label" 0
sed -i 's/,billing,/,payments,/' evals/cases.csv && pull_request "rename a category" 0
sed -i 's/def test_agent/def test_support/' evals/test_evals.py && pull_request "rename the test" 0
sed -i '/^q[34],/d' evals/cases.csv && pull_request "retire two cases" 0
echo "# Help desk bot" >README.md && pull_request "edit only docs" 0
echo model-2 >prompts/model.txt && pull_request "upgrade the model" 0
sed -i 's/ Check the order before a refund.//' prompts/system.md && pull_request "break refunds" 1
curl --silent "$server/repos/example/shop/issues/7/comments" | jq -r '.[0].body' >"$work/comment.md"
echo "The last comment is in $work/comment.md"
