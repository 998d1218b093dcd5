"""Idle, with 100 apps unless a row says otherwise"""

import time

import processes
from managers import EVERY_MANAGER, Pm, UpdatedPm

ROUNDS = 1


def measure(bench):
    for kind in bench.contenders(*EVERY_MANAGER):
        with kind() as manager:
            wakeups, cpu = idle_minute(bench, manager, 100)
            bench.record("Wake-ups a minute", manager.name, wakeups)
            bench.record("CPU a minute (ms)", manager.name, cpu * 1000)

    count = 100 if bench.quick else 1000
    for kind in (Pm, UpdatedPm):
        with kind() as pm:
            pm.settings = lambda _: {"max_memory_restart": "300M"}
            _, cpu = idle_minute(bench, pm, count)
            row = f"CPU, {count:,} apps with a memory limit (% of a core)"
            bench.record(row, pm.name, cpu * 100 / 60)


def idle_minute(bench, manager, count):
    """The manager's wake-ups and CPU seconds."""
    # A minute takes in two of PM2's periodic checks.
    seconds = 5 if bench.quick else 60
    apps, _ = manager.start_tiny_apps(count)
    time.sleep(3 if bench.quick else 15)
    own = processes.started_by_us(without=apps)
    wakeups, cpu = processes.wakeups(own), processes.cpu_seconds(own)
    time.sleep(seconds)
    wakeups, cpu = processes.wakeups(own) - wakeups, processes.cpu_seconds(own) - cpu
    return wakeups * 60 / seconds, cpu * 60 / seconds
