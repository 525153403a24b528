"""The stopwatch of product.py, and the list of all that it must time."""

import json
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from unittest.mock import Mock

from fastapi.routing import iter_route_contexts

from pacenote import v1
from pacenote_services.cli import main
from pacenote_services.pitwall.app import make_app

PACENOTE = [sys.executable, "-m", "pacenote_services.cli"]
# A child's peak memory starts at its parent's, so a small process goes between.
_STOPWATCH = """
import os, subprocess, sys, time
began = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def commands():
    def below(name, command):
        children = getattr(command, "commands", {})
        if not children or command.invoke_without_command:
            yield name
        for word, child in children.items():
            yield from below(f"{name} {word}", child)

    return {found for name in main.COMMANDS for found in below(name, main._load(name))}


def rpcs():
    names = [module.name for module in iter_modules(v1.__path__) if module.name.endswith("_pb2")]
    files = [import_module(f"{v1.__name__}.{name}").DESCRIPTOR for name in names]
    services = [service for file in files for service in file.services_by_name.values()]
    return {f"{service.name}.{method.name}" for service in services for method in service.methods}


def routes():
    """A socket, and a folder of static files, each count as a GET."""
    app = make_app(Mock(), Mock(), needs_token=False)._app
    return {
        f"{method} {route.path or route.starlette_route.path}"
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]
    }


def ask(arguments):
    return json.loads(subprocess.check_output([*PACENOTE, *arguments.split(), "--json"]))


def peak_mb(pid):
    """Of a running process and all those below it."""
    process = Path(f"/proc/{pid}")
    peak = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    children = [
        child for each in process.glob("task/*/children") for child in each.read_text().split()
    ]
    return (int(peak[1]) / 1024 if peak else 0) + sum(map(peak_mb, children))


class Timings:
    """A row's name starts with the command, RPC or route that it times."""

    def __init__(self):
        self.tables = defaultdict(lambda: defaultdict(dict))
        self.seconds = {}
        self.table = self.size = ""
        self.untimed = commands() | rpcs() | routes()
        self.failed = []

    def note(self, name, cell):
        self.untimed.discard(re.split(" --|, ", name.replace("`", ""))[0])
        self.tables[self.table][name][self.size] = cell
        print(self.size, name, cell, file=sys.stderr)

    def add(self, name, seconds, megabytes=None):
        self.seconds[name, self.size] = seconds
        took = f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1000:.1f} ms"
        self.note(name, took + (f", {megabytes:.0f} MB" if megabytes else ""))

    def command(self, name, arguments=""):
        """`name` is the part of the command line that the table shows."""
        words = [*PACENOTE, *name.split(), *shlex.split(arguments)]
        done = subprocess.run([sys.executable, "-c", _STOPWATCH, *words], capture_output=True)
        if done.returncode:
            print(done.stderr.decode(), file=sys.stderr)
            self.failed.append(f"{name} ({self.size})")
            self.note(f"`{name}`", "failed")
        else:
            self.add(f"`{name}`", *map(float, done.stdout.split()))

    def until(self, name, words, arguments=""):
        """Times a command that runs for ever, up to the line that holds `words`."""
        began = time.perf_counter()
        command = [*PACENOTE, *name.split(), *arguments.split()]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            try:
                if not any(words in line for line in process.stdout):
                    raise RuntimeError(f"{name} ended without saying {words!r}")
                seconds = time.perf_counter() - began
                self.add(f"`{name}`, until ready", seconds, peak_mb(process.pid))
            finally:
                process.terminate()
                process.communicate()

    def call(self, name, server, function, repeats=5):
        took = []
        for _ in range(repeats):
            began = time.perf_counter()
            answer = function()
            took.append(time.perf_counter() - began)
        self.add(name, statistics.median(took), server and peak_mb(server.process.pid))
        return answer
