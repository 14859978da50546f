"""The examples of the manual and of the docstrings run as they are written."""

import doctest
import importlib
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import gatewright
from gatewright.cli.main import build_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHOWN_ONLY = ("text", "c")
# Such a command is only parsed, unless GATEWRIGHT_SLOW_EXAMPLES is set.
SLOW = "# takes minutes"


def shown_name(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] not in SHOWN_ONLY]


def run_command(cli, line, shown):
    """The output must start as the page shows it, where ``...`` stands for anything."""
    program, *arguments = shlex.split(line, comments=True)
    if program != "gatewright":
        if shutil.which(program):
            subprocess.run([program, *arguments], check=True)
    elif SLOW in line and "GATEWRIGHT_SLOW_EXAMPLES" not in os.environ:
        build_parser().parse_args(arguments)
    else:
        run = cli(*arguments)
        assert run.status == (shown.startswith("refuted") or "exits 1" in line), f"{line}: {run.out}{run.err}"
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        assert doctest.OutputChecker().check_output(f"{shown.strip()}...", run.out, flags), (
            f"{line}\n{run.out}"
        )


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=shown_name)
def test_the_examples_of_a_page(cli, capsys, page):
    shutil.copytree(ROOT / "examples/manual", ".", dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples/masked_simon", ".", dirs_exist_ok=True)
    shutil.copy(ROOT / "examples/ciphers/ascon.c", ".")
    for language, text in examples(page):
        match language:
            case "sh":
                for line in text.splitlines():
                    run_command(cli, line, "")
            case "console":
                for line, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                    run_command(cli, line, shown)
            case "python":
                exec(text, {})
                capsys.readouterr()
            case "toml" if text.startswith("# gatewright.toml"):
                Path("gatewright.toml").write_text(text)
            case "toml":
                Path("example.toml").write_text(text)
                run_command(cli, "gatewright certify example.toml", "proved")
            case "verilog" | "asm":
                Path(text.split()[1]).write_text(text)
            case "slp":
                Path("example.slp").write_text(text)
                assert gatewright.read_circuit("example.slp").gates
            case "sage":
                Path("example.sage").write_text(text)
                run_command(cli, "gatewright check example.sage --property ni", "proved")
            case _:
                pytest.fail(f"a block in '{language}' is neither run nor marked as text")


def test_the_examples_in_the_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = Path(gatewright.__file__).parent
    sources = [path for path in package.rglob("*.py") if ">>>" in path.read_text()]
    names = [str(path.relative_to(package.parent).with_suffix("")).replace(os.sep, ".") for path in sources]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert (sum(result.failed for result in results), len(results) > 5) == (0, True)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, ROOT / "CHANGELOG.md", ROOT / "results/records/README.md"], ids=shown_name
)
def test_every_link_leads_somewhere(page):
    text = re.sub(r"`[^`]*`", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({shown_name(page)})" not in PAGES[0].read_text()] == []
