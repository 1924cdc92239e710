#!/usr/bin/env python3
"""Writes the man page and the bash completion from what the built program's --help says, so that neither goes stale.

usage: describe-commands.py PROGRAM OUT.1 OUT.bash
"""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

MANUAL = r""".TH TENSORWALK 1 "" "@VERSION@" "User Commands"
.nh
.ad l
.SH NAME
tensorwalk \- see how the values change inside a neural network
.SH SYNOPSIS
\fBtensorwalk\fR [\fIOPTION\fR...] [\fIMODEL\fR]
.br
\fBtensorwalk\fR \fICOMMAND\fR [\fIOPTION\fR...] [\fIARGUMENT\fR...]
.SH DESCRIPTION
With no command, Tensorwalk opens a window in which you assemble a dataflow graph, step through it, train it and look at
every value. Commands need no display.
.PP
\fIMODEL\fR is a Tensorwalk document, an ONNX or TensorFlow model, or one of these examples: @EXAMPLES@.
.SH OPTIONS
These are valid everywhere.
.TP
\fB\-h\fR, \fB\-\-help\fR
Show the help of the program or of a command
@OPTIONS@
.SH COMMANDS
@COMMANDS@
.SH EXIT STATUS
0 when done, 1 after a failure, and 2 for wrong usage.
.SH ENVIRONMENT
.TP
.B LANGUAGE
zh_CN or zh_TW for Chinese. Numbers in files and JSON are written the same way in every locale.
.SH EXAMPLES
.TP
.B tensorwalk maps lenet digit.png \-\-out maps
Draw the feature maps that a picture makes in the trained LeNet.
.TP
.B tensorwalk train lenet \-\-epochs 3 \-\-out mine.twalk
Train it afresh on the bundled digits, and save it.
"""

COMPLETION = r"""# bash completion for tensorwalk. Where it offers nothing, the shell offers file names.
_tensorwalk() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local options='--help @OPTIONS@' words='@NAMES@ @EXAMPLES@' command='' word i

  # The shell splits --option=value into three words.
  if [[ $current == = ]]; then
    current=''
  elif [[ $previous == = ]]; then
    previous=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  for ((i = 1; i < COMP_CWORD; i++)); do
    word=${COMP_WORDS[i]}
    if [[ ' @NAMES@ ' == *" $word "* ]]; then
      command=$word
      break
    fi
  done
  case $command in
@COMMANDS@
  esac
  [[ $current != -* ]] || words=$options
  case $previous in
@VALUES@
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if ((${#COMPREPLY[@]})) && [[ $words == *'@EXAMPLES@' ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
  fi
}
complete -o default -F _tensorwalk tensorwalk
"""


@dataclass(frozen=True)
class Option:
    name: str
    value: str  # empty if it takes none
    summary: str


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    synopsis: str
    options: list[Option]


def run_program(program: str, *arguments: str) -> str:
    environment = os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": "C", "ASAN_OPTIONS": "detect_leaks=0"}
    return subprocess.check_output([program, *arguments], env=environment, encoding="utf-8")


def extract_match(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if match is None:
        sys.exit(f"--help no longer matches {pattern}")
    return match[1]


def read_options(help_text: str) -> list[Option]:
    return [Option(*parts) for parts in re.findall(r"(?m)^  (--[\w-]+)(?:=(\S+))? +(.*)", help_text)]


def read_command(program: str, name: str, summary: str, common: list[Option]) -> Command:
    help_text = run_program(program, name, "--help")
    command_options = [option for option in read_options(help_text) if option not in common]
    return Command(name, summary, extract_match(r"\[OPTION…\] ?(.*)", help_text), command_options)


def to_roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    return r"\&" + "".join(character if character.isascii() else rf"\[u{ord(character):04X}]" for character in text)


def describe_options(options: list[Option]) -> list[str]:
    lines = []
    for option in options:
        value = rf" \fI{to_roff(option.value)}\fR" if option.value else ""
        lines += [".TP", rf"\fB{to_roff(option.name)}\fR{value}", to_roff(option.summary)]
    return lines


def fill_template(template: str, **parts: str) -> str:
    return re.sub(r"@([A-Z]+)@", lambda match: parts[match[1].lower()], template)


def format_manual(version: str, examples: list[str], common: list[Option], commands: list[Command]) -> str:
    lines = []
    for command in commands:
        lines += [f'.SS "{to_roff(f"{command.name} {command.synopsis}".strip())}"', to_roff(command.summary) + "."]
        lines += describe_options(command.options)
    return fill_template(
        MANUAL,
        version=version,
        examples=to_roff(", ".join(examples)),
        options="\n".join(describe_options(common)),
        commands="\n".join(lines),
    )


def list_choices(option: Option) -> list[str]:
    """Those of a value such as png|svg|pdf, or of a summary that ends like "sgd, momentum or adam"."""
    if re.fullmatch(r"[a-z]+(\|[a-z]+)+", option.value):
        return option.value.split("|")
    return parse_trailing_list(option.summary) if option.value == "NAME" else []


def parse_trailing_list(summary: str) -> list[str]:
    match = re.search(r"([\w-]+, )+[\w-]+ or [\w-]+$", summary)
    return re.split(r", | or ", match[0]) if match else []


def format_completion(examples: list[str], common: list[Option], commands: list[Command]) -> str:
    cases = []
    values: dict[str, list[str]] = {}
    for command in commands:
        words = examples if "MODEL" in command.synopsis else parse_trailing_list(command.summary)
        options = "".join(f" {option.name}" for option in command.options)
        cases.append(f"    {command.name}) options+='{options}' words='{' '.join(words)}' ;;")
        values |= {option.name: list_choices(option) for option in common + command.options if option.value}
    return fill_template(
        COMPLETION,
        options=" ".join(option.name for option in common),
        names=" ".join(command.name for command in commands),
        examples=" ".join(examples),
        commands="\n".join(cases),
        values="\n".join(f"    {name}) words='{' '.join(choices)}' ;;" for name, choices in values.items()),
    )


def main() -> None:
    program, manual, completion = sys.argv[1:]
    help_text = run_program(program, "--help")
    common = read_options(help_text)
    examples = extract_match(r"example:\n(.*)\.\n", help_text).split(", ")
    listed = re.findall(r"  (\S+) +(.*)", extract_match(r"\nCommands .*\n((?:  .*\n)+)", help_text))
    commands = [read_command(program, name, summary, common) for name, summary in listed]

    Path(manual).write_text(
        format_manual(run_program(program, "--version").strip(), examples, common, commands), "ascii"
    )
    Path(completion).write_text(format_completion(examples, common, commands), "utf-8")


if __name__ == "__main__":
    main()
