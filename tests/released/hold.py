"""Holds a build to what the releases of 0.1.0 offered, or records that from a build of one."""

import argparse
import os
import sys
from pathlib import Path

import bundle
import exports
import installed_paths
import second_bundle
import settings
import tuning
from sandbox import Broken
from shell_lines import ShellLines

# Each has check(build) and record(build).
PARTS = {
    "exports": exports,
    "installed_paths": installed_paths,
    "commands": ShellLines("commands.txt"),
    "second_commands": ShellLines("second_commands.txt"),
    "variables": ShellLines("variables.txt"),
    "settings": settings,
    "settings_files": ShellLines("settings_files.txt"),
    "bundle": bundle,
    "second_bundle": second_bundle,
    "tuning": tuning,
    "saved_algorithm": ShellLines("saved_algorithm.txt"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder, with its tests")
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--record", action="store_true", help="write the part's files in recorded/")
    options = parser.parse_args()
    os.umask(0o022)  # the shim distrusts what every user can change
    part = PARTS[options.part]
    try:
        (part.record if options.record else part.check)(options.build.resolve())
    except Broken as problem:
        sys.exit(f"This build breaks with release 0.1.0:\n{problem}")


if __name__ == "__main__":
    main()
