"""Times every feature at its usual size and at ten times that: `./dev bench [NAME...]`.

Each benchmark runs in a process of its own, with a throwaway home and no credentials.
"""

import importlib
import json
import os
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.environment import scrubbed

SCALES = (1, 10)


def benchmarks():
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.name != "__main__":
            found = getattr(importlib.import_module(f"{__package__}.{module.name}"), "BENCHMARKS", ())
            yield from ((f"{module.name}.{function.__name__}", function) for function in found)


def measure(name, scale):
    with tempfile.TemporaryDirectory(prefix="etabli-bench-") as scratch:
        home, work, result = (Path(scratch).resolve() / part for part in ("home", "work", "result.json"))
        home.mkdir()
        work.mkdir()
        command = [sys.executable, "-m", __package__, "--one", name, str(scale), str(work), str(result)]
        subprocess.run(command, env=scrubbed(os.environ, home), stdin=subprocess.DEVNULL, check=True)
        return json.loads(result.read_text())


def main(words):
    if words[:1] == ["--one"]:
        _, name, scale, work, result = words
        module, function = name.split(".")
        run = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        Path(result).write_text(json.dumps(run(int(scale), Path(work))))
        return
    print("| Benchmark | Figure | Usual size | Ten times |\n|---|---|--:|--:|")
    for name, _ in benchmarks():
        if not words or any(word in name for word in words):
            usual, large = (measure(name, scale) for scale in SCALES)
            for figure in usual:
                values = (
                    f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
                    for value in (usual[figure], large[figure])
                )
                print(f"| {name} | {figure} | {' | '.join(values)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
