"""Logs"""

import os
import tempfile
import time

import processes
from managers import TOOLS, Manager, Pm, Pm2, Supervisord

NO_ROTATION = 256 * 1024 * 1024 - 1


class S6Log(Manager):
    name = "s6-log"


def start_pm2_style(manager, app, stamped):
    manager.run("start", app, "-o", "out", *["--time"] * stamped)
    return manager.folder / "out"


def start_supervisord(manager, app, _stamped):
    command = manager.prepare(0)
    with open(manager.folder / "supervisord.conf", "a") as config:
        config.write(f"[program:app]\ncommand = {app}\nstdout_logfile_maxbytes = 0\n")
        config.write(f"stdout_logfile = {manager.folder}/out\n")
    manager.timed(*command)
    return manager.folder / "out"


def start_s6_log(manager, app, stamped):
    manager.spawn("sh", "-c", f"{app} | s6-log -b s{NO_ROTATION} {'T' * stamped} ./out")
    return manager.folder / "out/current"


STARTERS = {
    Pm: start_pm2_style,
    Pm2: start_pm2_style,
    Supervisord: start_supervisord,
    S6Log: start_s6_log,
}


def measure(bench):
    count = 100_000 if bench.quick else 1_000_000
    for each, writes in ((1, "one a write"), (640, "64 kB a write")):
        for kind in bench.contenders(Pm, Pm2, Supervisord, S6Log):
            cpu, _ = copy_lines(kind, count, each, stamped=False)
            bench.record(f"CPU for a million lines, {writes} (ms)", kind.name, cpu * 1e9 / count)
        for kind in bench.contenders(Pm, Pm2, S6Log):
            _, elapsed = copy_lines(kind, count, each, stamped=True)
            bench.record(f"Stamped, {writes} (thousand lines/s)", kind.name, count / elapsed / 1e3)


def copy_lines(kind, count, each, stamped):
    """Returns the manager's CPU seconds, and the seconds until the last line is in the file."""
    with kind() as manager:
        app, gate = manager.folder / "app.sh", manager.folder / "gate"
        os.mkfifo(gate)
        app.write_text(
            f"#!/bin/sh\necho $$ >{manager.folder}/pid\nread _ <{gate}\n"
            f"{TOOLS}/numbered_lines write {count} {each}\necho; echo end\nexec sleep 600\n"
        )
        app.chmod(0o755)
        log = STARTERS[kind](manager, app, stamped)
        with open(gate, "w"):
            processes.wait_until(log.exists)
            pids = processes.started_by_us(without=[int((manager.folder / "pid").read_text())])
            warm_free_memory(manager.folder, count * 200)
            cpu, began = processes.cpu_seconds(pids), time.monotonic()
        with open(log, "rb") as file:
            while not has_ended(file.fileno()):
                if time.monotonic() > began + 120:
                    raise TimeoutError(f"{kind.name} never wrote the last line")
                time.sleep(0.002)
        return processes.cpu_seconds(pids) - cpu, time.monotonic() - began


def warm_free_memory(folder, size):
    """A virtual machine may hand free memory back to its host, and bill whoever touches it next."""
    block = bytes(1024 * 1024)
    with tempfile.TemporaryFile(dir=folder) as file:
        for _ in range(size // len(block)):
            file.write(block)


def has_ended(fd):
    return os.pread(fd, 4, max(os.fstat(fd).st_size - 4, 0)) == b"end\n"
