"""Yosys's readings of a design, flattened with no optimisation.

Every assignment becomes a buffer before anything else happens. Yosys would otherwise merge the two sides,
and with them a wire's two drivers, or the names that the user gave.
"""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from gatewright.formats.hdl.draft import Draft
from gatewright.formats.hdl.project import Project
from gatewright.formats.hdl.word_cells import WORD_CELLS
from gatewright.formats.hdl.yosys_netlist import read_netlist
from gatewright.model.circuit.netlist import CELL_WIRE
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.yosys import as_yosys_sees, run_yosys

#: The most steps of a constant function or a generate loop.
MAX_STEPS = 1 << 22
#: Makes slang take SystemVerilog's keywords as names. Every line keeps its number.
OLD_KEYWORDS = '`begin_keywords "1364-2005" {}\n`end_keywords\n'

_OPAQUE_BUFFER = "gatewright_buffer"
#: The wires that the user has named.
_NAMED = "w:* w:$* %d"
_WITH_MEMORIES = "m:* %m"


class Script(NamedTuple):
    """What the simulated reading has found out, and Yosys needs to know."""

    top: str
    ports: list[str]
    #: Each file, with whether it has SystemVerilog's keywords as names, and its text.
    files: list[tuple[Path, bool, str]]
    cells: str
    parameters: dict[str, str]
    as_synthesised: bool
    left_out: list[Path]
    #: Each VHDL entity that the design uses, with each set of its generics.
    entities: list[tuple[str, dict[str, str]]]
    #: The ports that are arrays of anything but single bits, or that count otherwise than [n-1:0].
    arrays: Collection[str] = ()
    #: The most rounds that the loops of any one block make.
    rounds: int = 0
    #: The names of the functions and tasks, whose variables are no wires.
    subroutines: Collection[str] = ()
    #: The names and the texts of the files that ``$readmemh`` reads.
    memories: Collection[tuple[str, str]] = ()
    #: Whether a ``specify`` block gives a path a delay.
    has_path_delays: bool = False


