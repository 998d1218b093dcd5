"""Relaying to two instances of a tiny HTTP server"""

import socket

import processes
import web
from managers import TOOLS, Manager, Pm

SERVER = TOOLS / "tiny_server"


class Relay(Pm):
    def serve(self, port):
        """Returns the pids of the servers."""
        self.run("start", SERVER, "-i", 2, "--listen", f"127.0.0.1:{port}")
        return self.app_pids()


class Haproxy(Manager):
    name = "HAProxy"

    def serve(self, port):
        config = f"""
listen relay
    mode tcp
    bind 127.0.0.1:{port}
    balance leastconn
    maxconn 1000
    timeout connect 5s
    timeout client 60s
    timeout server 60s
"""
        pids = []
        for backend in (web.free_port(), web.free_port()):
            pids.append(self.spawn("env", f"PORT={backend}", SERVER).pid)
            wait_for_port(backend)
            config += f"    server s{backend} 127.0.0.1:{backend}\n"
        (self.folder / "haproxy.cfg").write_text(config)
        self.spawn("haproxy", "-n", 1000, "-f", "haproxy.cfg")
        wait_for_port(port)
        return pids


def wait_for_port(port):
    def is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    processes.wait_until(is_open)


def measure(bench):
    for kind in bench.contenders(Relay, Haproxy):
        with kind() as manager:
            port = web.free_port()
            own = processes.started_by_us(without=manager.serve(port))
            for label, new_connections in (("Keep-alive", False), ("New connections", True)):
                before = processes.cpu_seconds(own)
                total, rate = web.wrk(port, 1 if bench.quick else 4, new_connections)
                cpu = (processes.cpu_seconds(own) - before) * 1e6 / total
                bench.record(f"{label}: requests a second", kind.name, rate)
                bench.record(f"{label}: CPU a request (µs)", kind.name, cpu)
