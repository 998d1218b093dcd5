"""Quick requests on kept-alive connections, while instances block"""

import json
import subprocess

from managers import APPS, PEERS, install_from_npm
from servers import Cluster, Haproxy, Pm2Cluster, Relay, Watt, nginx_before


def measure(bench):
    install_from_npm("express@5.3.0", *(Watt.packages if bench.peers else ()))
    seconds = 1 if bench.quick else 7.5
    for kind in bench.contenders(Cluster, Relay, Pm2Cluster, Watt, Haproxy):

        def record(label, times):
            bench.record(f"{label}: over 100 ms", kind.name, sum(ms > 100 for ms in times))
            bench.record(f"{label}: p99 (ms)", kind.name, times[len(times) * 99 // 100 - 1])

        with kind() as manager:
            port = manager.serve(APPS / "server.js", 4)
            record("Plain", quick_requests(port, "plain", seconds))
            record("Busy", quick_requests(port, "busy", seconds))
            if bench.peers and kind in (Cluster, Pm2Cluster):
                proxy = nginx_before(manager, port)
                record("Plain, through nginx", quick_requests(proxy, "plain", seconds))

        with kind() as manager:
            manager.env["NODE_PATH"] = str(PEERS / "node_modules")
            port = manager.serve(APPS / "express_server.js", 2)
            record("Express, one of two summing", quick_requests(port, "sum", min(seconds, 3)))


def quick_requests(port, workload, seconds):
    """Their milliseconds, in rising order."""
    command = ["node", APPS.parent / "open_loop.js", str(port), workload, str(seconds)]
    # In a session of its own, like the servers: the kernel may share the CPU out by session.
    return sorted(json.loads(subprocess.check_output(command, start_new_session=True)))
