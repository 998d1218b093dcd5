"""Relaying to two instances of a tiny HTTP server"""

import processes
import web
from managers import TOOLS
from servers import Haproxy, Relay


def measure(bench):
    for kind in bench.contenders(Relay, Haproxy):
        with kind() as manager:
            port = manager.serve(TOOLS / "tiny_server", 2)
            own = processes.started_by_us(without=manager.app_pids())
            for label, new_connections in (("Keep-alive", False), ("New connections", True)):
                before = processes.cpu_seconds(own)
                total, rate = web.wrk(port, 1 if bench.quick else 4, new_connections)
                cpu = (processes.cpu_seconds(own) - before) * 1e6 / total
                bench.record(f"{label}: requests a second", kind.name, rate, Relay.name)
                bench.record(f"{label}: CPU a request (µs)", kind.name, cpu, Relay.name)
