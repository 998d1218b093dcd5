"""Starting, memory and listing"""

import time
from statistics import median

import processes
from managers import EVERY_MANAGER

# Past every manager's own start-up phase, after which its memory is steady.
SETTLE_SECONDS = 3


def measure(bench):
    for count in (1, 100) if bench.quick else (1, 100, 1000):
        for kind in bench.contenders(*EVERY_MANAGER):
            with kind() as manager:
                measure_one(bench, manager, count)


def measure_one(bench, manager, count):
    def record(what, unit, value):
        bench.record(f"{what}, {count:,} app{'s' * (count > 1)} ({unit})", manager.name, value)

    apps, elapsed = manager.start_tiny_apps(count)
    record("Start from no daemon", "ms", elapsed)
    time.sleep(SETTLE_SECONDS)
    record("Memory", "MiB PSS", processes.pss_mib(processes.started_by_us(without=apps)))
    if hasattr(manager, "list_command"):
        record("List", "ms", median(manager.timed(*manager.list_command()) for _ in range(7)))
