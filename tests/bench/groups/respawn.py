"""Recovery"""

import os
import signal
import time
from statistics import median

from managers import EVERY_MANAGER, Pm

APPS = 11


def measure(bench):
    for kind in bench.contenders(*EVERY_MANAGER):
        with kind() as manager:
            bench.record("SIGKILL until the replacement runs (ms)", manager.name, respawn(manager))
    with Pm() as pm:
        pm.start_tiny_apps(100)
        elapsed = median(takeover(pm) for _ in range(3))
        bench.record("SIGKILL of the daemon until the next answers, 100 apps (ms)", "pm", elapsed)


def respawn(manager):
    apps, _ = manager.start_tiny_apps(APPS)
    # Each manager holds back the restart of an app that has run for less than a second.
    time.sleep(2.5)
    times = []
    for done, pid in enumerate(apps):
        killed = time.monotonic_ns()
        os.kill(pid, signal.SIGKILL)
        time.sleep(0.1)
        _, started = manager.starts(APPS + done + 1)[-1]
        times.append((started - killed) / 1e6)
    return median(times)


def takeover(pm):
    # A daemon that dies as soon as it has started is restarted with a delay.
    time.sleep(2)
    daemon = pm.connect().call("ping")["pid"]
    killed = time.monotonic()
    os.kill(daemon, signal.SIGKILL)
    while time.monotonic() < killed + 30:
        try:
            if pm.connect().call("ping")["pid"] != daemon:
                return (time.monotonic() - killed) * 1000
        except ConnectionError:
            continue
    raise TimeoutError("no daemon took over")
