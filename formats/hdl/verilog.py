"""Verilog and SystemVerilog, read by Yosys's two front ends and held to what a simulator makes of them."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from gatewright.formats.hdl.plain import NotPlainError, read_plain_verilog
from gatewright.formats.hdl.project import Project, source_text
from gatewright.formats.options import Paths, ReadOptions, path_list
from gatewright.model.circuit.design import Design
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError, OutOfBudgetError
from gatewright.runtime.files import MEGABYTE, FilePath, read_text

if TYPE_CHECKING:
    from gatewright.formats.hdl.draft import Draft

MAX_PLAIN_BYTES = 256 * MEGABYTE
#: With no time limit, what each reading gets, and as much again for each megabyte of source.
ELABORATION_SECONDS = 300

_SIMULATION = "gatewright.formats.hdl.simulation.hierarchy"
_REMEDY = (
    "; if the code tests SYNTHESIS or has translate_off, --define SYNTHESIS chooses what synthesis sees, "
    "and a test of YOSYS needs --define YOSYS"
)
_WORD = re.compile(r"[\w$]+")
_COMMENT = re.compile(r'("(?:[^"\\\n]|\\.)*+"|\\\S*+)|//.*|/\*(?s:.*?)\*/')
#: A source that defines the main file's module again is left out, so that mention of its name is harmless.
_OWN_DEFINITION = re.compile(rf"{_COMMENT.pattern}|\b(?:module|endmodule\s*+:)\s++\w++")


def read_verilog(path: FilePath, options: ReadOptions) -> Design:
    project, budget = Project.of(path, options), start(options.get("budget"))
    keep_unused, text = project.keep_unused, read_text(path, MAX_PLAIN_BYTES)
    design = read_plain_verilog(text, project.top, keep_unused, budget)
    is_flat = project.libraries or not (project.sources or project.module_folders)
    if design is None and is_flat and re.search(r"\(\s*+\.", text):
        from gatewright.formats.hdl.mapped import read_mapped_verilog

        design = read_mapped_verilog(text, project.top, keep_unused, budget, partial(_library_cells, project))
    if design is not None and not _may_name(project, [design.logic.name], _OWN_DEFINITION):
        return design
    with TemporaryDirectory() as folder:
        return _elaborated(project, Path(folder), budget)


def _library_cells(project: Project, kinds: Collection[str]) -> dict[str, Design]:
    """The cells of a netlist's instances. A source that defines one of them overrides the library."""
    defined = {
        word for path in project.vhdl_sources for word in re.findall(r"\w+", source_text(path).lower())
    }
    defined |= {path.stem.lower() for folder in project.module_folders for path in folder.glob("*")}
    if _may_name(project, kinds, _COMMENT) or not defined.isdisjoint(map(str.lower, kinds)):
        raise NotPlainError
    return read_cells(project.libraries, kinds)


def _may_name(project: Project, names: Collection[str], ignored: re.Pattern[str]) -> bool:
    """Whether another source may define one of these modules or reach into it, as only a parser can tell."""
    texts = [ignored.sub(lambda found: found[1] or " ", source_text(path)) for path in project.sources]
    words = set(_WORD.findall(text := " ".join([*texts, *project.defines.values()])))
    return "`include" in text or "``" in text or any(words.issuperset(_WORD.findall(name)) for name in names)


@contextmanager
def allowance(size: int, budget: Budget) -> Iterator[Budget]:
    """The budget of one reading of so many bytes. A few lines can ask for work that never ends."""
    seconds = ELABORATION_SECONDS * (1 + size // MEGABYTE)
    try:
        yield budget.overridden(time_limit=seconds).started() if budget.time_limit is None else budget
    except OutOfBudgetError:
        budget.check()
        raise InputError(
            f"it is not read in the limit of {seconds:g} s: perhaps a loop, a recursion or a macro never ends"
        ) from None


def _elaborated(project: Project, folder: Path, budget: Budget) -> Design:
    from gatewright.runtime.isolation import CrashError, preload, run_isolated
    from gatewright.runtime.yosys import prepare_yosys

    preload(_SIMULATION)
    prepare_yosys(budget)
    from gatewright.formats.hdl.agreement import Agreement
    from gatewright.formats.hdl.clock_gates import replace_clock_gates
    from gatewright.formats.hdl.front_ends import FrontEnds

    size = sum(path.stat().st_size for path in (project.main, *project.sources) if path.is_file())
    with allowance(size, budget) as limited:
        simulated, script = run_isolated("slang", _SIMULATION, [project], Path(), folder / "log", limited)
    simulated.require_supported(simulated.trace(simulated.outputs))
    kept: tuple[Draft, Agreement] | None = None
    failures: dict[str, InputError | CrashError] = {}
    for front_end, read in FrontEnds(project, script, folder).readings.items():
        with allowance(size, budget) as limited:
            try:
                draft = read(limited)
            except (InputError, CrashError) as error:
                failures[front_end] = error
                continue
        draft.hide(script.subroutines)
        agreement = Agreement(simulated, draft, project.keep_unused, budget)
        agreement.prove(f"Yosys's {front_end}", _REMEDY)
        kept = kept or (draft, agreement)
    if kept is None:
        raise failures["read_slang"]
    kept[1].adopt()
    if project.keep_unused:
        kept[1].restore_unread_logic()
    replace_clock_gates(kept[0])
    notes = [f"Verilog, without Yosys's {front_end}, which cannot read it" for front_end in failures]
    notes += [f"a design without {path}, which defines its modules again" for path in script.left_out]
    if script.entities:
        from gatewright.formats.hdl.vhdl import confirm_entities

        with allowance(size, budget) as limited:
            notes += confirm_entities(project, script.entities, limited)
    design = kept[0].design(project.keep_unused)
    if script.has_path_delays and design.register_count:
        notes.append("having no delays, whatever its specify blocks say")
    return replace(
        design,
        parameters=frozenset(script.parameters),
        arrays=frozenset(script.arrays),
        read_as=", ".join(notes),
    )


def read_cells(paths: Paths, names: Collection[str]) -> dict[str, Design]:
    """Each of these cells that the Liberty files, or else NanGate, define, without its power pins."""
    from gatewright.formats.hdl.cells import missing_modules

    designs = {}
    with TemporaryDirectory() as folder:
        for name, module in missing_modules(names, path_list(paths), mark="").items():
            (source := Path(folder, "cell.v")).write_text(module, encoding="utf-8")
            try:
                designs[name] = read_verilog(source, {})
            except InputError as error:
                raise InputError(f"in cell {name}, {error.cause}") from None
    return designs
