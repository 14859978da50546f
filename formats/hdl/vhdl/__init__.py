"""VHDL, which GHDL synthesises, and which is held to what a simulator makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gatewright.formats.hdl.agreement import Agreement
from gatewright.formats.hdl.clock_gates import replace_clock_gates
from gatewright.formats.hdl.draft import Draft
from gatewright.formats.hdl.front_ends import lowered
from gatewright.formats.hdl.project import Project
from gatewright.formats.hdl.verilog import allowance
from gatewright.formats.hdl.vhdl.library import WorkLibrary
from gatewright.formats.hdl.vhdl.modules import Module
from gatewright.formats.hdl.vhdl.ports import is_vector, port_shapes
from gatewright.formats.hdl.vhdl.simulation.signals import Signals
from gatewright.formats.hdl.vhdl.simulation.values import ArrayShape
from gatewright.formats.options import ReadOptions
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Op
from gatewright.model.circuit.netlist import Net
from gatewright.runtime.budget import Budget, start
from gatewright.runtime.files import FilePath
from gatewright.runtime.yosys import prepare_yosys

_TOOL = "GHDL's synthesis"


def read_vhdl(path: FilePath, options: ReadOptions) -> Design:
    """Read the top entity of a file.

    Raises
    ------
    InputError
        If the design is faulty, or synthesis could give it another meaning than simulation does.
    ToolError
        If GHDL is not installed.
    """
    project, budget = Project.of(path, options), start(options.get("budget"))
    prepare_yosys(budget)
    with TemporaryDirectory() as folder, allowance(project.main.stat().st_size, budget) as limited:
        library = WorkLibrary(project, Path(folder), limited, main_is_vhdl=True)
        top = library.top()
        entity = library.analyse([top])[top]
        generics = {generic.identifier for generic in entity.generic_chain or ()}
        given = {
            name: _unquoted(text) for name, text in project.parameters.items() if name.lower() in generics
        }
        module, simulated = library.synthesise(entity, given, top)
        reading = _gates(module, limited)
    agreement, notes = _proved(simulated.signals, reading, project.keep_unused, budget)
    agreement.adopt()
    replace_clock_gates(reading)
    arrays = frozenset(
        name
        for name, shape in port_shapes(simulated)
        if isinstance(shape, ArrayShape) and not is_vector(shape)
    )
    return replace(
        reading.design(project.keep_unused),
        parameters=frozenset(given),
        arrays=arrays,
        read_as=", ".join([*library.notes, *notes]),
    )


def confirm_entities(
    project: Project, uses: Sequence[tuple[str, Mapping[str, str]]], budget: Budget
) -> list[str]:
    """Prove the translation of each entity of a Verilog design. Returns the notes for a verdict."""
    notes: dict[str, None] = {}
    with TemporaryDirectory() as folder:
        library = WorkLibrary(project, Path(folder), budget)
        entities = library.analyse({name for name, _ in uses})
        for name, generics in uses:
            module, simulated = library.synthesise(entities[name], generics, name)
            agreement, own = _proved(simulated.signals, _gates(module, budget), project.keep_unused, budget)
            agreement.require_same_x(_TOOL)
            notes |= dict.fromkeys(own)
    return list(notes)


def _unquoted(literal: str) -> str:
    """GHDL would take the quotes of a string for two of its characters."""
    is_string = len(literal) > 1 and literal[0] == literal[-1] == '"'
    return literal[1:-1].replace('""', '"') if is_string else literal


def _gates(module: Module, budget: Budget) -> Draft:
    with TemporaryDirectory() as temporary:
        (folder := Path(temporary)).joinpath("translation").write_text(module.text(), encoding="utf-8")
        commands = ["read_verilog -sv -noblackbox translation", f"hierarchy -check -top \\{module.name}"]
        # No file of this name is read, so no wire gets a line of the translation.
        return lowered(commands, folder, "none", budget, [port.name for port in module.ports])


def _proved(
    signals: Signals, reading: Draft, keep_unused: bool, budget: Budget
) -> tuple[Agreement, list[str]]:
    simulated = signals.draft
    wrapping = _let_state_overflow(signals)
    _match_names(simulated, reading)
    agreement = Agreement(simulated, reading, keep_unused, budget)
    has_latch = not simulated.trace(simulated.outputs).isdisjoint(simulated.latches.values())
    agreement.prove(_TOOL, "; a signal that some path does not assign is one cause" * has_latch)
    notes = [
        f"VHDL in which a value that overflows in {wrapping[net]} keeps its low bits"
        for net in agreement.can_be_set([*wrapping])[:1]
    ]
    return agreement, notes


def _let_state_overflow(signals: Signals) -> dict[Net, str]:
    """Take the x from each overflow that depends on a register, since no run may ever reach that state.

    Returns the place of each such overflow, by its condition.
    """
    draft, places = signals.draft, dict[Net, str]()
    on_state = draft.netlist.dependants(draft.clocks) if signals.overflows else set()
    faults = {x: draft.undefined[x] for condition, x in signals.overflows if condition in on_state}
    for condition, unknown in signals.overflows:
        if fault := faults.get(unknown):
            places[condition] = f"line {fault.line} of {Path(fault.file or '').name}"
            draft.undefined.pop(unknown, None)
            draft.netlist.drivers[unknown] = Op.ZERO, ()
    return places


def _match_names(simulated: Draft, reading: Draft) -> None:
    """The translation keeps the letter case of ports, and a register lies some copies before its signal."""
    spelt = {name.lower(): name for name in reading.signals}
    simulated.signals = {spelt.get(name.lower(), name): nets for name, nets in simulated.signals.items()}
    drivers, pairs = reading.netlist.drivers, {}
    for name, nets in simulated.signals.items():
        for own, read in zip(nets, reading.signals.get(name, ())):
            seen = set()
            while own in simulated.registers and read in drivers and read not in seen:
                seen.add(read)
                if read in reading.registers:
                    pairs[read] = own
                elif drivers[read][0] is Op.COPY:
                    read = drivers[read][1][0]
    # The proof pairs nets by the names of their signals, and no signal has this one.
    reading.signals[""], simulated.signals[""] = [*pairs], [*pairs.values()]
