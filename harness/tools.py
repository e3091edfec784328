"""Finds the programs that checking runs."""

import os
import shlex
import shutil

from ..gen.errors import UserError

# What to do without each.
_TOOLS = {"cc": "install gcc or clang, or name a compiler in CC", "nasm": "install nasm"}


def find_tool(name: str) -> list[str]:
    return find_command(name.upper(), name, _TOOLS[name])


def find_command(variable: str, usual: str, remedy: str) -> list[str]:
    """This variable of the environment may replace the usual command, and add flags."""
    try:
        command = shlex.split(os.environ.get(variable, "")) or [usual]
    except ValueError as error:
        raise UserError("", variable, str(error).lower()) from None
    path = shutil.which(command[0])
    if path is None:
        raise UserError("", "", f"checking needs {command[0]}: {remedy}")
    return [os.path.abspath(path), *command[1:]]


def find_launcher(name: str) -> str:
    """An absolute path, since launchers start in the scratch directory."""
    path = shutil.which(name)
    if path is None:
        raise UserError(name, "", "no such program to launch the tests with")
    return os.path.abspath(path)
