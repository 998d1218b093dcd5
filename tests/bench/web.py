"""HTTP clients, for servers on loopback."""

import random
import re
import socket
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import processes


def free_port():
    """Below the range of outgoing connections."""
    while True:
        port = random.randrange(10000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
                return port
            except OSError:
                continue


def connect(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=60)
    connection.connect()
    return connection


def ask(connection, path="/"):
    connection.request("GET", path)
    return connection.getresponse().read()


def get(port, path="/"):
    """The body, over a new connection."""
    connection = connect(port)
    try:
        return ask(connection, path)
    finally:
        connection.close()


def wait_for_port(port):
    def is_open():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    processes.wait_until(is_open)


def wait_for_instances(port, count):
    """Until there have been that many different answers."""
    answers = set()

    def all_answer():
        with suppress(ConnectionError):
            answers.add(get(port))
        return len(answers) == count

    processes.wait_until(all_answer)


def wrk(port, seconds, new_connections=False, connections=32, path="/", connect_seconds=0):
    """The requests that were answered, and how many a second. Any failure is an error."""
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds + connect_seconds}s"]
    command += ["--timeout", "10s", f"http://127.0.0.1:{port}{path}"]
    if new_connections:
        command += ["-H", "Connection: close"]
    if connect_seconds:
        script = Path(__file__).with_name("connect_first.lua")
        command += ["-s", script, "--", str(connections), str(connect_seconds * 1000)]
    output = subprocess.check_output(command, text=True)
    if "Socket errors" in output or "Non-2xx" in output:
        raise RuntimeError(output)
    total = re.search(r"(\d+) requests in", output)[1]
    rate = float(re.search(r"Requests/sec:\s*(\S+)", output)[1])
    return int(total), rate * (seconds + connect_seconds) / seconds
