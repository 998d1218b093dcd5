"""Runs the groups of rows in groups/, from a build folder, and prints a table for each.

A group is a module whose docstring is its title. Its measure(bench) is called once a round, and
gives each figure to bench.record(). It may set ROUNDS, the most rounds that are worth their time.
"""

import argparse
import importlib
import os
import platform
import resource
import subprocess
import sys
from pathlib import Path

import managers
import processes
from report import Table

HERE = Path(__file__).resolve().parent
GROUPS = sorted(path.stem for path in (HERE / "groups").glob("*.py"))


class Bench:
    def __init__(self, options):
        self.quick = options.quick
        self.peers = not options.no_peers
        self.table = Table()

    def contenders(self, *kinds):
        """Those of the given Manager classes that take part in this run."""
        return [kind for kind in kinds if self.peers or issubclass(kind, managers.Pm)]

    def record(self, row, column, value, baseline="pm"):
        """The row names its unit. The column is shown with its ratio to the column `baseline`."""
        self.table.add(row, column, value, baseline)
        print(f"  {row}: {column} {value:.4g}", file=sys.stderr)


def parse_options():
    parser = argparse.ArgumentParser()
    parser.add_argument("groups", nargs="*", help=", ".join(GROUPS))
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--quick", action="store_true", help="one round, with small loads")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group {', '.join(unknown)}; there are {', '.join(GROUPS)}")
    options.rounds = options.rounds or (1 if options.quick else 5)
    return options


def install_peers():
    subprocess.run([HERE / "../../etc/scripts/install-packages", "peers"], check=True)
    managers.install_from_npm(managers.Pm2.package)


def describe_machine():
    cpus = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in cpus if line.startswith("model name")), "")
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model or platform.machine()}), "
        f"Linux {platform.release()}, Node {node}, load {os.getloadavg()[0]:.1f} at the start"
    )


def main():
    options = parse_options()
    if not options.no_peers:
        install_peers()
    # supervisord needs five descriptors an app, and does not raise its own limit that far.
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65536), hard))
    processes.continue_under_subreaper()

    print(describe_machine(), flush=True)
    for name in options.groups or GROUPS:
        group = importlib.import_module(f"groups.{name}")
        bench = Bench(options)
        rounds = min(options.rounds, getattr(group, "ROUNDS", options.rounds))
        for number in range(rounds):
            print(f"{name}, round {number + 1} of {rounds}", file=sys.stderr)
            group.measure(bench)
        print(f"\n### {group.__doc__.splitlines()[0]}\n\n{bench.table}", flush=True)


if __name__ == "__main__":
    main()
