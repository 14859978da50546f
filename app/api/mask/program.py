"""A C function on whole words: compile it with its loops, run the code, and write its claim."""

import os
from dataclasses import replace
from pathlib import Path

from gatewright.api.mask.bitsliced import circuit_for, finishing_budget, run_once, unshared
from gatewright.api.mask.output import Masked, machine_claim, manifest_for, result_for
from gatewright.formats.circuits.files import circuit_text
from gatewright.formats.options import ReadOptions, path_list, setting_table
from gatewright.generate.c.header import program_header
from gatewright.generate.layer import Layer
from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.builder import Builder
from gatewright.model.circuit.gates import Circuit
from gatewright.model.circuit.words import WordProgram, WordTable
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, InternalError
from gatewright.runtime.files import FilePath, in_real_folder
from gatewright.runtime.processors import PROCESSORS


def is_masked_whole(program: WordProgram, layer: Layer, lanes: int | None) -> bool:
    """Whether a function is compiled word by word. Otherwise it is a circuit or an S-box like any other."""
    if layer.scheme != "bitsliced" or lanes is not None or (program.lanes == 32 and not program.loops):
        return False
    if program.lanes == 32 and (layer.target not in PROCESSORS or layer.gadget != "pini1"):
        return False
    if layer.target not in PROCESSORS or layer.gadget != "pini1":
        raise InputError(
            "a C function on whole words is masked for a processor, with the gadget pini1; "
            "give --lanes 32 to mask 32 instances of its circuit"
        )
    return True


def source_keys(
    path: FilePath, program: WordProgram, reading: ReadOptions, folder: FilePath | None
) -> dict[str, object]:
    """The keys with which a claim in a folder reads the same function."""

    def relative(file: FilePath) -> str:
        return Path(os.path.relpath(in_real_folder(file), Path(folder or "").resolve())).as_posix()

    keys: dict[str, object] = {
        "computes": relative(path),
        "function": program.name,
        "sources": list(map(relative, path_list(reading.get("sources")))),
        "include": list(map(relative, path_list(reading.get("include")))),
        "define": setting_table(reading.get("define"), "--define"),
        "param": setting_table(reading.get("param"), "--param"),
        "format": "c" * (Path(path).suffix.lower() != ".c"),
    }
    return {key: value for key, value in keys.items() if value}


def mask_program(program: WordProgram, layer: Layer, keys: dict[str, object], budget: Budget) -> Masked:
    from gatewright.generate.machine.inline.function import inline_source

    finishing, layer = finishing_budget(budget), layer._replace(lanes=1)
    used = program.used_tables
    boxes = {number: _box(program.tables[number], budget.portion(1 / len(used))) for number in used}
    text, random_words = inline_source(program, boxes, layer, finishing)
    files = {f"{layer.name}.S": text, f"{layer.name}.h": program_header(layer, program, random_words)}
    circuits = {
        f"{layer.name}_table_{number}.slp": circuit_text(box, ".slp") for number, box in boxes.items()
    }
    keys = keys | ({"table_circuits": list(circuits)} if circuits else {})
    files |= circuits | manifest_for(machine_claim(layer, random_words) | {"model": layer.model} | keys)
    rng, (input_words, output_words) = budget.random("trial"), program.word_counts
    inputs = [rng.getrandbits(32) for _ in range(input_words * layer.shares)]
    randoms = [rng.getrandbits(32) for _ in range(random_words)]
    result = replace(
        result_for(layer, files, random_words), notes=(f"read as {program.read_as}",) * bool(program.read_as)
    )
    result, outputs = run_once(result, layer, output_words * layer.shares, inputs, randoms, finishing)
    given, got = (
        sum(word << 32 * n for n, word in enumerate(unshared(side, layer.shares)))
        for side in (inputs, outputs)
    )
    if got != program(given):
        raise InternalError("the generated code computes another function")
    return result


def _box(table: WordTable, budget: Budget) -> Circuit:
    """The circuit that `synth` finds for each byte of the entries."""
    build, width, outputs = Builder(len(table.index_bits)), max(table.entries).bit_length(), []
    for first in range(0, width, 8):
        sbox = SBox(tuple(entry >> first & 0xFF for entry in table.entries), min(8, width - first))
        outputs += build.include(
            circuit_for(sbox, 32, budget.portion(8 / max(8, width - first))), build.inputs
        )
    return build.build(outputs)
