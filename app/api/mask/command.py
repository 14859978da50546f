"""From an S-box, a circuit or a matrix to masked code, with a manifest that `certify` proves."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from gatewright.api.mask.compare import MaskFlags, compare_schemes
from gatewright.api.mask.layers import mask_layer
from gatewright.api.mask.output import Masked, check_folder, named, written
from gatewright.api.mask.program import is_masked_whole, mask_program, source_keys
from gatewright.api.mask.targets import checked_layer
from gatewright.api.operands import Operand, circuit_path, load_operand, load_program, operand_file
from gatewright.formats.options import NO_OPTIONS, ReadOptions, TableOptions, file_options, path_list
from gatewright.formats.registry import candidates
from gatewright.generate.layer import HardwareSettings
from gatewright.model.algebra.sbox import SBox
from gatewright.runtime.assembler import require_tools
from gatewright.runtime.budget import start
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import FilePath
from gatewright.runtime.keywords import public
from gatewright.runtime.processors import PROCESSORS
from gatewright.runtime.random_register import random_register


@public
def mask(
    source: Operand,
    output: FilePath | None = None,
    *,
    shares: int,
    scheme: str | None = None,
    target: str = "cortex-m4",
    model: str | None = None,
    lanes: int | None = None,
    gadget: str | None = None,
    boxes: int | None = None,
    multiplication: str | None = None,
    random_address: int | str | None = None,
    random_ready: str | tuple[int, int] | None = None,
    random_blocking: bool = False,
    latency: int | None = None,
    valid: bool = False,
    tradeoff: bool = False,
    name: str | None = None,
    compare: bool = False,
    options: TableOptions = NO_OPTIONS,
    **flags: Unpack[MaskFlags],
) -> Masked:
    """Mask a function, and measure the code by running it.

    Parameters
    ----------
    source
        An S-box, a matrix, a circuit or a C function. A circuit keeps its gates.
    output
        A folder for the code, its header and a manifest. It is created if it is missing.
    model
        ``pipeline``, the default for a processor, ``distance`` or ``standard``. For Verilog it is ``glitch``.
    scheme
        ``bitsliced``, the default, or for an S-box a polynomial scheme; see `mask_polynomial`. The target
        ``avr`` has only the latter, and defaults to ``crv``.
    lanes
        Bitsliced: 32 instances side by side (the default), or 16 with two ANDs in each word.
    gadget
        Bitsliced: ``pini1`` (the default), or ``isw`` for a refresh and the ISW multiplication.
    boxes, multiplication
        Polynomial: the S-boxes in one call (default: 1), and for C ``log`` (the default) or ``shift``.
    random_address
        Read the random words from this memory-mapped register, and not from a buffer.
    random_ready, random_blocking
        An address needs one of these: the status register and its ready bits, as a pair or as
        ``ADDRESS:MASK``, or the statement that a load itself waits for a fresh word.
    latency, valid, tradeoff
        Verilog: the cycles from input to output (default: the AND depth), a flag that travels beside the
        data, and a list of the costs at other latencies. There ``liberty`` also gives the cells to map to.
    name
        The function's name. The default is ``masked_`` and that of the source.
    compare
        Write nothing, and measure every scheme that applies, as `compare_schemes` does.
    options, flags
        How to read a table or a circuit file, and the limits.

    Returns
    -------
    Masked
        The files and their cost. With ``compare`` it is the scheme with the fewest cycles for each
        instance, and its ``alternatives`` has them all.

    Raises
    ------
    InputError
        For a setting that is out of range or does not apply, or a source that cannot be read.
    UndecidedError
        If the time limit passes before there is code.

    Examples
    --------
    >>> mask("present", shares=3, target="c").random_words
    12
    """
    reading: ReadOptions = flags
    budget = start(reading.get("budget"))
    if compare:
        chosen = {"output": output, "scheme": scheme, "lanes": lanes, "gadget": gadget, "name": name}
        chosen |= {"latency": latency, "valid": valid or None, "tradeoff": tradeoff or None}
        for key, value in (chosen | {"multiplication": multiplication}).items():
            if value is not None:
                raise InputError(f"--{key} has no effect with --compare")
        results = compare_schemes(
            source,
            shares=shares,
            target=target,
            model=model,
            boxes=boxes,
            random_address=random_address,
            random_ready=random_ready,
            random_blocking=random_blocking,
            options=options,
            **flags,
        )
        return replace(
            min(results.values(), key=lambda each: (each.cycles or 0) / each.lanes), alternatives=results
        )
    generator = random_register(random_address, random_ready, random_blocking)
    layer = checked_layer(
        target,
        scheme,
        shares,
        name,
        model=model,
        lanes=lanes,
        gadget=gadget,
        boxes=boxes,
        multiplication=multiplication,
        generator=generator,
        hardware=HardwareSettings(latency, path_list(reading.get("liberty", ())), valid, tradeoff),
    )
    if layer.target in PROCESSORS:
        require_tools()
    if output is not None:
        check_folder(output)
    if layer.target == "verilog" and not _takes_cells(source, options, reading):
        reading.pop("liberty", None)
    path = operand_file(source)
    program = (
        load_program(source, file_options(reading, table=options))
        if path and layer.scheme == "bitsliced"
        else None
    )
    if path and program and is_masked_whole(program, layer, lanes):
        if reading.get("bit_order", "lsb") != "lsb":
            raise InputError("--bit-order has no effect on a C function that is masked word by word")
        result = mask_program(
            program, named(layer, program.name), source_keys(path, program, reading, output), budget
        )
    else:
        result = mask_layer(function := load_operand(source, options, **reading), layer, budget)
        if path and Path(path).suffix.lower() == ".c" and isinstance(function, SBox) and not options.array:
            note = f"{path} was read as {function.read_as}; to mask a function, give --function"
            result = replace(result, notes=(*result.notes, note))
        elif path and function.read_as:
            result = replace(result, notes=(*result.notes, f"read as {function.read_as}"))
    return result if output is None else written(result, output, source)


def _takes_cells(source: Operand, options: TableOptions, reading: ReadOptions) -> bool:
    """Whether a library has an effect on reading the source, besides that on the Verilog that is written."""
    path = circuit_path(source, None, options, format := reading.get("format"))
    return bool(path and "liberty" in candidates(path, {"table": options, "format": format})[-1].keywords)
