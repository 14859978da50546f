"""The bitsliced scheme: find a circuit, write its code, and run that code."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import xor

from gatewright.api.mask.output import (
    C_SCOPE,
    Masked,
    c_claim,
    machine_claim,
    manifest_for,
    result_for,
    table_text,
)
from gatewright.formats.circuits.files import circuit_text
from gatewright.formats.options import ReadOptions
from gatewright.generate.c.header import header
from gatewright.generate.layer import Layer
from gatewright.model.algebra.matrix import Matrix
from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.gates import Circuit, vector_names
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, InternalError
from gatewright.verify.equivalence.references import table_circuit

MAX_GATES = 100_000
# Up to this many shares and masked gates, the gadgets are written out. Above, the code loops over the shares.
_INLINE_SHARES, _INLINE_GATES = 4, 10_000
# Up to this width, pairing the ANDs is worth a search of its own.
_PAIRED_INPUTS = 6
# A search takes this share of a time limit. Writing the code may go on for a moment past the limit.
_SEARCH_SHARE, _GRACE_SECONDS = 0.8, 0.4


def mask_bitsliced(function: Circuit | SBox | Matrix, layer: Layer, budget: Budget) -> Masked:
    name, files, finishing = layer.name, dict[str, str](), finishing_budget(budget)
    circuit = circuit_for(function, layer.lanes, budget)
    computes = reference_for(function, name, files)
    random_words = (
        _in_c(circuit, layer, files)
        if layer.target == "c"
        else _in_assembly(circuit, layer, files, finishing)
    )
    files[f"{name}.h"] = header(layer, circuit.input_count, len(circuit.outputs), random_words)
    claim = (
        c_claim(name, files)
        if layer.target == "c"
        else machine_claim(layer, random_words) | {"lanes": layer.lanes}
    )
    files |= manifest_for({**claim, "model": layer.model, "computes": computes})
    result = result_for(layer, files, random_words)
    return (
        replace(result, notes=(C_SCOPE,))
        if layer.target == "c"
        else _measured(result, circuit, layer, finishing)
    )


def finishing_budget(budget: Budget) -> Budget:
    """The budget for writing and running the code. Ctrl-C ends only the search before that."""
    seconds = budget.remaining() + _GRACE_SECONDS
    return Budget(seconds if budget.time_limit else None, budget.seed, progress=budget.progress).started()


def circuit_for(function: Circuit | SBox | Matrix, lanes: int, budget: Budget) -> Circuit:
    if isinstance(function, SBox):
        from gatewright.api.synth.tables import by_table
        from gatewright.solver.sbox.goal import Goal

        paired = lanes == 16 and len(function.table) <= 1 << _PAIRED_INPUTS
        goal, reading = Goal(group=1 + paired), ReadOptions(budget=budget.portion(_SEARCH_SHARE))
        return by_table(function, "auto", goal, None, False, 2 if paired else None, reading).circuit
    if isinstance(function, Matrix):
        from gatewright.api.linear import linear

        return linear(function, budget=budget.portion(_SEARCH_SHARE)).circuit
    if not function.input_count or not function.outputs:
        raise InputError("a circuit needs an input and an output to be masked")
    if len((circuit := function.pruned()).gates) > MAX_GATES:
        raise InputError(
            f"the circuit has {len(circuit.gates)} gates, and the limit for masking is {MAX_GATES}"
        )
    return circuit


def reference_for(function: Circuit | SBox | Matrix, name: str, files: dict[str, str]) -> str:
    """What the manifest says that the code computes: the definition, and not the circuit that was found."""
    if isinstance(function, SBox):
        if function == SBox(function.table):
            return table_text(function)
        function = table_circuit(function)
    circuit = function.circuit() if isinstance(function, Matrix) else function
    inputs, outputs = vector_names("x", circuit.input_count), vector_names("y", len(circuit.outputs))
    plain = replace(circuit, input_names=inputs, output_names=outputs, name=name, wire_names={})
    files[f"{name}_reference.slp"] = circuit_text(plain, ".slp")
    return f"{name}_reference.slp"


def _in_assembly(circuit: Circuit, layer: Layer, files: dict[str, str], budget: Budget) -> int:
    """Add the code to the files, and return the number of random words."""
    is_small = layer.shares <= _INLINE_SHARES and len(circuit.gates) * layer.shares <= _INLINE_GATES
    if is_small and layer.lanes == 32 and layer.gadget == "pini1":
        from gatewright.generate.machine.inline.function import inline_source

        files[f"{layer.name}.S"], random_words = inline_source(circuit, {}, layer, budget)
    else:
        from gatewright.generate.machine.bitsliced import bitsliced_source

        files[f"{layer.name}.S"], random_words = bitsliced_source(circuit, layer, budget)
    return random_words


def _in_c(circuit: Circuit, layer: Layer, files: dict[str, str]) -> int:
    """Add the C and its program to the files, and return the number of random words."""
    from gatewright.formats.gadgets.sage_writer import format_sage
    from gatewright.generate.c.bitsliced import c_source
    from gatewright.generate.gadgets.circuits import SharedProgram

    program = SharedProgram(circuit, layer.gadget)
    gadget = program.gadget(layer.shares, by_rows=True)
    files |= {f"{layer.name}.c": c_source(program, layer), f"{layer.name}.sage": format_sage(gadget)}
    return len(gadget.randoms)


def _measured(result: Masked, circuit: Circuit, layer: Layer, budget: Budget) -> Masked:
    rng = budget.random("trial")
    inputs = [rng.getrandbits(layer.lanes) for _ in range(circuit.input_count * layer.shares)]
    randoms = [rng.getrandbits(32) for _ in range(result.random_words)]
    result, outputs = run_once(result, layer, len(circuit.outputs) * layer.shares, inputs, randoms, budget)
    if unshared(outputs, layer.shares) != circuit.simulate(unshared(inputs, layer.shares), layer.lane_mask):
        raise InternalError("the generated code computes another function")
    return result


def run_once(
    result: Masked, layer: Layer, output_words: int, inputs: list[int], randoms: list[int], budget: Budget
) -> tuple[Masked, list[int]]:
    """The result with its figures, and the output. No branch depends on the words, so one run will do."""
    from gatewright.runtime.assembler import build_text
    from gatewright.runtime.emulator import call, devices_for

    budget.report("running the code")
    image = build_text(result.files[f"{layer.name}.S"], layer.target, budget)
    buffers = [[0] * output_words, inputs, [] if layer.generator else randoms]
    devices = devices_for(layer.generator, iter(randoms))
    run = call(image, layer.name, buffers, devices=devices, budget=budget)
    figures = replace(result, cycles=run.cycles, code_bytes=image.size, stack_bytes=run.stack_bytes)
    return figures, run.buffers[0]


def unshared(words: Sequence[int], shares: int) -> list[int]:
    return [reduce(xor, words[first : first + shares]) for first in range(0, len(words), shares)]
