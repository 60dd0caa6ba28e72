"""The stages of ``scripts/gpu-check``, the most telling first. It ends within eight minutes, whatever happens.

Each stage is a process of its own, so that a crash or a hang costs only that stage. Each line is written as soon as it
is known, to the screen and to ``gpu-check.txt`` in the folder ``$OUT``, by default ``results``.
"""

import argparse
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

_SECONDS_IN_ALL = 420
#: The most seconds for each stage. The last has whatever is left.
_STAGES = {"bits": 80, "speed": 150, "arms": 70, "behaviour": 50, "games": _SECONDS_IN_ALL}
_MOST_PROCESSES = 8


class Report:
    """Any thread may add to it."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file, self._lock, self.has_failure = path.open("a"), threading.Lock(), False

    def add(self, line: str) -> None:
        with self._lock:
            self.has_failure |= line.startswith("FAILED")
            for file in (sys.stdout, self._file):
                print(line, file=file, flush=True)


def run_stage(report: Report, arguments: list[str], seconds: float) -> None:
    # Several processes share the device, so none may take its memory in advance.
    variables = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    command = [sys.executable, "-u", "-m", "benchmarks.accelerator_stages", *arguments]
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as stage:
        (timer := threading.Timer(seconds, stage.kill)).start()
        for line in stage.stdout or ():
            report.add(line.rstrip())
        status, is_late = stage.wait(), timer.finished.is_set()
        timer.cancel()
    if status:
        cause = f"was stopped after {seconds:.0f} s" if is_late or status == -9 else f"ended with status {status}"
        report.add(f"FAILED: the stage {arguments[0]} {cause}.")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/gpu-check", description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"Some of {', '.join(_STAGES)}. The default is all.")
    parser.add_argument("--tiny", action="store_true", help="Sizes for the mock driver, whose speeds mean nothing.")
    options = parser.parse_args()
    if unknown := set(options.stages) - set(_STAGES):
        parser.error(f"There is no stage {unknown.pop()}.")
    report, began = Report(Path(os.environ.get("OUT", "results"), "gpu-check.txt")), time.monotonic()
    for name in options.stages or _STAGES:
        seconds = min(_STAGES[name], max(1, _SECONDS_IN_ALL - (time.monotonic() - began)))
        seconds, size = (_SECONDS_IN_ALL, "tiny") if options.tiny else (seconds, "full")
        count = min(_MOST_PROCESSES, len(os.sched_getaffinity(0))) if name == "games" else 1
        shares = [[name, size, str(number), str(count)] for number in range(count)]
        threads = [threading.Thread(target=run_stage, args=(report, share, seconds)) for share in shares]
        report.add(f"\n## {name}, from second {time.monotonic() - began:.0f}")
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    report.add(
        f"\n{'Some checks FAILED' if report.has_failure else 'All passed'}, in {time.monotonic() - began:.0f} s."
    )
    return report.has_failure


if __name__ == "__main__":
    sys.exit(main())
