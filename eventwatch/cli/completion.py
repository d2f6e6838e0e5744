"""Tab completion. click finds the candidates; the scripts are our own, because click's need bash 4.4 and macOS has 3.2.

Scripts that users have installed call the program with these variables, so their names are permanent.
"""

import os
import shlex
from pathlib import Path
from typing import NamedTuple

import click
from click.shell_completion import CompletionItem, ShellComplete, split_arg_string

from eventwatch.cli.output import print_answer
from eventwatch.model.errors import UserError


class _Shell(NamedTuple):
    script: str
    file: str
    """Where the script is installed, below the home folder."""
    startup_file: str = ""
    startup_line: str = ""


_FISH_CALL = "env _EVENTWATCH_COMPLETE=complete_fish _TYPER_COMPLETE_ARGS=(commandline -cp) _TYPER_COMPLETE_FISH_ACTION"
_SHELLS = {
    "bash": _Shell(
        "_eventwatch() {\n"
        "    local words=\"${COMP_WORDS[*]}\" IFS=$'\\n'\n"
        '    COMPREPLY=($(env _EVENTWATCH_COMPLETE=complete_bash COMP_WORDS="$words" COMP_CWORD="$COMP_CWORD" "$1"))\n'
        "}\n"
        "complete -o default -F _eventwatch eventwatch\n",
        ".bash_completions/eventwatch.sh",
        ".bashrc",
        "source '{file}'",
    ),
    "zsh": _Shell(
        "#compdef eventwatch\n"
        "_eventwatch() {\n"
        '    eval "$(_EVENTWATCH_COMPLETE=complete_zsh _TYPER_COMPLETE_ARGS="${words[1,CURRENT]}" eventwatch)"\n'
        "}\n"
        "if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _eventwatch; else compdef _eventwatch eventwatch; fi\n",
        ".zfunc/_eventwatch",
        ".zshrc",
        "fpath+=~/.zfunc; autoload -Uz compinit; compinit",
    ),
    "fish": _Shell(
        f"complete -c eventwatch -f -n '{_FISH_CALL}=is-args eventwatch' -a '({_FISH_CALL}=get-args eventwatch)'\n",
        ".config/fish/completions/eventwatch.fish",
    ),
}


def candidates(root: click.Command, words: list[str], typed: str) -> list[CompletionItem]:
    """`words` are those between the program's name and the word that is being typed."""
    found = ShellComplete(root, {}, "eventwatch", "").get_completions(words, typed)
    return [item for item in found if item.type == "plain"]


def answer_shell(root: click.Command, request: str) -> int:
    """Prints the candidates as the shell's script expects them. Returns the exit code."""
    shell = request.removeprefix("complete_")
    if shell == "bash":
        words = split_arg_string(os.environ.get("COMP_WORDS", ""))
        position = int(os.environ.get("COMP_CWORD", len(words)))
    elif shell in ("zsh", "fish", "powershell"):
        line = os.environ.get("_TYPER_COMPLETE_ARGS", "")
        words = split_arg_string(line)
        within = os.environ.get("_TYPER_COMPLETE_WORD_TO_COMPLETE") if shell == "powershell" else line[-1:].strip()
        position = len(words) - bool(within)
    else:
        raise UserError(f"_EVENTWATCH_COMPLETE={request} names no shell; use --show-completion")
    items = candidates(root, words[1:position], "".join(words[position : position + 1]))
    found = [(item.value, " ".join((item.help or "").split())) for item in items]
    if shell == "fish" and os.environ.get("_TYPER_COMPLETE_FISH_ACTION") == "is-args":
        return 0 if found else 1
    if shell == "zsh":
        print_answer(_for_zsh(found))
    else:
        form = {"bash": "{}\n", "fish": "{}\t{}\n", "powershell": "{}:::{} \n"}[shell]
        print_answer("".join(form.format(*each) for each in found))
    return 0


def _for_zsh(found: list[tuple[str, str]]) -> str:
    """A command for `eval`. Names come from the cluster, so each is quoted."""
    entries = [value.replace("\\", "\\\\").replace(":", "\\:") + (help_ and f":{help_}") for value, help_ in found]
    return f"local -a found; found=({shlex.join(entries)}); _describe value found\n" if found else "_files\n"


def _current_shell() -> tuple[str, _Shell]:
    import shellingham

    try:
        name = str(shellingham.detect_shell()[0])
    except shellingham.ShellDetectionFailure:
        name = "unknown"
    if name not in _SHELLS:
        raise UserError(f"there is completion for {', '.join(_SHELLS)}, and this shell is {name}")
    return name, _SHELLS[name]


def script() -> str:
    return _current_shell()[1].script


def install() -> str:
    """Returns what to tell the user."""
    name, shell = _current_shell()
    file = Path.home() / shell.file
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(shell.script)
        if shell.startup_file:
            line = os.fsencode(shell.startup_line.format(file=file))
            with (Path.home() / shell.startup_file).open("a+b") as startup:
                startup.seek(0)
                if line not in startup.read():
                    startup.write(b"\n" + line + b"\n")
    except OSError as error:
        raise UserError(f"cannot write to {error.filename or file}: {error.strerror}") from None
    return f"Installed {name} completion in {file}. It takes effect in a new terminal.\n"
