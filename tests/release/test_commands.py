"""Every released option and make variable is still taken. These tables only grow."""

import subprocess

import pytest

from lanegen.usage import parse_arguments

PLACE = "--name n --out o --target avx2"
COMMON = f"101 {PLACE} --radix 28 --layout 4x1 --prefix x"
SHAPING = f"{COMMON} --only fp_mul --wipe --reschedule"
COMMANDS = {
    "gen": f"{SHAPING} --syntax nasm --package rust --check --no-run",
    "check": f"{COMMON} --launcher env --seed 1 --effort 2",
    "prove": f"{COMMON} --only fp_mul --claim time --no-run --budget 1",
    "tune": f"{SHAPING} --budget 1 --function fp_mul --package go",
    "show": f"{SHAPING} --level text --function fp_mul",
    "diff": f"old new --prime 101 {PLACE} --json --fail-on-regression 2",
    "list": "",
}
VARIABLES = {
    "gen": "NAME OUT TARGET RADIX LAYOUT PREFIX SYNTAX PACKAGE ONLY WIPE RESCHEDULE CHECK NO_RUN",
    "check": "NAME OUT TARGET RADIX LAYOUT PREFIX LAUNCHER SEED EFFORT",
    "prove": "NAME OUT TARGET RADIX LAYOUT PREFIX ONLY CLAIM NO_RUN BUDGET",
    "tune": "NAME OUT TARGET RADIX LAYOUT PREFIX ONLY WIPE RESCHEDULE BUDGET FUNCTION PACKAGE",
    "diff": "NAME OUT TARGET JSON FAIL_ON_REGRESSION",
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_takes_all_of_its_released_options(command):
    assert parse_arguments([command, *COMMANDS[command].split()]).command == command


@pytest.mark.parametrize("goal", VARIABLES)
def test_a_make_goal_passes_on_all_of_its_released_variables(checkout, goal):
    names = VARIABLES[goal].split()
    words = ["make", goal, "PRIME=101", "SETUP=true", "LANEGEN=echo", *(f"{name}=1" for name in names)]
    passed = subprocess.run(words, cwd=checkout, check=True, capture_output=True, text=True).stdout
    flags = {word.partition("=")[0] for word in passed.split()}
    assert {"--" + name.lower().replace("_", "-") for name in names} <= flags