class FrontEnds:
    """Yosys reads copies of the files, so that their names and encodings cannot disturb it."""

    def __init__(self, project: Project, script: Script, folder: Path) -> None:
        # Yosys runs some folders down, so that it can find a memory's file under a name such as ../rom.hex.
        outer, folder = folder.resolve(), folder.joinpath(*["down"] * 6)
        folder.mkdir(parents=True)
        for name, text in script.memories:
            if (copy := (folder / name).resolve()).is_relative_to(outer):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_text(text, encoding="utf-8")
        self._script, self._folder = script, folder
        self._copies = {f"source{number}": file for number, file in enumerate(script.files)}
        self._main = next(copy for copy, file in self._copies.items() if file[0] == project.main)
        self._write(CELL_WIRE, script.cells)
        homes = [project.main.parent, *(path.parent for path, _, _ in script.files)]
        self._includes = list(dict.fromkeys(map(as_yosys_sees, (*project.includes, *homes))))
        self._defines = {"SYNTHESIS": "1", "YOSYS": "1"} | project.defines
        #: Each reading by the name of its command. The gates of the first that succeeds are the ones kept.
        self.readings: dict[str, Callable[[Budget], Draft]] = {
            "read_verilog": self._by_read_verilog,
            "read_slang": self._by_read_slang,
        }

    def _by_read_verilog(self, budget: Budget) -> Draft:
        top, parameters = self._script.top, self._script.parameters
        # It takes no quotes around a folder, so an include from one with a space is left to slang.
        includes = "".join(f" -I{folder}" for folder in self._includes if is_word(folder))
        self._write("macros", "".join(f"`define {name} {value}\n" for name, value in self._defines.items()))
        commands = ["read_verilog macros", f"read_verilog -noblackbox {CELL_WIRE}"]
        for copy, (_, is_old, text) in self._copies.items():
            self._write(copy, text)
            flags = f"-defer -noassert -noassume -norestrict{'' if is_old else ' -sv'}{includes}"
            commands.append(f"read_verilog {flags} {copy}")
        if not all(map(is_word, [top, *parameters.values()])):
            raise InputError("the top module's name, or the value of a parameter, is not one word")
        settings = "".join(f" -chparam {name} {value}" for name, value in parameters.items())
        return self._lowered([*commands, f"hierarchy -check -top \\{top}{settings}"], budget)

    def _by_read_slang(self, budget: Budget) -> Draft:
        for copy, (_, is_old, text) in self._copies.items():
            self._write(copy, OLD_KEYWORDS.format(text) if is_old else text)
        options = [
            *["--single-unit", "--no-proc", "--no-implicit-memories", "--no-synthesis-define", "--threads=1"],
            *[
                "--ignore-timing",
                "--ignore-assertions",
                "--allow-use-before-declare",
                "--allow-hierarchical-const",
            ],
            *[
                "-Wnone",
                "-Wno-index-oob",
                "-Wno-range-oob",
                "-Wno-range-width-oob",
                "--timescale=1ns/1ns",
                "--udp-handling=blackboxes",
            ],
            *(
                f"--max-{limit}={MAX_STEPS}"
                for limit in ("constexpr-steps", "generate-steps", "instance-array")
            ),
            f"--unroll-limit={4000 + 2 * self._script.rounds}",
            f"--top={self._script.top}",
            *(f"-I{folder}" for folder in self._includes),
            *(f"-D{name}={value}" for name, value in self._defines.items()),
            *(f"-G{name}={value}" for name, value in self._script.parameters.items()),
        ]
        self._write("options", "\n".join(map(_quoted_option, options)))
        return self._lowered([f"read_slang -f options {CELL_WIRE} {' '.join(self._copies)}"], budget)

    def _lowered(self, reading: Sequence[str], budget: Budget) -> Draft:
        try:
            return lowered(reading, self._folder, self._main, budget, self._script.ports)
        except InputError as error:
            original = self._copies.get(Path(error.file or "").name)
            raise InputError(error.cause, original[0] if original else error.file, error.line) from None

    def _write(self, name: str, text: str) -> None:
        (self._folder / name).write_text(text + "\n", encoding="utf-8")


def lowered(
    reading: Sequence[str], folder: Path, source: str, budget: Budget, ports: Sequence[str] | None = None
) -> Draft:
    """The top module that the commands read. Line numbers are those of the file ``source``.

    ``ports`` is given if a simulated reading will judge this one.
    """
    others = f"t:* {' '.join(f't:{kind} %d' for kind in sorted(WORD_CELLS))}"
    commands = [
        *reading,
        "hierarchy -auto-top",
        "setattr -mod -unset keep_hierarchy",
        "setattr -unset keep_hierarchy",
        "simplemap t:$buf",
        f"insbuf -buf {_OPAQUE_BUFFER} A Y",
        "proc -norom -noopt",
        # A memory's initial words become constants only in a clean-up, which must spare the user's wires.
        f"insbuf -buf {_OPAQUE_BUFFER} A Y {_NAMED}",
        f"setattr -set keep 1 {_WITH_MEMORIES} c:* %i",
        f"opt_clean {_WITH_MEMORIES}",
        f"chtype -map {_OPAQUE_BUFFER} $_BUF_",
        "flatten -wb -noscopeinfo",
        f"insbuf {_NAMED}",
        "memory_collect",
        "memory_map",
        "dffunmap",
        # Only a netlist from a later stage of synthesis has cells that need this. No x may be optimised away.
        *([] if ports is not None else ["setundef -anyseq", *[f"techmap {others}"] * 3]),
        f"simplemap {others}",
        "write_json netlist",
    ]
    run_yosys(commands, folder, folder / "log", budget)
    return read_netlist((folder / "netlist").read_text(errors="replace"), source, ports)


def is_word(text: str) -> bool:
    return not any(character in text for character in ' \t"#;') and text != ""


def _quoted_option(option: str) -> str:
    """In slang's command files, a backslash makes a character plain text, but a line break needs quotes."""
    return re.sub(r"\W", lambda mark: f"'{mark[0]}'" if mark[0] in "\r\n" else f"\\{mark[0]}", option)
