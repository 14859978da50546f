"""VHDL, which GHDL synthesises into a netlist that is then read as Verilog."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.formats.hdl.project import Project
from gatewright.formats.hdl.verilog import allowance, read_verilog
from gatewright.formats.hdl.vhdl.bench import NoBenchError
from gatewright.formats.hdl.vhdl.library import WorkLibrary
from gatewright.formats.hdl.vhdl.modules import TRANSLATION, Module
from gatewright.formats.hdl.vhdl.replay import replay
from gatewright.formats.hdl.vhdl.tree import ArrayShape, Entity, is_vector
from gatewright.formats.options import ReadOptions
from gatewright.model.circuit.design import Design
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath

#: What a verdict says of VHDL, from the weakest evidence to the strongest.
_EVIDENCE = (
    "VHDL that GHDL has synthesised, but could not simulate",
    "VHDL that GHDL has synthesised, and simulated on random inputs",
    "VHDL that GHDL has synthesised, and simulated on all inputs",
)


def read_vhdl(path: FilePath, options: ReadOptions) -> Design:
    """Read the top entity of a file.

    Returns
    -------
    Design
        Its ``read_as`` names GHDL, and says how far its simulator confirms the reading.

    Raises
    ------
    InputError
        If the design is faulty, or synthesis could give it another meaning than simulation does.
    ToolError
        If GHDL is not installed.
    """
    project, budget = Project.of(path, options), start(options.get("budget"))
    with TemporaryDirectory() as folder, allowance(project.main.stat().st_size, budget) as limited:
        library = WorkLibrary(project, Path(folder), limited, main_is_vhdl=True)
        top = library.top()
        entity = library.analyse([top])[top]
        given = {
            name: _unquoted(value)
            for name, value in project.parameters.items()
            if name.lower() in entity.generics
        }
        module = library.synthesise(entity, given, top)
        design = _read_module(module, project.keep_unused, budget)
        if design.register_count:
            library.timing(entity, given).refuse_races()
        evidence = _simulated(library, entity, given, module, design, limited)
    notes = [_EVIDENCE[evidence], *library.notes, *filter(None, [design.read_as])]
    arrays = frozenset(
        name for name, shape in entity.ports.items() if not is_vector(shape) and isinstance(shape, ArrayShape)
    )
    return replace(design, parameters=frozenset(given), arrays=arrays, read_as=", ".join(notes))


def confirm_entities(project: Project, uses: Sequence[tuple[str, Mapping[str, str]]], budget: Budget) -> str:
    """Hold the entities of a Verilog design, each with its generics, to the simulator, and say how far."""
    evidence = len(_EVIDENCE) - 1
    with TemporaryDirectory() as folder:
        library = WorkLibrary(project, Path(folder), budget)
        entities = library.analyse({name for name, _ in uses})
        for name, generics in uses:
            module = library.synthesise(entities[name], generics, name)
            try:
                design = _read_module(module, False, budget)
            except InputError:
                # A part can be sound only in its place, as a clock gate is.
                evidence = 0
                library.refuse_known_faults()
            else:
                evidence = min(
                    evidence, _simulated(library, entities[name], generics, module, design, budget)
                )
    return _EVIDENCE[evidence]


def _unquoted(literal: str) -> str:
    """GHDL would take the quotes of a string for two of its characters."""
    is_string = len(literal) > 1 and literal[0] == literal[-1] == '"'
    return literal[1:-1].replace('""', '"') if is_string else literal


def _read_module(module: Module, keep_unused: bool, budget: Budget) -> Design:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        # The main file stays empty, so that no wire is reported with a line of the translation.
        (main := folder / "main.sv").touch()
        (translation := folder / TRANSLATION).write_text(module.text(), encoding="utf-8")
        try:
            return read_verilog(
                main,
                {"sources": [translation], "top": module.name, "keep_unused": keep_unused, "budget": budget},
            )
        except InputError as error:
            if error.file is not None and Path(error.file).parent == folder:
                error.file = error.line = None
            if "combinational loop" in error.cause:
                cause = f"{error.cause}; a signal that some path does not assign makes one"
                raise InputError(cause, error.file, error.line) from None
            raise


def _simulated(
    library: WorkLibrary,
    entity: Entity,
    generics: Mapping[str, str],
    module: Module,
    design: Design,
    budget: Budget,
) -> int:
    """Replay a reading on the simulator, and give the index of the evidence that this yields."""
    try:
        simulate = partial(library.simulate, entity, generics, module.ports)
        evidence = 1 + replay(design, module.ports, library.literals(), simulate, budget)
    except NoBenchError:
        evidence = 0
    except InputError as error:
        raise InputError(f"in entity {entity.name}, {error.cause}", error.file, error.line) from None
    if evidence < len(_EVIDENCE) - 1:
        library.refuse_known_faults()
    return evidence
