"""The VHDL files of a project, analysed and synthesised by GHDL."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from gatewright.formats.hdl.project import Project, choose_top, source_text
from gatewright.formats.hdl.vhdl import bench, faults, refusals
from gatewright.formats.hdl.vhdl.cells import Translator
from gatewright.formats.hdl.vhdl.modules import Module, Port, plain_ports
from gatewright.formats.hdl.vhdl.netlist import GhdlCell, Place, read_dump, without_spent_edges
from gatewright.formats.hdl.vhdl.sensitivity import require_full_sensitivity
from gatewright.formats.hdl.vhdl.timing import Timing
from gatewright.formats.hdl.vhdl.tree import Entity, Tree, is_vector
from gatewright.formats.hdl.vhdl.workarounds import (
    BIT_PACKAGE,
    with_declared_bounds,
    with_marked_latches,
    with_one_library,
    with_operators,
    with_plain_integers,
)
from gatewright.formats.pasted import line_of
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import located
from gatewright.runtime.ghdl import run_ghdl

_STANDARDS = ("93c", "08")
#: Memories and variable indices stay whole, because GHDL's own lowering loses what is out of range.
_SYNTHESIS = ("--out=dump", "--no-formal", "-dm", "-de")
_NO_CLEAN_UP = "-dc"
#: The simulator then lists each scalar signal by its name, and by its numbers of ports and drivers.
_SIGNAL_LISTS = ("--disp-signals-map", "--disp-signals-table")
_SOURCES = re.compile(r"^\d+: (\w+) .* #prt: (\d+) #drv: (\d+)", re.MULTILINE)
#: From a library, GHDL takes an entity's last architecture, as VHDL demands. From files, it takes the first.
_ANALYSED = "--workdir=analysed"
_COMMENT = re.compile(r"""('.'|"[^"\n]*")|--[^\n]*|/\*.*?\*/""", re.DOTALL)
_OWN_LIBRARY = re.compile(r"(\barchitecture\s+\w+\s+of\s+)work(\s*)\.", re.IGNORECASE)
_UNIT = re.compile(r"\b(?:(entity|package)\s+(\w+)|architecture\s+\w+\s+of\s+(\w+))\s+is\b")
_CONFIGURATION = re.compile(
    r"\bconfiguration\s+(\w+)\s+of\s+(?:work\s*\.\s*)?(\w+)\s+is\b(.*?)\bend\b(?!\s+for\b)", re.S
)
_BINDING = re.compile(r"\buse\s+(?:entity|configuration|open)\b|\bmap\b")
_INSTANCE = re.compile(r":\s*(?:entity\s+(?:\w+\s*\.\s*)?|component\s+)?(\w+)")
_EARLIER = re.compile(
    r"(?:\bwork\s*\.|\b(?:entity|package\s+body|architecture\s+\w+\s+of)\s(?!\s*work\b))\s*(\w+)"
)
_PRAGMA = re.compile(
    r"--\s*(?:(?:pragma|synopsys|synthesis)\s+(?:translate|synthesis)_|rtl_synthesis\s+)(off|on)\b", re.I
)
#: Only some tools obey a pragma that opens with any other word.
_OTHER_PRAGMA = re.compile(r"--\s*\w+\s+(?:translate|synthesis)_(?:off|on)\W*$", re.I)
_BOUNDS = "constant \\{0} l\\ : integer := {0}'left; constant \\{0} r\\ : integer := {0}'right;\n"
_BOUNDS_REPORT = r"""assert false
    report "bounds {0} " & integer'image(\{0} l\) & " " & integer'image(\{0} r\) severity note;
"""


