"""Two Node instances with pm's agent, and under Node's own primary"""

from contextlib import ExitStack, closing

import processes
import web
from managers import APPS
from servers import Cluster, NodePrimary

INSTANCES = 2


def measure(bench):
    seconds, many = (1, 1000) if bench.quick else (4, 10000)
    for kind in (NodePrimary, Cluster):

        def record(row, value):
            bench.record(row, kind.name, value, baseline=NodePrimary.name)

        def load(label, connections, **options):
            everything = processes.started_by_us()
            before = processes.cpu_seconds(everything)
            total, rate = web.wrk(port, seconds, connections=connections, **options)
            cpu = processes.cpu_seconds(everything) - before
            record(f"{label}: requests a second", rate)
            record(f"{label}: CPU a request (µs)", cpu * 1e6 / total)

        with kind() as manager:
            port = manager.serve(APPS / "server.js", INSTANCES)
            with held_open(port, 64):
                memory = processes.anonymous_mib(manager.app_pids())
                record("Memory of an instance (MiB)", memory / INSTANCES)
            # Lets Node's compiler warm up.
            web.wrk(port, seconds // 2 or 1, connections=64)
            load("64 connections", 64)
            with held_open(port, many):
                load(f"64 beside {many:,} idle", 64)
            load(f"{many:,} connections", many, connect_seconds=3)


def held_open(port, count):
    """Connections that have each had one answer."""
    stack = ExitStack()
    for _ in range(count):
        web.ask(stack.enter_context(closing(web.connect(port))))
    return stack
