"""The commands and their options, as `--help` gives them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

import typer

from opseval.cli import app
from tools.reference.markdown import code, code_list, one_line, table

# An option that this many commands take, with the same help, is described once.
SHARED_BY = 3


@dataclass(frozen=True, order=True)
class Parameter:
    """An argument or an option."""

    name: str
    usage: str
    help: str


@dataclass(frozen=True)
class Command:
    """One verb of the command line."""

    name: str
    help: str
    arguments: list[Parameter]
    options: list[Parameter]


@cache
def all_commands() -> list[Command]:
    """Return every command, sorted by name."""
    group = typer.main.get_group(app)
    commands = []
    for name, command in sorted(group.commands.items()):
        context = typer.Context(command, info_name=name)
        arguments = []
        options = []
        for parameter in command.params:
            record = parameter.get_help_record(context)
            if record is None:
                continue
            usage, text = record
            described = Parameter(usage.split()[0], usage, text)
            if usage.startswith("--"):
                options.append(described)
            else:
                arguments.append(described)
        commands.append(Command(name, command.help or "", arguments, sorted(options)))
    return commands


def shared_options() -> list[Parameter]:
    """Return the options that several commands take, sorted by name."""
    uses = Counter(option for command in all_commands() for option in command.options)
    return sorted(option for option, count in uses.items() if count >= SHARED_BY)


def shared_option_table() -> str:
    """Return the table of the shared options."""
    return table(["Option", "Meaning"], [[code(each.usage), meaning(each)] for each in shared_options()])


def command_sections() -> str:
    """Return a section for each command."""
    return "\n\n".join(command_section(command) for command in all_commands())


def command_section(command: Command) -> str:
    """Return a command's usage, help, own parameters and the names of its shared options."""
    usage = " ".join(["opseval", command.name, *(each.name for each in command.arguments)])
    paragraphs = [f"### {command.name}", code(usage)]
    paragraphs.extend(one_line(paragraph) for paragraph in command.help.split("\n\n"))

    shared = [each for each in command.options if each in shared_options()]
    rows = [[code(each.name), meaning(each)] for each in command.arguments]
    rows.extend([code(each.usage), meaning(each)] for each in command.options if each not in shared)
    if rows:
        paragraphs.append(table(["Takes", "Meaning"], rows))
    if shared:
        paragraphs.append(f"[Shared options](#shared-options): {code_list(each.name for each in shared)}.")
    return "\n\n".join(paragraphs)


def meaning(parameter: Parameter) -> str:
    """Return a parameter's help, with its bracketed default and range as sentences."""
    return re.sub(r"\[([^\]]+)\]", bracket_as_sentences, parameter.help)


def bracket_as_sentences(bracket: re.Match[str]) -> str:
    """Return `[default: 1; x>=1]` as "Default: 1. Range: `x>=1`."."""
    sentences = []
    for remark in bracket[1].split("; "):
        if "<=" in remark or ">=" in remark:
            sentences.append(f"Range: {code(remark)}.")
        else:
            sentences.append(f"{remark[0].upper()}{remark[1:]}.")
    return " ".join(sentences)
