"""Ten times the apps: a command on all should take ten times as long, and no more"""

from groups.wide import COMMANDS
from managers import Pm

ROUNDS = 1

# The names that the app of each number depends on.
SHAPES = {
    "plain": lambda index: [],
    "chain": lambda index: [f"app{index - 1}"] if index else [],
    "all on one": lambda index: ["app0"] if index else [],
}


def measure(bench):
    small, large = (20, 200) if bench.quick else (500, 5000)
    for shape, needs in SHAPES.items():
        for count in (small, large):
            with Pm() as pm:
                # Each link of a chain waits for min_uptime.
                pm.settings = lambda index: {"depends_on": needs(index), "min_uptime": 1}
                for line, elapsed in every_command(pm, count):
                    row = f"`{line}` (ms)"
                    bench.record(row, f"{shape}, {count:,}", elapsed, f"{shape}, {small:,}")


def every_command(pm, count):
    """Yields each with its milliseconds. One that starts apps lasts until they are all online."""
    pm.prepare(count)
    lines = [line.removesuffix(" --no-wait") for line in COMMANDS]
    for line in ("start apps.json", *lines, "reload all", "wait all", "update", "kill"):
        yield line, pm.run(*line.split())
