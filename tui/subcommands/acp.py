"""`etabli acp`: the Agent Client Protocol on standard input and output."""

import asyncio
import os
import stat

from etabli.core.base import EtabliError
from etabli.tui.arguments import parse
lazy from etabli.tui.acp.server import serve

USAGE = """\
usage: etabli acp [options]

Speaks the Agent Client Protocol on standard input and output, for an editor such as Zed to start.
Options of `etabli --help`, such as --model, --permission-mode and --trust, hold for every session."""


def main(argv: list[str]) -> int:
    if {"-h", "--help"}.intersection(argv):
        print(USAGE)
        return 0
    arguments = parse(["--plain", *argv[1:]], {})
    options = arguments.options
    names_conversation = options.resume or options.new_id or options.fork or arguments.pick_conversation
    if arguments.way == "print" or arguments.prompt or names_conversation:
        raise EtabliError("`etabli acp` takes no prompt, conversation or --print: the editor chooses those.")
    if not all(stat.S_IFMT(os.fstat(number).st_mode) in (stat.S_IFIFO, stat.S_IFSOCK) for number in (0, 1)):
        raise EtabliError("`etabli acp` is for an editor to start, with pipes as standard input and output.")
    asyncio.run(serve(options))
    return 0
