"""What redaction adds to a call."""

import time
from pathlib import Path

from tests.benchmarks.policy import median_ms
from tests.support.policy import Judge, write


def redaction(scale: int, scratch: Path) -> dict[str, float]:
    """With 20 secrets and 100 folders times the scale. The large output is 100 KB times the scale."""
    root = scratch.resolve() / "project"
    write(root / ".env", "".join(f"S{number}_TOKEN=value-{number}-x7Kq\n" for number in range(20 * scale)))
    for number in range(100 * scale):
        write(root / f"src/{number}/a.py")
    redact = Judge(root).policy.redactor.redact
    line = "tests/test_cart.py::test_total PASSED https://example.com/a?b=1 [ 42%]\n"
    large = line * (100_000 * scale // len(line)) + "value-1-x7Kq"
    start = time.perf_counter()
    redact(line)
    first_ms = (time.perf_counter() - start) * 1000
    assert "x7Kq" not in redact(large)
    return {
        "first_ms": first_ms,
        "small_ms": median_ms(lambda: redact(line), 300),
        "large_ms": median_ms(lambda: redact(large), 5),
    }


BENCHMARKS = [redaction]
