"""Finds and measures the processes that the benchmark has started, detached or not."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36


def continue_under_subreaper():
    """Returns in a child. The parent stays to reap, so that no daemon leaves our tree."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = os.fork()
    if child == 0:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGTERM))
    while True:
        pid, status = os.wait()
        if pid == child:
            sys.exit(os.waitstatus_to_exitcode(status))


def started_by_us(without=()):
    """Our live descendants, parents first, less the given pids and theirs."""
    children = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            state, parent = Path(f"/proc/{name}/stat").read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(name))
    without = set(without)
    found = [os.getppid()]
    for pid in found:
        found += [child for child in children.get(pid, []) if child not in without]
    return [pid for pid in found[1:] if pid != os.getpid()]


def end_all():
    while pids := started_by_us():
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.05)


def field_sum(paths, *names):
    lines = (line.split() for path in paths for line in Path(path).read_text().splitlines())
    return sum(int(words[1]) for words in lines if words and words[0] in names)


def pss_mib(pids):
    return field_sum((f"/proc/{pid}/smaps_rollup" for pid in pids), "Pss:") / 1024


def anonymous_mib(pids):
    """Unlike PSS, it does not depend on how many other processes run the same program."""
    return field_sum((f"/proc/{pid}/smaps_rollup" for pid in pids), "Anonymous:") / 1024


def wakeups(pids):
    threads = (path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/status"))
    return field_sum(threads, "voluntary_ctxt_switches:")


def cpu_seconds(pids):
    """Of all their threads, to the nanosecond: the clock that clock_getcpuclockid() gives."""
    return sum(time.clock_gettime((~pid << 3) | 2) for pid in pids)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still not so after {seconds} s")
        time.sleep(0.01)
    return result
