"""The documented size limits, tried through the installed program with its memory capped.

Input at a limit works. Input far past it, and larger than the cap, is refused with its cause.
"""

import contextlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from PIL import Image

from etabli.core.policy.hook_scripts import fingerprint
from tests.support.fake_api import FakeApi, call
from tests.support.mcp_server import configure, stub, tool

KIB, MIB, GIB = 2**10, 2**20, 2**30
MEMORY_CAP = GIB
FAR_PAST = 8 * GIB

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux counts mapped memory as data"),
    pytest.mark.usefixtures("project"),
]


def etabli(*arguments, stdin=os.devnull):
    capped = ["bash", "-c", f'ulimit -d {MEMORY_CAP // KIB} && exec etabli "$@"', "etabli", *arguments]
    with Path(stdin).open("rb") as source:
        return subprocess.run(capped, stdin=source, capture_output=True, text=True, timeout=90)


def results_of(*calls, options=()):
    """What the model is told about each call, with everything allowed."""
    with FakeApi(calls) as api:
        done = etabli("-p", "Go", "--permission-mode", "bypassPermissions", *options)
    assert done.returncode == 0 and "Warning:" not in done.stderr, done.stderr
    return [result["text"] for result in api.results()]


def write_text(name, size, start="first\n"):
    line = "x" * 199 + "\n"
    Path(name).write_text((start + line * (size // len(line) + 1))[:size])


def write_huge(name, start=""):
    """A sparse file, which takes no room on the disk."""
    Path(name).write_text(start)
    os.truncate(name, FAR_PAST)


def test_piped_input():
    write_text("log", 10 * MIB)
    with FakeApi() as api:
        done = etabli("-p", "Go", stdin="log")
    assert done.returncode == 1 and "does not fit" in done.stderr and not api.requests

    endless = etabli("-p", "Go", stdin="/dev/zero")
    assert endless.returncode == 1 and "larger than 10 MiB" in endless.stderr


def test_a_settings_file():
    Path(".etabli").mkdir()
    Path(".etabli/settings.json").write_text('{"model": "from-the-file"}'.ljust(4 * MIB))
    with FakeApi() as api:
        assert etabli("-p", "Go").returncode == 0
    assert api.requests[0]["model"] == "from-the-file"

    write_huge(".etabli/settings.json")
    refused = etabli("-p", "Go")
    assert refused.returncode == 1 and "settings.json" in refused.stderr and "4 MiB" in refused.stderr


def test_instruction_files_and_mentions():
    write_text("CLAUDE.md", 200 * KIB, start="Indent with tabs.\n")
    write_huge("CLAUDE.local.md")
    for number in range(200):
        Path(f"{number}.txt").write_text("notes")
    with FakeApi() as api:
        done = etabli("-p", " ".join(f"@{number}.txt" for number in range(200)))
    assert "Indent with tabs." in api.told() and api.told().count("The user attached") == 20
    assert "larger than 200 KiB" in done.stderr and "takes 20 files" in done.stderr


def test_a_file_to_edit():
    write_text("full", 32 * MIB)
    write_huge("huge", start="first\n" * 20_000)
    _, edited, read, *refusals = results_of(
        call("Read", file_path="full", limit=1),
        call("Edit", file_path="full", old_string="first", new_string="FIRST"),
        call("Read", file_path="huge", limit=1),
        call("Edit", file_path="full", old_string="x\n", new_string="y" * 50_000, replace_all=True),
        call("Edit", file_path="huge", old_string="first", new_string="FIRST"),
        call("Write", file_path="huge", content="small"),
    )
    assert edited.startswith("Edited") and Path("full").read_text().startswith("FIRST\nxxx")
    assert read.startswith("1\tfirst") and "too large to edit" in read
    for refusal in refusals:
        assert "over the limit of 32 MiB" in refusal
    assert (Path("full").stat().st_size, Path("huge").stat().st_size) == (32 * MIB, FAR_PAST)


def test_a_file_of_very_many_lines_or_matches():
    Path("short").write_bytes(b"12\n" * (32 * MIB // 3))
    write_text("long", 32 * MIB)
    read, many_lines, _, many_matches = results_of(
        call("Read", file_path="short", limit=1),
        call("Edit", file_path="short", old_string="1", new_string="2"),
        call("Read", file_path="long", limit=1),
        call("Edit", file_path="long", old_string="x", new_string="y", replace_all=True),
    )
    assert read.startswith("1\t12\n[Lines 1-1 of 11184810.")
    assert "more than 4,000,000 lines" in many_lines and "more than 1,000,000 times" in many_matches


def test_the_largest_images_in_one_reply():
    Image.new("RGB", (8_000, 8_000)).save("full.png", compress_level=1)
    with FakeApi([[call("Read", file_path="full.png") for _ in range(3)]]) as api:
        etabli("-p", "Go")
    assert [bool(result["is_error"]) for result in api.results()] == [False] * 3


def test_an_image():
    for side in (12_000, 14_000):  # Pillow warns of the first and refuses the second
        Image.new("1", (side, side)).save(f"{side}.png")
    for refusal in results_of(call("Read", file_path="12000.png"), call("Read", file_path="14000.png")):
        assert "over 64,000,000 pixels" in refusal

    Image.new("1", (9_000, 9_000)).save("wide.png")
    write_huge("heavy.png")
    wide, heavy = results_of(call("Read", file_path="wide.png"), call("Read", file_path="heavy.png"))
    assert "over 64,000,000 pixels" in wide and "over the limit of 32 MiB" in heavy


def test_a_file_to_bring_back():
    write_text("kept", 32 * MIB)
    write_huge("lost")
    with FakeApi([call("Bash", command="rm kept lost")]):
        done = etabli("-p", "Go", "--permission-mode", "bypassPermissions")
    assert "cannot restore lost: too large" in done.stderr and not Path("kept").exists()

    undone = etabli("undo", "--yes")
    assert "Cannot restore lost" in undone.stdout and Path("kept").stat().st_size == 32 * MIB


def test_a_command_to_judge():
    def nested(depth):
        return "( " * depth + "ls" + " )" * depth

    limits = {
        "100,000 characters": ("echo " + "a" * 99_995, "echo " + "a" * 10 * MIB),
        "2,000 commands": ("ls;" * 1_999, "ls;" * 30_000),
        "40 levels": (nested(39), nested(10_000)),
        "too long to judge": (f"awk '{'{print}' * 570}' a", f"awk '{'{print}' * 14_000}' a"),
    }
    Path("lines").write_text("".join(json.dumps(line) + "\n" for pair in limits.values() for line in pair))
    answers = map(json.loads, etabli("explain", "--json", "-", stdin="lines").stdout.splitlines())
    for cause in limits:
        under, past = next(answers), next(answers)
        assert (under["verdict"], past["verdict"]) == ("read", "ask") and cause in past["reasons"][0]


def test_an_endless_command_to_judge():
    done = etabli("explain", "--json", "-", stdin="/dev/zero")
    assert done.returncode == 1 and "over the limit of 16 MiB" in done.stderr


def test_a_task_file():
    def judged(text):
        Path("package.json").write_text(text)
        return json.loads(etabli("explain", "--json", "npm run lint").stdout)

    package = '{"scripts": {"lint": "rm -rf src"}}'
    assert judged(package.ljust(512 * KIB))["verdict"] == "destructive"
    for text, cause in ((package.ljust(513 * KIB), "512 KiB"), (f"// mine\n{package}", "cannot be parsed")):
        answer = judged(text)
        assert answer["verdict"] == "ask" and cause in answer["reasons"][0]


def test_a_long_line_of_a_makefile_is_judged_to_its_end():
    Path("Makefile").write_text(f"A = {'a' * 5_000}\nlint:\n\techo $(A) {'b' * 5_000}; $(RM) -r src\n")
    assert json.loads(etabli("explain", "--json", "make lint").stdout)["verdict"] == "destructive"

    Path("Makefile").write_text(f"A = rm -r src {'a' * 5_000}\nlint:\n\t$(A)\n")
    answer = json.loads(etabli("explain", "--json", "make lint").stdout)
    assert answer["verdict"] == "ask" and "too long to judge" in answer["reasons"][0]


def add_hook(command):
    hooks = {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}
    Path(".etabli").mkdir()
    Path(".etabli/settings.json").write_text(json.dumps({"hooks": hooks}))


def test_a_hooks_answer():
    Path("answer").write_text(json.dumps({"decision": "block", "reason": "x" * 16 * MIB}))
    add_hook("cat answer")
    with FakeApi([call("Bash", command="touch ran")]):
        done = etabli("-p", "Go", "--trust", "--permission-mode", "bypassPermissions")
    assert "the limit of 16 MiB" in done.stderr and not Path("ran").exists()


def test_a_huge_hook_script_is_not_read_yet_a_change_to_it_shows():
    script = Path("guard.sh")
    script.touch()
    os.truncate(script, 1024 * GIB)  # hashing this would outlast the time allowed
    add_hook("sh guard.sh")
    with FakeApi():
        assert etabli("-p", "Go").returncode == 0

    before, status = fingerprint(script), script.stat()
    assert fingerprint(script) == before
    with script.open("r+b") as file:
        file.seek(GIB)
        file.write(b"x")
    os.utime(script, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprint(script) != before


def test_an_mcp_servers_answer():
    server = stub(Path.cwd(), [tool("say")])
    relay = 'while read -r line; do case $line in *flood*) cat /dev/zero;; esac; printf "%s\\n" "$line"; done'
    arguments = ["-c", f'"$@" | {relay}', "sh", server["command"], *server["args"]]
    configure(Path("servers.json"), big={"command": "sh", "args": arguments})
    _, endless, after = results_of(
        call("ToolSearch", query="select:mcp__big__say"),
        call("mcp__big__say", word="flood"),
        call("mcp__big__say", word="again"),
        options=("--mcp-config", "servers.json"),
    )
    assert "MCP server big: it sent a message over the limit of 32 MiB" in endless and "again" in after


def test_servers_to_import():
    data = {"mcpServers": {"notes": {"command": "notes"}}, "history": "x" * 31 * MIB}
    (Path.home() / ".claude.json").write_text(json.dumps(data))
    assert etabli("mcp", "import").stdout.startswith("Added notes")

    write_huge(Path.home() / ".claude.json")
    assert "over the limit of 32 MiB" in etabli("mcp", "import").stderr


def test_too_many_imports_warn_once():
    for number in range(300):
        Path(f"{number}.md").write_text("notes")
    Path("CLAUDE.md").write_text("\n".join(f"@{number}.md" for number in range(300)))
    with FakeApi():
        assert etabli("-p", "Go").stderr.count("more than 200 files") == 1


def test_a_missing_file_is_not_likened_to_one_that_shares_little_but_its_extension():
    Path("inspect.py").touch()
    far, near = results_of(call("Read", file_path="nope.py"), call("Read", file_path="inspct.py"))
    assert "inspect" not in far and "Did you mean 'inspect.py'?" in near


class Site(BaseHTTPRequestHandler):
    """`/N` is N MiB of text, with no length announced. `/html` is 5 MiB of small elements."""

    def do_GET(self):
        with contextlib.suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/html" if self.path == "/html" else "text/plain")
            self.end_headers()
            if self.path == "/html":
                self.wfile.write(b"<p>x" * (5 * MIB // 4))
                return
            for _ in range(int(self.path[1:])):
                self.wfile.write(b"x" * MIB)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_page_to_fetch(site):
    _, dense, fetched, large, long_url = results_of(
        call("ToolSearch", query="select:WebFetch"),
        call("WebFetch", url=f"{site}/html"),
        call("WebFetch", url=f"{site}/5"),
        call("WebFetch", url=f"{site}/{FAR_PAST // MIB}"),
        call("WebFetch", url=f"{site}/{'0' * 100_000}"),
    )
    assert dense.startswith("[Only the first 50,000 elements of this page are given.]\n\nx")
    assert fetched.startswith("xxx") and "offset 40000" in fetched
    assert "larger than 5 MiB" in large and "longer than 2,000 characters" in long_url


@pytest.fixture
def publish():
    yield lambda *arguments: etabli("pages", "publish", *arguments)
    etabli("pages", "stop")


def test_a_page_to_publish(publish):
    write_text("page.html", 16 * MIB)
    write_text("live.txt", 4 * MIB)
    published = publish("page.html", "--live", "live.txt")
    assert published.returncode == 0 and published.stdout.startswith("http://127.0.0.1:")

    write_huge("live.txt")
    assert "over the limit of 4 MiB" in publish("page.html", "--live", "live.txt").stderr
    write_huge("page.html")
    assert "over the limit of 16 MiB" in publish("page.html", "--static").stderr
