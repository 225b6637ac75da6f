"""Programs that no table describes go by their words: whatever the program, `delete` is not good news."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile

from etabli.core.shell.parsing.words import Word
from etabli.core.shell.programs.arguments import Arguments, split
from etabli.core.shell.programs.call import Effect, Invocation
from etabli.core.shell.programs.lookup import Match
from etabli.core.shell.tables import names

_OPERANDS_HEARD = 6  # later ones are data rather than subcommands


def of_program(match: Match, call: Invocation, effect: Effect) -> None:
    values = f"{match.traits.get('values', '')} {names.NAMING_OPTIONS}"
    _listen(match.name.split(), split(match.words, {**match.traits, "values": values}), effect)


def of_service(match: Match, call: Invocation, effect: Effect) -> None:
    """`aws s3 ls` and `docker compose logs` only look, so the changes in a draft can go on waiting."""
    of_program(match, call, effect)
    subcommands = (word.text for word in match.arguments.operands[:3])
    if (
        effect.level == "ask"
        and effect.reach == "project"
        and any(map(names.LOOKING_VERB.fullmatch, subcommands))
    ):
        effect.reach = "outside"


def of_script(script: Word, words: Sequence[Word], effect: Effect) -> None:
    _listen([os.path.basename(script.text)], split(words, {"values": names.NAMING_OPTIONS}), effect)


def _listen(command: list[str], arguments: Arguments, effect: Effect) -> None:
    if arguments.match("--dry-run --dryrun --help") and not arguments.match("--dry-run=[nf]*"):
        return
    given = (word.text for word in arguments.operands[:_OPERANDS_HEARD] if not re.search(r"[\s/]", word.text))
    said: list[str] = []
    for text in takewhile(lambda text: text not in names.HARMLESS_VERBS, (*command, *given)):
        said.append(text)
        if names.is_destructive_word(text):
            _destroys(said, effect)
            return
    for flag in arguments.flags:
        if "=" not in flag and names.is_destructive_word(flag):
            _destroys([*command, flag], effect)
            return


def _destroys(words: list[str], effect: Effect) -> None:
    effect.raise_to("destructive", f"`{' '.join(words)}` looks like it destroys something.", reach="project")
