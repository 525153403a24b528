"""The manual names only commands, options, files and headings that exist."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from pacenote_services.cli.main import COMMANDS, app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SCRIPTS = [*ROOT.glob("examples/*.py"), *ROOT.glob("deploy/*.service")]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(rf"(?<![\w-])pacenote +((?:{'|'.join(COMMANDS)})(?![\w-]).*)")


def each(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


def commands_in(text):
    for line in text.replace("\\\n", " ").splitlines():
        if found := COMMAND.search(line):
            yield shlex.split(re.split(r" [#>|&]", found[1])[0])


def parse(words, whole):
    """Runs the real parser, and no command. Prose may have placeholders, and leave things out."""
    command = typer.main.get_command(app)
    while True:
        context = typer.Context(command)
        _, rest, _ = command.make_parser(context).parse_args(list(words))
        if not (rest and hasattr(command, "commands")):
            break
        _, command, words = command.resolve_command(context, rest)
    if whole:
        command.make_context("pacenote", [re.sub(r"\$\w+", ".", word) for word in words])


@each(PAGES + SCRIPTS)
def test_every_command_parses(path, subtests):
    text = path.read_text("utf-8")
    if path in SCRIPTS:
        scripts, spans = [text], []
    else:
        scripts = [body for language, body in BLOCK.findall(text) if language == "sh"]
        spans = re.findall(r"`([^`]+)`", BLOCK.sub("", text))
    for whole, parts in ((True, scripts), (False, [re.sub(r"\s+", " ", s) for s in spans])):
        for words in commands_in("\n".join(parts)):
            with subtests.test(" ".join(words)):
                parse(words, whole)


@pytest.mark.parametrize(
    "line",
    [
        "coach a.vbo",
        "coach a.vbo --out b --loud",
        "coach a.vbo --out b --talk loud",
        "laps a.vbo b.vbo",
        "lidar fly",
    ],
)
def test_a_command_that_has_rotted_is_caught(line):
    with pytest.raises(Exception, match=r"Missing|No such|loud|unexpected extra"):
        parse(line.split(), whole=True)


@each(PAGES)
def test_every_command_in_a_script_is_ours(path):
    for language, body in BLOCK.findall(path.read_text("utf-8")):
        if language == "sh":
            assert set(re.findall(r"(?m)^pacenote (\w+)", body)) <= COMMANDS.keys()


@each(PAGES)
def test_every_link_leads_somewhere(path):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8")):
        file = path.parent / target if target else path
        assert file.exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8").lower())
            assert heading in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles], target
