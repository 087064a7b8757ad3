"""Each installed library's soname, and its symbols with their kinds and versions."""

import os
import re
import subprocess
from collections import defaultdict

import facts
from sandbox import RECORDED, Sandbox

FILE = RECORDED / "exports.txt"
HEADING = "A subject is a file in lib/cudnn-shim, a kind of symbol, and a symbol version if any."
# Only symbols in a numbered section: not imports, and not the names of the versions.
SYMBOL = re.compile(r" (FUNC|OBJECT) +(?:GLOBAL|WEAK) +(?:DEFAULT|PROTECTED) +\d+ (\w+)(@\S+)?")
SONAME = re.compile(r"\(SONAME\).*\[(.*)\]")
# Only our own files of the same build call it.
PRIVATE = {"cudnn_shim_stand_in_for"}


def observe(build):
    seen = defaultdict(set)
    with Sandbox(build) as box:
        folder = box.install() / "lib/cudnn-shim"
        for library in folder.rglob("*.so*"):
            name = library.relative_to(folder)
            command = ["readelf", "--wide", "--dynamic", "--dyn-syms", library]
            listing = subprocess.check_output(command, text=True, env=os.environ | {"LC_ALL": "C"})
            seen["sonames"].update(f"{name}={soname}" for soname in SONAME.findall(listing))
            for kind, symbol, version in SYMBOL.findall(listing):
                if symbol in PRIVATE:
                    continue
                seen[f"{name} {kind} {version}".strip()].add(symbol)
    return seen


def record(build):
    facts.write(FILE, HEADING, observe(build))


def check(build):
    seen = observe(build)
    facts.hold(FILE, lambda subject: seen[subject])
