"""Files whose subjects are lines of shell, each of which runs in a sandbox of its own.

A line's facts are its exit status and the words that it prints, or those of its JSON report.
"""

import json

import facts
import report_words
from sandbox import RECORDED, Sandbox

EVERY_SETTING = (
    "--backend fakes/stand-in --cublas-backend fakes/fake-cublas130 --search fakes --math tf32 "
    "--fast --scratch-mb 64 --report-version 7.0.2 --report-cc 5.2 --log error --log-file log"
)
LATER_SETTINGS = (
    "--cufft-backend fakes/fake-cufft120 --curand-backend fakes/fake-curand101 --jit eager "
    "--cusolver-backend fakes/fake-cusolver120 --cusparse-backend fakes/fake-cusparse120 "
    "--kernels off"
)


def observe(build, line):
    """Gives the facts, and what went to standard error."""
    with Sandbox(build) as box:
        done = box.run(
            line, EVERY_SETTING=EVERY_SETTING, LATER_SETTINGS=LATER_SETTINGS, RECORDED=RECORDED
        )
        if done.stdout.startswith("{"):
            words = report_words.of(json.loads(done.stdout), box)
        else:
            words = done.stdout.split()
    return {f"exit={done.returncode}", *words}, done.stderr


class ShellLines:
    def __init__(self, name):
        self.file = RECORDED / name

    def record(self, build):
        facts.refresh(self.file, lambda line: observe(build, line)[0])

    def check(self, build):
        def with_messages(line):
            # No recorded word matches them, but a failure shows them.
            words, messages = observe(build, line)
            return words | {f"({messages.strip()})"} if messages else words

        facts.hold(self.file, with_messages)
