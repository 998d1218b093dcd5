"""Idle, with 100 apps"""

import time

import processes
from managers import EVERY_MANAGER

ROUNDS = 1


def measure(bench):
    # A minute takes in two of PM2's periodic checks.
    seconds = 5 if bench.quick else 60
    for kind in bench.contenders(*EVERY_MANAGER):
        with kind() as manager:
            apps, _ = manager.start_tiny_apps(100)
            time.sleep(3 if bench.quick else 15)
            own = processes.started_by_us(without=apps)
            wakeups, cpu = processes.wakeups(own), processes.cpu_seconds(own)
            time.sleep(seconds)
            wakeups, cpu = processes.wakeups(own) - wakeups, processes.cpu_seconds(own) - cpu
            bench.record("Wake-ups a minute", manager.name, wakeups * 60 / seconds)
            bench.record("CPU a minute (ms)", manager.name, cpu * 1000 * 60 / seconds)
