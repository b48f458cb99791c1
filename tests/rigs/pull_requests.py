"""How often a made-up team's pull requests are blocked: honest ones, and ones that break good cases.

usage: python3 tests/rigs/pull_requests.py BINARY [TRIALS]    (needs git; exits 1 if a target is missed)
"""

import json
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

CASES = 100
HISTORY = 10
BREAKAGES = (3, 5, 10)
MOST_HONEST_BLOCKED = 0.05


@dataclass(frozen=True)
class Agent:
    description: str
    # The least share of changes to block, by the cases that they break.
    targets: dict[int, float]
    always_failing: int = 0
    flaky: int = 0
    is_noisy: bool = False
    # An honest change swaps the fortunes of up to this many pairs of a weak case and any other.
    most_trades: int = 0

    def pass_rates(self, dice: random.Random) -> list[float]:
        if self.is_noisy:
            return [dice.betavariate(2.3, 0.2) for _ in range(CASES)]
        rates = [0.0] * self.always_failing + [dice.uniform(0.4, 0.95) for _ in range(self.flaky)]
        rates += [1.0] * (CASES - len(rates))
        dice.shuffle(rates)
        return rates


AGENTS = [
    Agent("Steady", {3: 0.9, 5: 0.95, 10: 0.95}, always_failing=8),
    Agent("Twelve flaky cases", {5: 0.7, 10: 0.95}, always_failing=4, flaky=12),
    Agent("Every case a little flaky", {10: 0.9}, is_noisy=True),
    Agent("Flaky, and each change trades a case or so", {10: 0.9}, always_failing=4, flaky=12, most_trades=2),
]


class Repository:
    def __init__(self, folder: Path, binary: Path, agent: Agent, dice: random.Random) -> None:
        self.folder, self.binary, self.agent, self.dice = folder, binary, agent, dice
        self.rates = agent.pass_rates(dice)
        (folder / "prompts").mkdir()
        self.must("git", "init", "--quiet")

    def must(self, *command: str | Path) -> None:
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def edit_prompt(self, broken: int = 0) -> list[float]:
        """Writes a new prompt and its results, and returns the pass rates under it."""
        rates = self.rates.copy()
        for _ in range(self.dice.randint(0, self.agent.most_trades)):
            weakest = sorted(range(CASES), key=lambda case: rates[case])[:8]
            a, b = self.dice.choice(weakest), self.dice.randrange(CASES)
            rates[a], rates[b] = rates[b], rates[a]
        for case in self.dice.sample([case for case in range(CASES) if rates[case] > 0.9], broken):
            rates[case] = 0.0
        version = self.dice.getrandbits(32)
        (self.folder / "prompts/system.md").write_text(f"Version {version}\n")
        with (self.folder / "results.jsonl").open("w") as results:
            for case, rate in enumerate(rates):
                row = {"id": f"q{case}", "category": "abcde"[case % 5], "correct": self.dice.random() < rate}
                print(json.dumps(row | {"run": version}), file=results)
        return rates

    def merge(self) -> None:
        self.must("git", "add", "--all")
        self.must("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-qm", "change")

    def is_blocked(self, broken: int) -> bool:
        self.edit_prompt(broken)
        command: list[str | Path] = [self.binary, "check", "--base", "HEAD"]
        check = subprocess.run(command, cwd=self.folder, check=False, capture_output=True)
        if check.returncode == 2:
            raise RuntimeError(check.stderr.decode())
        return check.returncode != 0


def trial(binary: Path, agent: Agent, seed: int) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        repository = Repository(Path(folder), binary, agent, random.Random(f"{agent.description}/{seed}"))
        repository.edit_prompt()
        repository.must(binary, "init", "results.jsonl")
        for _ in range(HISTORY):
            repository.rates = repository.edit_prompt()
            repository.merge()
        return [repository.is_blocked(broken) for broken in (0, *BREAKAGES)]


def main() -> int:
    binary = Path(sys.argv[1]).resolve()
    trials = int(sys.argv[2]) if len(sys.argv) > 2 else 100
    is_missed = False
    for agent in AGENTS:
        with ThreadPoolExecutor(2) as threads:
            outcomes = list(threads.map(partial(trial, binary, agent), range(trials)))
        honest, *caught = (sum(column) / trials for column in zip(*outcomes, strict=True))
        print(f"| {agent.description} | " + " | ".join(f"{share:.0%}" for share in (honest, *caught)) + " |")
        is_missed |= honest > MOST_HONEST_BLOCKED
        is_missed |= any(share < agent.targets.get(broken, 0) for broken, share in zip(BREAKAGES, caught, strict=True))
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
