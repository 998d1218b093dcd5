"""Ways to run several instances of an HTTP server on one port.

Each is a Manager with serve(program, instances), which returns the port once all can answer.
"""

import json
import shutil

import processes
import web
from managers import APPS, PEERS, Manager, Pm, Pm2


class ClusterMode:
    def serve(self, program, instances):
        port = web.free_port()
        self.env["PORT"] = str(port)
        self.run("start", program, "-i", instances)
        web.wait_for_instances(port, instances)
        return port


class Cluster(ClusterMode, Pm):
    pass


class Pm2Cluster(ClusterMode, Pm2):
    pass


class Relay(Pm):
    name = "pm, relay"

    def serve(self, program, instances):
        port = web.free_port()
        self.run("start", program, "-i", instances, "--listen", f"127.0.0.1:{port}")
        return port


class NodePrimary(Manager):
    name = "Node"

    def serve(self, program, instances):
        port = web.free_port()
        self.env["PORT"] = str(port)
        self.primary = self.spawn("node", APPS / "primary.js", program, instances)
        web.wait_for_instances(port, instances)
        return port

    def app_pids(self):
        return [pid for pid in processes.started_by_us() if pid != self.primary.pid]


class Watt(Manager):
    """Its instances are threads, each with a SO_REUSEPORT socket. It needs a newer Node."""

    name = "Watt"
    packages = ("wattpm@3.65.0", "@platformatic/node@3.65.0", "node@22.24.0")

    def serve(self, program, instances):
        port = web.free_port()
        config = {
            "module": "@platformatic/node",
            "node": {"main": "server.js"},
            "runtime": {
                "server": {"hostname": "127.0.0.1", "port": port},
                "workers": instances,
                "logger": {"level": "warn"},
                "metrics": False,
                "healthProbes": False,
            },
        }
        (self.folder / "watt.json").write_text(json.dumps(config))
        (self.folder / "package.json").write_text('{"name": "web"}')
        (self.folder / "node_modules").symlink_to(PEERS / "node_modules")
        shutil.copy(program, self.folder / "server.js")
        self.env["PATH"] = f"{PEERS}/node_modules/.bin:{self.env['PATH']}"
        self.env |= {"PORT": str(port), "TMPDIR": str(self.folder)}
        self.spawn("wattpm", "start")
        web.wait_for_instances(port, instances)
        return port


class Haproxy(Manager):
    name = "HAProxy"

    def serve(self, program, instances):
        command = ["node", program] if program.suffix == ".js" else [program]
        self.servers = []
        config = """
# Without this section, it would take name servers from /etc/resolv.conf.
resolvers default
listen relay
    mode http
    balance leastconn
    http-reuse always
    option forwardfor
    maxconn 1000
    timeout connect 5s
    timeout client 60s
    timeout server 60s
"""
        for _ in range(instances):
            backend = web.free_port()
            self.servers.append(self.spawn("env", f"PORT={backend}", *command))
            web.wait_for_port(backend)
            config += f"    server s{backend} 127.0.0.1:{backend}\n"
        port = web.free_port()
        (self.folder / "haproxy.cfg").write_text(f"{config}    bind 127.0.0.1:{port}\n")
        self.spawn("haproxy", "-n", 1000, "-f", "haproxy.cfg")
        web.wait_for_port(port)
        return port

    def app_pids(self):
        return [server.pid for server in self.servers]


def nginx_before(manager, upstream):
    """Returns the port of an nginx that keeps its connections to the port `upstream` alive."""
    port = web.free_port()
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config = f"""
daemon off;
pid nginx.pid;
events {{ worker_connections 1024; }}
http {{
    access_log off;
    {" ".join(f"{kind}_temp_path temp;" for kind in kinds)}
    upstream app {{ server 127.0.0.1:{upstream}; keepalive 64; }}
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://app;
            proxy_http_version 1.1;
            proxy_set_header Connection "";
            proxy_next_upstream off;
        }}
    }}
}}
"""
    (manager.folder / "nginx.conf").write_text(config)
    manager.spawn("nginx", "-e", "stderr", "-p", manager.folder, "-c", "nginx.conf")
    web.wait_for_port(port)
    return port
