import sys
from pathlib import Path

KEPT = ("PATH", "CI", "TMPDIR", "PYTEST_", "ETABLI_TEST_")


def scrubbed(environment, home):
    """A throwaway home, a dummy key, an address where nothing listens, and this interpreter's etabli."""
    kept = {name: value for name, value in environment.items() if name in KEPT or name.startswith(KEPT[-2:])}
    return kept | {
        "PATH": f"{Path(sys.executable).parent}:{environment['PATH']}",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "ANTHROPIC_API_KEY": "sk-ant-dummy-key-for-tests",
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
    }
