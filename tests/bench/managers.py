"""pm and its peers behind one interface. Only one runs at a time: `with Pm() as pm: ...`"""

import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import processes

STAGE = Path("stage").resolve()
PEERS = Path("bench-peers").resolve()
TOOLS = STAGE / "tools"
TINY_APP = TOOLS / "tiny_app"
APPS = Path(__file__).resolve().parent / "apps"
START_RECORD = struct.Struct("qq")


def install_from_npm(*packages):
    """Those of NAME@VERSION that are not yet in PEERS."""
    modules = PEERS / "node_modules"
    if missing := [name for name in packages if not (modules / name.rpartition("@")[0]).exists()]:
        npm = ["npm", "install", "--loglevel=error", "--no-audit", "--no-fund", "--save-exact"]
        subprocess.run([*npm, "--prefix", PEERS, *missing], check=True, stdout=sys.stderr)


class Manager:
    """A scratch folder and environment. Leaving it ends every process that was started.

    A subclass has a name, and may have:
      prepare(count)  writes the config for that many tiny apps, and returns the start command
      list_command()  the command that shows them all
    """

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="pm-bench."))
        self.starts_file = self.folder / "starts"
        self.starts_file.touch()
        self.env = {
            "PATH": f"{Path(shutil.which('node')).parent}:/usr/bin:/bin:/usr/sbin:/sbin",
            "HOME": str(self.folder),
            "LANG": "C.UTF-8",
            "BENCH_STARTS": str(self.starts_file),
            "PM_HOME": str(self.folder / "home"),
            "PM2_HOME": str(self.folder / "home"),
            "PM2_DISCRETE_MODE": "true",
            "PM2_DISABLE_VERSION_CHECK": "1",
            "PM2_NO_INTERACTION": "true",
        }
        self.children = []
        return self

    def __exit__(self, *_):
        processes.end_all()
        for child in self.children:
            child.wait()
        shutil.rmtree(self.folder)

    def spawn(self, *command):
        """Starts a command in the background, with its output discarded.

        It gets a session of its own, as a daemon does: the kernel may share the CPU out by session.
        """
        with open(self.folder / "stderr", "w") as errors:
            child = subprocess.Popen(
                list(map(str, command)),
                cwd=self.folder,
                start_new_session=True,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        self.children.append(child)
        return child

    def timed(self, *command):
        """Runs a command to its end, and returns the milliseconds that it took."""
        began = time.monotonic()
        self.finish(self.spawn(*command))
        return (time.monotonic() - began) * 1000

    def finish(self, child):
        if child.wait() != 0:
            raise RuntimeError(f"{child.args}: {(self.folder / 'stderr').read_text()}")

    def starts(self, count):
        """Waits for that many starts of the tiny app, and returns (pid, monotonic ns) of each."""
        processes.wait_until(lambda: self.starts_file.stat().st_size >= count * START_RECORD.size)
        return list(START_RECORD.iter_unpack(self.starts_file.read_bytes()))

    def start_tiny_apps(self, count):
        """Returns their pids, and the milliseconds from no daemon until the last one ran."""
        command = self.prepare(count)
        os.sync()
        began = time.monotonic_ns()
        child = self.spawn(*command)
        pids, times = zip(*self.starts(count))
        if isinstance(self, Pm2Style):
            self.finish(child)
        return pids, (max(times) - began) / 1e6


class Pm2Style(Manager):
    """A daemon behind a command that returns."""

    def run(self, *arguments):
        return self.timed(self.program, *arguments)

    def settings(self, _index):
        """What the tiny app of that number has besides its name and script."""
        return {}

    def prepare(self, count):
        apps = [
            {"name": f"app{i}", "script": str(TINY_APP), **self.settings(i)} for i in range(count)
        ]
        (self.folder / "apps.json").write_text(json.dumps({"apps": apps}))
        return [self.program, "start", "apps.json"]

    def list_command(self):
        return [self.program, "list"]

    def app_pids(self):
        output = subprocess.check_output([self.program, "jlist"], env=self.env)
        return [instance["pid"] for instance in json.loads(output)]


class Pm(Pm2Style):
    name = "pm"
    program = STAGE / "prefix/bin/pm"

    def connect(self):
        return Connection(self.folder / "home/pm.sock")

    def take_over(self):
        """Marks the end of a set-up."""


class UpdatedPm(Pm):
    """A daemon that has inherited its apps, which should be as good as a fresh one."""

    name = "pm, updated"

    def take_over(self):
        self.run("update")

    def start_tiny_apps(self, count):
        started = super().start_tiny_apps(count)
        self.take_over()
        return started


class Connection:
    """To pm's socket."""

    def __init__(self, path):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(path))
            self.stream = client.makefile("rwb")

    def ask(self, method, **params):
        """The reply as it came."""
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.stream.write(json.dumps(request).encode() + b"\n")
        self.stream.flush()
        if not (reply := self.stream.readline()):
            raise ConnectionResetError
        return reply

    def call(self, method, **params):
        return json.loads(self.ask(method, **params))["result"]


class Pm2(Pm2Style):
    name = "PM2"
    package = "pm2@7.0.4"
    program = PEERS / "node_modules/.bin/pm2"


class Supervisord(Manager):
    name = "supervisord"

    def prepare(self, count):
        config = f"""
[supervisord]
childlogdir = {self.folder}
[unix_http_server]
file = {self.folder}/socket
[supervisorctl]
serverurl = unix://{self.folder}/socket
[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface
"""
        config += "".join(f"[program:app{i}]\ncommand = {TINY_APP}\n" for i in range(count))
        (self.folder / "supervisord.conf").write_text(config)
        return ["supervisord", "-c", "supervisord.conf"]

    def list_command(self):
        return ["supervisorctl", "-c", "supervisord.conf", "status"]


class ServiceFolders(Manager):
    """Their cheapest set-up: `run` is the app itself, with no shell before it and no logger."""

    def write_services(self, count):
        self.services = [self.folder / f"services/app{i}" for i in range(count)]
        for service in self.services:
            service.mkdir(parents=True)
            (service / "run").symlink_to(TINY_APP)
        # runsvdir waits a second before it reads a folder that has only just changed.
        os.utime(self.folder / "services", (time.time() - 60,) * 2)


class Runit(ServiceFolders):
    name = "runit"

    def prepare(self, count):
        self.write_services(count)
        return ["runsvdir", "services"]

    def list_command(self):
        return ["sv", "status", *self.services]


class S6(ServiceFolders):
    name = "s6"

    def prepare(self, count):
        self.write_services(count)
        # It takes 500 services unless told otherwise.
        return ["s6-svscan", *(["-c", count] if count > 500 else []), "services"]


EVERY_MANAGER = (Pm, Pm2, Supervisord, Runit, S6)
