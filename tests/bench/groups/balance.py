"""Balancing a Node server"""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import processes
import web
from managers import APPS
from servers import Cluster, Pm2Cluster


@contextmanager
def serving(kind, instances):
    with kind() as manager:
        yield manager, manager.serve(APPS / "server.js", instances)


def measure(bench):
    for kind in bench.contenders(Cluster, Pm2Cluster):

        def record(row, value):
            bench.record(row, kind.name, value)

        with serving(kind, 4) as (manager, port):
            times = sorted(quick_requests_beside_a_blocked_one(port, 4 if bench.quick else 20))
            record(f"Of {len(times)} requests, over 100 ms", sum(ms > 100 for ms in times))
            record("Their 99th percentile (ms)", times[len(times) * 99 // 100 - 1])
            record("Busiest of 4, 64 connections at once", busiest(port, at_once=True))
            record("Busiest of 4, 64 connections in turn", busiest(port, at_once=False))
            rate, cpu = flood(manager, port, 1 if bench.quick else 5)
            record("New connections a second", rate)
            record("Manager's CPU a connection (µs)", cpu)

        requests = 2 if bench.quick else 6
        one, two = (sums_a_second(kind, count, requests * count) for count in (1, 2))
        record("CPU-bound requests, 2 instances against 1", two / one)


def quick_requests_beside_a_blocked_one(port, blocks):
    with ThreadPoolExecutor(1) as pool:
        for _ in range(blocks):
            blocked = pool.submit(web.get, port, "/block")
            time.sleep(0.02)
            for _ in range(20):
                began = time.monotonic()
                web.get(port)
                yield (time.monotonic() - began) * 1000
            blocked.result()


def busiest(port, at_once):
    """How many of 64 open connections the instance with the most holds."""
    opened = [web.connect(port) for _ in range(64 if at_once else 0)]
    holders = [web.ask(connection) for connection in opened]
    while len(opened) < 64:
        opened.append(web.connect(port))
        holders.append(web.ask(opened[-1]))
    for connection in opened:
        connection.close()
    time.sleep(0.2)
    return max(Counter(holders).values())


def flood(manager, port, seconds):
    own = processes.started_by_us(without=manager.app_pids())
    # Lets Node's compiler warm up, in the instances and in PM2's daemon.
    web.wrk(port, seconds, new_connections=True)
    before = processes.cpu_seconds(own)
    total, rate = web.wrk(port, seconds, new_connections=True)
    return rate, (processes.cpu_seconds(own) - before) * 1e6 / total


def sums_a_second(kind, instances, requests):
    with serving(kind, instances) as (_, port), ThreadPoolExecutor(4) as pool:

        def ask(count):
            list(pool.map(lambda _: web.get(port, "/sum"), range(count)))

        ask(instances)
        began = time.monotonic()
        ask(requests)
        return requests / (time.monotonic() - began)
