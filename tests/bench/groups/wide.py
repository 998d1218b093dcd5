"""pm at 1 to 1,000 apps, fresh and after an update"""

import threading
import time
from contextlib import contextmanager

import web
from groups.respawn import takeover
from managers import APPS, Pm, UpdatedPm

ROUNDS = 3

# Each leaves the apps as the next one needs them.
COMMANDS = [
    "ping",
    "list",
    "jlist",
    "describe app0",
    "pid app0",
    "metrics",
    "logs --nostream",
    "apply apps.json",
    "restart app0 --no-wait",
    "reset all",
    "flush",
    "reloadLogs",
    "sendSignal SIGCONT all",
    "save",
    "stop all",
    "start all --no-wait",
    "restart all --no-wait",
    "delete all",
    "resurrect --no-wait",
]


@contextmanager
def pinging(pm):
    """Yields a list that fills with the milliseconds of pings, sent every 2 ms."""
    times = []
    done = threading.Event()
    connection = pm.connect()

    def ping():
        while not times or not done.wait(0.002):
            began = time.monotonic()
            connection.ask("ping")
            times.append((time.monotonic() - began) * 1000)

    thread = threading.Thread(target=ping)
    thread.start()
    try:
        yield times
    finally:
        done.set()
        thread.join()


class Sweep:
    def __init__(self, bench, pm, count):
        self.bench, self.pm, self.count = bench, pm, count
        self.pings = {}

    def record(self, row, value):
        fresh = f"{self.count:,}"
        column = f"{fresh}, updated" if isinstance(self.pm, UpdatedPm) else fresh
        self.bench.record(row, column, value, baseline=fresh)

    def command(self, line, label=None):
        label = label or f"`{line}`"
        with pinging(self.pm) as pings:
            self.record(f"{label} (ms)", self.pm.run(*line.split()))
        self.pings[label] = max(pings)

    def record_pings(self):
        for label, slowest in self.pings.items():
            self.record(f"Slowest ping during {label} (ms)", slowest)


def measure(bench):
    for count in (1, 10, 100) if bench.quick else (1, 10, 100, 1000):
        for part in (every_command, scaling, large_environment, deep_trees):
            for kind in (Pm, UpdatedPm):
                with kind() as pm:
                    sweep = Sweep(bench, pm, count)
                    part(sweep, pm, count)
                    sweep.record_pings()


def every_command(sweep, pm, count):
    pm.start_tiny_apps(count)
    connection = pm.connect()
    sweep.record("Status queries of one app a second", queries(connection, targets=["app0"]))
    sweep.record("Status queries of all a second", queries(connection))
    for line in COMMANDS:
        sweep.command(line)
        if line.split()[0] in ("start", "restart"):
            pm.take_over()
    pm.run("wait", "all")
    # These two close every connection, so their own time is the longest that a ping would wait.
    sweep.record("`update` (ms)", pm.run("update"))
    sweep.record("Takeover after a crash (ms)", takeover(pm))

    pm.env["PORT"] = str(web.free_port())
    pm.run("start", APPS / "server.js", "-i", 16)
    pm.take_over()
    sweep.command("reload server", "`reload` of 16 Node instances")
    pm.run("delete", "server")
    sweep.record("`kill` (ms)", pm.run("kill"))


def queries(connection, **params):
    began = time.monotonic()
    count = 0
    while (elapsed := time.monotonic() - began) < 0.5:
        connection.ask("list", **params)
        count += 1
    return count / elapsed


def scaling(sweep, pm, count):
    pm.start_tiny_apps(1)
    sweep.command(f"scale app0 +{count} --no-wait", "`scale` up by that many")
    pm.take_over()
    sweep.command("scale app0 1", "`scale` down again")


def large_environment(sweep, pm, count):
    pm.env.update({f"VARIABLE_{i}": "x" * 240 for i in range(256)})
    sweep.record("Start, 64 KiB environment (ms)", pm.start_tiny_apps(count)[1])
    for line in ("jlist", "restart all --no-wait"):
        sweep.command(line, f"`{line}`, 64 KiB environment")


def deep_trees(sweep, pm, count):
    pm.env["BENCH_DEPTH"] = "8"
    pm.start_tiny_apps(count)
    for line in ("list", "stop all"):
        sweep.command(line, f"`{line}`, trees 8 deep")
