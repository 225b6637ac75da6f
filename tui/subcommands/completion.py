"""`etabli completion bash|zsh|fish`."""

import argparse

from etabli.tui.arguments import parser
from etabli.tui.cli import SUBCOMMANDS

BASH = """\
_etabli() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} choices
  case ${{COMP_WORDS[COMP_CWORD-1]}} in
{cases}
    *) if [[ $word == -* ]]; then choices="{flags}"
       elif ((COMP_CWORD == 1)); then choices="{commands}"; fi ;;
  esac
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _etabli etabli"""


def main(argv: list[str]) -> int:
    flags = argparse.ArgumentParser("etabli completion", description="Print a completion script to source.")
    flags.add_argument("shell", choices=("bash", "zsh", "fish"))
    shell = flags.parse_args(argv[1:]).shell
    options = {
        name: " ".join(each.choices or ()) for each in parser({})._actions for name in each.option_strings
    }
    if shell == "fish":
        print(f"complete -c etabli -n __fish_use_subcommand -a '{' '.join(SUBCOMMANDS)}'")
        for name, choices in options.items():
            flag = f"-l {name[2:]}" if name.startswith("--") else f"-s {name[1:]}"
            print(f"complete -c etabli {flag}" + (f" -x -a '{choices}'" if choices else ""))
        return 0
    if shell == "zsh":
        print("autoload -U +X bashcompinit && bashcompinit")
    cases = "\n".join(f'    {name}) choices="{choices}" ;;' for name, choices in options.items() if choices)
    print(BASH.format(cases=cases, flags=" ".join(options), commands=" ".join(SUBCOMMANDS)))
    return 0
