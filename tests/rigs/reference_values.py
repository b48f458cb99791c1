"""Writes tests/it/reference_values.csv with SciPy, by other routes than evalgate takes. Needs `pip install scipy`."""

import math
from collections.abc import Iterator
from pathlib import Path

from scipy import optimize, special, stats


def wilson(count: float, cases: float, level: float, side: int) -> float:
    """The rate at which the score test just rejects."""
    z, rate = stats.norm.isf((1 - level) / 2), count / cases
    centre = rate + z * z / (2 * cases)
    spread = z * math.sqrt(rate * (1 - rate) / cases + z * z / (4 * cases * cases))
    return float((centre + side * spread) / (1 + z * z / cases))


def sequential(count: float, cases: float, level: float) -> float:
    belief = stats.beta(count + 1, cases - count + 1)

    def excess(rate: float) -> float:
        density = belief.pdf(rate)
        return 1.0 if density < 1e-300 else float(belief.sf(rate) / density / (1 - rate) * (1 - level) / 2 - 1)

    low, high = 1e-13, min(count / cases, 1 - 1e-15)
    return float(optimize.bisect(excess, low, high, xtol=1e-14)) if excess(low) > 0 else 0.0


def grid() -> Iterator[tuple[str, float, float, float, float]]:
    for cases in [1, 4, 30, 51, 189, 1000, 10**5, 10**7, 10**9]:
        for count in sorted({0, 1, cases * 0.0125, cases * 0.4875, cases * 0.9, cases - 0.25, cases}):
            for level in [0.95, 0.999]:
                yield "wilson", count, cases, level, wilson(count, cases, level, -1)
                yield "wilson_upper", count, cases, level, wilson(count, cases, level, 1)
                if count > 0:
                    yield "sequential", count, cases, level, sequential(count, cases, level)
                    exact = float(stats.beta.ppf((1 - level) / 2, count, cases - count + 1))
                    if 2e-9 < exact < 1 - 2e-9:
                        yield "exact", count, cases, level, exact
        for sigmas in [-1, 0, 0.5, 1, 3]:
            worse = min(cases, max(0.25, cases / 2 + sigmas * math.sqrt(cases) / 2))
            yield "mcnemar", worse, cases, 0.95, float(special.betainc(worse, cases - worse + 1, 0.5))


if __name__ == "__main__":
    lines = ["method,count,cases,confidence,value", *(",".join(map(str, row)) for row in grid())]
    (Path(__file__).parents[1] / "it/reference_values.csv").write_text("\n".join(lines) + "\n")
