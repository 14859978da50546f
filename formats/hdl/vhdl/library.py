"""The VHDL files of a project, analysed and synthesised by GHDL."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from gatewright.formats.hdl.project import Project, choose_top, source_text
from gatewright.formats.hdl.vhdl.cells import Translator
from gatewright.formats.hdl.vhdl.modules import Module, Port, plain_ports
from gatewright.formats.hdl.vhdl.netlist import GhdlCell, read_dump, without_dead_logic, without_spent_edges
from gatewright.formats.hdl.vhdl.ports import declared_ports
from gatewright.formats.hdl.vhdl.simulation.hierarchy import Elaboration
from gatewright.formats.hdl.vhdl.timing import Timing
from gatewright.formats.hdl.vhdl.tree import USER_FILE, Node, Tree
from gatewright.formats.hdl.vhdl.workarounds import (
    BIT_PACKAGE,
    with_declared_bounds,
    with_labelled_processes,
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
#: Memories and variable indices stay whole, because GHDL's own lowering loses what is out of range. Nothing
#: is cleaned up.
_SYNTHESIS = ("--out=dump", "--no-formal", "-dm", "-de", "-dc")
#: The folder of the copies that are rewritten for synthesis. They are analysed into a library there, from
#: which GHDL takes an entity's last architecture, as VHDL demands. From files, it takes the first.
_REWRITTEN = "rewritten"
#: The group is for what can hold two hyphens, and for the tick of a qualified expression.
_COMMENT = re.compile(r"""(\w'(?=\()|'.'|"[^"\n]*"|\\[^\\\n]*\\)|--[^\n\v\f]*|/\*.*?\*/""", re.DOTALL)
#: VHDL's characters are bytes, so one that is no UTF-8 is handed on as it is.
_STRAY_BYTES = "surrogateescape"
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


class WorkLibrary:
    """GHDL reads copies of the files, in ``folder``, so that their names cannot disturb it."""

    def __init__(self, project: Project, folder: Path, budget: Budget, main_is_vhdl: bool = False) -> None:
        self._project, self._folder, self._budget = project, folder, budget
        self._paths: dict[str, Path] = {}
        self._code: dict[Path, str] = {}
        #: The file of each entity and package.
        self._homes: dict[str, Path] = {}
        self._architectures: dict[str, set[Path]] = {}
        self._latches: set[tuple[Path, int]] = set()
        self.entities: list[str] = []
        self.notes: list[str] = []
        (folder / _REWRITTEN).mkdir()
        (folder / _REWRITTEN / "operators.vhd").write_text(BIT_PACKAGE, encoding="utf-8")
        for path in [project.main] * main_is_vhdl + project.vhdl_sources:
            self._add(path)

    def _add(self, path: Path) -> None:
        text = source_text(path, _STRAY_BYTES)
        if "SYNTHESIS" in self._project.defines:
            with located(path):
                text = _as_synthesised(text)
        # Without the comments, GHDL's synthesis does not obey translate_off, and nor does a simulator.
        code = _COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)
        code = with_labelled_processes(with_one_library(code))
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
        self._code[path] = code.lower()
        self._paths[copy := f"{USER_FILE}{len(self._paths)}.vhd"] = path
        kept, lines = with_marked_latches(with_declared_bounds(with_operators(with_plain_integers(code))))
        self._latches |= {(path, line) for line in lines}
        (self._folder / copy).write_text(code, "utf-8", _STRAY_BYTES)
        (self._folder / _REWRITTEN / copy).write_text(kept, "utf-8", _STRAY_BYTES)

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
                        f"{cause}; bind the instances in their architecture",
                        path,
                        line_of(code, found.start()),
                    )

    def analyse(self, names: Collection[str]) -> dict[str, Node]:
        """Analyse these entities and all that they use, by the first standard that takes them."""
        errors, needed = [], self._files_for(names)
        for self._standard in _STANDARDS:
            try:
                with self._original_files():
                    self._tree = Tree(self._standard, needed, self._folder, self._budget)
            except InputError as error:
                errors.append(error)
            else:
                self._run("-a", ["operators.vhd", *needed])
                return self._tree.entities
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
        return self._in_order(files)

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
        self, entity: Node, generics: Mapping[str, str], name: str, spellings: Mapping[str, str] | None = None
    ) -> tuple[Module, Elaboration]:
        """An analysed entity as a Verilog module, and its simulated reading.

        For one that Verilog instantiates, ``spellings`` has the letter case of its ports, which get lags.
        """
        simulated = Elaboration(self._tree, entity, generics, self._paths, self._budget)
        modules = self._netlist(entity, generics)
        (timing := Timing(simulated.signals)).refuse_faults()
        (_, top), *rest = modules.items()
        parts = [
            self._module(f"{name}.{module[1:]}", cells, plain_ports(cells), name) for module, cells in rest
        ]
        ports = declared_ports(simulated, plain_ports(top))
        if spellings is not None:
            lags = timing.port_lags(simulated.signals.draft.signals[pin.lower()] for pin in ports)
            ports = {
                pin: port._replace(name=spellings.get(pin.lower(), pin), lag=lag)
                for (pin, port), lag in zip(ports.items(), lags)
            }
        module = self._module(name, top, ports, name)
        return module._replace(parts="".join(part.text() for part in parts)), simulated

    def _netlist(self, entity: Node, generics: Mapping[str, str]) -> dict[str, list[GhdlCell]]:
        settings = [f"-g{generic}={value}" for generic, value in generics.items()]
        dump = self._run("--synth", [*_SYNTHESIS, *settings, entity.identifier])
        trimmed = without_spent_edges if self._project.keep_unused else without_dead_logic
        return {name: cells and trimmed(cells) for name, cells in read_dump(dump, self._paths).items()}

    def _module(self, name: str, cells: Sequence[GhdlCell], ports: Mapping[str, Port], top: str) -> Module:
        return Module(name, list(ports.values()), Translator(cells, ports, f"{top}.", self._latches).body())

    def _run(self, command: str, arguments: Sequence[str]) -> str:
        with self._original_files():
            return run_ghdl(command, self._standard, arguments, self._folder / _REWRITTEN, self._budget)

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
