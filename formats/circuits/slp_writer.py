"""Writing equations, one for each gate."""

import json
import re
from collections.abc import Sequence

from gatewright.formats.circuits.expressions import NAME
from gatewright.formats.circuits.names import EXPRESSIONS, NamedDesign, assignments, gate_lines, summary
from gatewright.formats.circuits.slp_ports import PORT_RANGE
from gatewright.model.circuit.design import Design
from gatewright.model.circuit.gates import Circuit, Op

_EXPRESSIONS = {**EXPRESSIONS, Op.ZERO: "0", Op.ONE: "1"}
_THREE_INPUTS = "lut3({:#04x}, {}, {}, {})"


def write_slp(circuit: Circuit | Design) -> str:
    named = NamedDesign(circuit, str)
    inputs, outputs = list(map(_quoted, named.inputs)), list(map(_quoted, named.outputs))
    names = [*inputs, *named.inner]
    lines = [f"# {summary(named.logic)}", " ".join(["inputs:", *inputs]), " ".join(["outputs:", *outputs])]
    if initial := [f"{names[wire]}={value}" for wire, _, value in named.registers if value is not None]:
        lines.append(" ".join(["initial:", *initial]))
    lines += [f"{names[wire]} = reg({names[source]})" for wire, source, _ in named.registers]
    lines += gate_lines(named.logic, names, *assignments("{} = {}", _EXPRESSIONS, _THREE_INPUTS)).values()
    lines += [f"{name} = {names[wire]}" for name, wire in zip(outputs, named.logic.outputs)]
    return "\n".join([*lines, ""])


def write_in_place(steps: Sequence[tuple[int, int]], outputs: Sequence[int]) -> str:
    """Steps ``x[target] ^= x[source]``, and then the variable in which each output ends."""
    top = len(outputs) - 1
    lines = [
        f"# Written by Gatewright: {len(steps)} XOR, in place.",
        f"inputs: x[{top}:0]",
        f"outputs: y[{top}:0]",
    ]
    lines += [f"x[{target}] ^= x[{source}]" for target, source in steps]
    return "\n".join([*lines, *(f"y[{i}] = x[{variable}]" for i, variable in enumerate(outputs)), ""])


def _quoted(name: str) -> str:
    is_plain = re.fullmatch(NAME, name) and name != "NOT" and not PORT_RANGE.fullmatch(name)
    return name if is_plain else json.dumps(name)
