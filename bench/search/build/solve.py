"""Times python-constraint2 on the knobs (standard input) and conditions (argument) of a T1 file."""

import json
import sys
import time
from pathlib import Path

from constraint import OptimizedBacktrackingSolver, Problem


def solve(knobs: dict[str, list[float]], conditions: list[str]) -> int:
    """List the valid configurations as Kernel Tuner does, and count them."""
    problem = Problem(OptimizedBacktrackingSolver(forwardcheck=False))
    for name, values in knobs.items():
        problem.addVariable(name, values)
    problem.addConstraint(conditions)
    count: int = problem.getSolutionsAsListDict(order=list(knobs))[2]
    return count


def main() -> None:
    """Print the count and the seconds that solving took."""
    knobs = json.load(sys.stdin)
    listed = json.loads(Path(sys.argv[1]).read_text())["ConfigurationSpace"].get("Conditions", [])
    started = time.perf_counter()
    count = solve(knobs, [condition["Expression"] for condition in listed])
    print(count, time.perf_counter() - started)


main()