class WorkLibrary:
    """GHDL reads copies of the files, in ``folder``, so that their names cannot disturb it."""

    def __init__(self, project: Project, folder: Path, budget: Budget, main_is_vhdl: bool = False) -> None:
        self._project, self._folder, self._budget = project, folder, budget
        self._paths: dict[str, Path] = {}
        self._code: dict[Path, str] = {}
        #: Each file without its comments, and with none of the rewriting that synthesis needs.
        self._plain: dict[Path, str] = {}
        #: The file of each entity and package.
        self._homes: dict[str, Path] = {}
        self._architectures: dict[str, set[Path]] = {}
        self._latches: set[tuple[Path, int]] = set()
        self.entities: list[str] = []
        self.notes: list[str] = []
        (folder / "analysed").mkdir()
        (folder / "operators.vhd").write_text(BIT_PACKAGE, encoding="utf-8")
        for path in [project.main] * main_is_vhdl + project.vhdl_sources:
            self._add(path)

    def _add(self, path: Path) -> None:
        text = source_text(path)
        if "SYNTHESIS" in self._project.defines:
            with located(path):
                text = _as_synthesised(text)
        # Without the comments, GHDL's synthesis does not obey translate_off, and nor does a simulator.
        code = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        code = _OWN_LIBRARY.sub(r"\1\2", with_one_library(code))
        units = _UNIT.findall(re.sub(r'"[^"\n]*"', "", code.lower()))
        if any(kind == "entity" and self._homes.get(name) == self._project.main for kind, name, _ in units):
            self.notes.append(f"a design without {path}, which defines its entities again")
            return
        for kind, name, implemented in units:
            if implemented:
                self._architectures.setdefault(implemented, set()).add(path)
            elif (name in self._homes and kind == "entity") or self._homes.get(name, path) != path:
                raise InputError(f"{kind} {name} is defined twice, also in {self._homes[name]}", path)
            else:
                self._homes[name] = path
                self.entities += [name] * (kind == "entity")
        self._plain[path], self._code[path] = code, code.lower()
        self._paths[copy := f"source{len(self._paths)}.vhd"] = path
        kept, lines = with_marked_latches(with_declared_bounds(with_operators(with_plain_integers(code))))
        self._latches |= {(path, line) for line in lines}
        (self._folder / copy).write_text(kept, encoding="utf-8")

    def top(self) -> str:
        own = [name for name in self.entities if self._homes[name] == self._project.main]
        roots = own
        # The other sources may hold the whole chip, which has an instance of every entity.
        for code in (self._code.get(self._project.main, ""), "\n".join(self._code.values())):
            used = set(_INSTANCE.findall(code))
            roots = [name for name in roots if name not in used] or roots
        top = choose_top(self._project.top and self._project.top.lower(), own, roots)
        self._refuse_configuration(top)
        return top

    def _refuse_configuration(self, top: str) -> None:
        """The top entity gets its default bindings, which a configuration may override."""
        architectures = re.findall(rf"\barchitecture\s+\w+\s+of\s+{top}\s", "\n".join(self._code.values()))
        for path, code in self._code.items():
            for found in _CONFIGURATION.finditer(code):
                if found[2] == top and (len(architectures) > 1 or _BINDING.search(found[3])):
                    cause = f"configuration {found[1]} may bind other architectures than the default ones"
                    raise InputError(
                        f"{cause}; instantiate it in a top entity", path, line_of(code, found.start())
                    )

    def analyse(self, names: Collection[str]) -> dict[str, Entity]:
        """Analyse these entities and all that they use, by the first standard that takes them."""
        errors = []
        self._needed = self._files_for(names)
        for self._standard in _STANDARDS:
            try:
                self._tree = Tree(self._run("--file-to-xml", self._needed))
                self._run("-a", [_ANALYSED, *self._needed])
            except InputError as error:
                errors.append(error)
            else:
                return {entity.name: entity for entity in self._tree.entities()}
        raise max(reversed(errors), key=lambda error: error.line or 0)

    def _files_for(self, names: Collection[str]) -> list[str]:
        """The files of these units and of all that they name. A test bench in the list is left alone."""
        waiting, found = list(names), set(names)
        files: set[Path] = set()
        for name in waiting:
            bodies = self._architectures.get(name, set())
            if len(bodies) > 1:
                raise InputError(
                    f"entity {name} has architectures in {' and '.join(sorted(map(str, bodies)))}"
                )
            body = re.compile(rf"\bpackage\s+body\s+{name}\b")
            if name not in self.entities:
                bodies = {path for path, code in self._code.items() if body.search(code)}
            for path in {self._homes[name], *bodies} - files:
                files.add(path)
                named = set(re.findall(r"\w+", self._code[path])) & self._homes.keys() - found
                waiting += sorted(named)
                found |= named
        return ["operators.vhd", *self._in_order(files)]

    def _in_order(self, files: Collection[Path]) -> list[str]:
        """The copies of these files, each after those that have to be analysed before it."""
        earlier = {
            path: [
                self._homes[name] for name in _EARLIER.findall(code) if self._homes.get(name, path) != path
            ]
            for path, code in self._code.items()
            if path in files
        }
        copies = {path: copy for copy, path in self._paths.items()}
        try:
            return [copies[path] for path in TopologicalSorter(earlier).static_order()]
        except CycleError as error:
            raise InputError("needs another file that in turn needs this one", error.args[1][0]) from None

    def synthesise(
        self,
        entity: Entity,
        generics: Mapping[str, str],
        name: str,
        spellings: Mapping[str, str] | None = None,
    ) -> Module:
        """An analysed entity as a Verilog module.

        For one that Verilog instantiates, ``spellings`` has the letter case of its ports, which get lags.
        """
        with self._original_files():
            refusals.refuse_encoded_ports(self._tree, entity)
            refusals.refuse_order_of_processes(self._tree)
        modules = self._netlist(entity, generics, self._project.keep_unused)
        slices = {(self._paths.get(copy), *position) for copy, *position in self._tree.slices()}
        for cells in modules.values():
            for cell in cells:
                if cell.kind[0] != "$" and not modules[cell.kind]:
                    raise cell.error(f"component {cell.kind[1:]} has no entity; give its file with --source")
                if cell.kind == "$memidx" and cell.place in slices:
                    raise cell.error(
                        "GHDL can misread a slice whose bounds vary; use an array, a case or a shift"
                    )
        # GHDL names a module after its entity, and appends the values of the generics.
        for known in self.entities:
            if any(f"{module.lower()}_".startswith(f"\\{known}_") for module in modules):
                with self._original_files():
                    require_full_sensitivity(self._tree, known)
        (_, top), *rest = modules.items()
        parts = [
            self._module(f"{name}.{module[1:]}", cells, plain_ports(cells), name) for module, cells in rest
        ]
        ports = {
            pin: port._replace(name=(spellings or {}).get(pin.lower(), pin))
            for pin, port in self._declared_ports(entity, top, _settings(generics)).items()
        }
        if spellings is not None:
            (timing := self.timing(entity, generics)).refuse_races()
            lags = timing.port_lags()
            ports = {pin: port._replace(lag=lags[pin]) for pin, port in ports.items()}
        module = self._module(name, top, ports, name)
        return module._replace(parts="".join(part.text() for part in parts))

    def timing(self, entity: Entity, generics: Mapping[str, str]) -> Timing:
        """When the clock and the data reach each register of an analysed entity."""
        signals = {
            Place(self._paths[copy], line, column): delays
            for (copy, line, column), delays in self._tree.signals().items()
            if copy in self._paths
        }
        return Timing(self._netlist(entity, generics, keep_unused=True), signals, self._latches)

    def _netlist(
        self, entity: Entity, generics: Mapping[str, str], keep_unused: bool
    ) -> dict[str, list[GhdlCell]]:
        flags = [_ANALYSED, *_SYNTHESIS, *[_NO_CLEAN_UP] * keep_unused, *_settings(generics)]
        modules = read_dump(self._run("--synth", [*flags, entity.name]), self._paths)
        return (
            {name: without_spent_edges(cells) for name, cells in modules.items()} if keep_unused else modules
        )

    def literals(self) -> set[str]:
        return self._tree.literals()

    def refuse_known_faults(self) -> None:
        """Refuse analysed code that GHDL may synthesise wrongly. Only a run on all inputs can clear it."""
        with self._original_files():
            faults.refuse_known_faults(self._tree)

    def simulate(
        self,
        entity: Entity,
        generics: Mapping[str, str],
        ports: Sequence[Port],
        stimuli: Sequence[str],
        is_exhaustive: bool,
    ) -> list[str]:
        """Run an analysed entity on a line of input bits for each step, and give the bits of its ports.

        Synthesis overlooks some second drivers. Only a run on all inputs shows that they do no harm.
        """
        (folder := self._folder / "simulation").mkdir(exist_ok=True)
        widths = {port.name.lower(): len(port.bit_names()) for port in ports}
        inputs = [port.name.lower() for port in ports if port.direction == "input"]
        copies = [copy for copy in self._needed if copy in self._paths]
        for copy in copies:
            code = self._plain[self._paths[copy]]
            if self._paths[copy] in self._architectures[entity.name]:
                code = bench.with_bench(code, self._plain[self._homes[entity.name]], entity, widths, inputs)
            (folder / copy).write_text(code, encoding="utf-8")
        (folder / bench.STIMULI).write_text("".join(f"{line}\n" for line in stimuli), encoding="utf-8")
        try:
            run_ghdl("-a", self._standard, copies, folder, self._budget)
        except InputError:
            raise bench.NoBenchError from None
        options = _settings(generics)
        options += ["--ieee-asserts=disable", "--assert-level=none", f"--stop-time={len(stimuli) + 1}ms"]
        with self._original_files():
            arguments = [entity.name, bench.ARCHITECTURE, *options, *_SIGNAL_LISTS * (not is_exhaustive)]
            printed = run_ghdl("--elab-run", self._standard, arguments, folder, self._budget)
        _refuse_second_drivers(printed)
        rows = re.findall(f"^{bench.MARK}([01x]*)", printed, re.MULTILINE)
        if len(rows) != len(stimuli) or len(rows[0]) != sum(widths.values()):
            raise bench.NoBenchError
        return rows

    def _module(self, name: str, cells: Sequence[GhdlCell], ports: Mapping[str, Port], top: str) -> Module:
        return Module(name, list(ports.values()), Translator(cells, ports, f"{top}.", self._latches).body())

    def _declared_ports(
        self, entity: Entity, cells: Sequence[GhdlCell], options: list[str]
    ) -> dict[str, Port]:
        """The netlist has only the ports' widths, so a second architecture reports bounds."""
        plain = {pin.lower(): port for pin, port in plain_ports(cells).items()}
        vectors = [name for name in plain if is_vector(entity.ports[name])]
        if vectors:
            constants, reports = (
                "".join(form.format(name) for name in vectors) for form in (_BOUNDS, _BOUNDS_REPORT)
            )
            probe = f"architecture gatewright_bounds of {entity.name} is {constants} begin {reports} end;"
            (self._folder / "bounds.vhd").write_text(probe, encoding="utf-8")
            arguments = [
                "--out=none",
                *options,
                *self._needed,
                "bounds.vhd",
                "-e",
                entity.name,
                "gatewright_bounds",
            ]
            found = re.findall(r"bounds ([\w.]+) (-?\d+) (-?\d+)", self._run("--synth", arguments))
            bounds = {name: (int(left), int(right)) for name, left, right in found}
            for name in vectors:
                if name not in bounds or abs(bounds[name][0] - bounds[name][1]) != plain[name].left:
                    raise cells[0].error(f"GHDL does not give the bounds of port {name}")
                plain[name] = Port(plain[name].name, plain[name].direction, *bounds[name], is_vector=True)
        return {plain[name].name: plain[name] for name in entity.ports if name in plain}

    def _run(self, command: str, arguments: Sequence[str]) -> str:
        with self._original_files():
            return run_ghdl(command, self._standard, arguments, self._folder, self._budget)

    @contextmanager
    def _original_files(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            file = self._paths.get(str(error.file))
            raise InputError(error.cause, file, error.line if file else None) from None


def _as_synthesised(text: str) -> str:
    """The text without what stands between ``translate_off`` and ``translate_on``."""
    parts, start, is_off = [], 0, False
    for comment in _COMMENT.finditer(text):
        pragma = _PRAGMA.match(comment[0])
        if pragma and is_off == (pragma[1].lower() == "on"):
            part, start = text[start : comment.end()], comment.end()
            parts.append("\n" * part.count("\n") if is_off else part)
            is_off = not is_off
        elif pragma or _OTHER_PRAGMA.match(comment[0]):
            cause = (
                "tools differ on this pragma; write 'pragma translate_off' and 'pragma translate_on' in pairs"
            )
            raise InputError(cause, line=line_of(text, comment.start()))
    if is_off:
        raise InputError("this translate_off has no translate_on", line=line_of(text, start))
    return "".join(parts) + text[start:]


def _settings(generics: Mapping[str, str]) -> list[str]:
    return [f"-g{generic}={value}" for generic, value in generics.items()]


def _refuse_second_drivers(printed: str) -> None:
    for address, ports, drivers in _SOURCES.findall(printed):
        if int(ports) + int(drivers) > 1:
            names = re.findall(rf"^.*\.([^.\n]+): {address} ", printed, re.MULTILINE)
            name = next((each for each in names if each[0] != "\\"), address)
            raise InputError(
                f"{name} has two drivers; a process drives all of a signal that it indexes in a loop"
            )
