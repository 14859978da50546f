"""Claims on a circuit file: what it computes, and bounds on its size and depth."""

from __future__ import annotations

from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from gatewright.api.certify.claims import (
    SOURCE_KEYS,
    TABLE_KEYS,
    Claim,
    Finding,
    Obligation,
    settled,
    with_readings,
)
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import located
from gatewright.verify.verdict import Verdict

# Every manifest loads this module, so the readers and engines are imported only for a claim that uses them.
if TYPE_CHECKING:
    from gatewright.api.equiv import Task
    from gatewright.formats.options import ReadOptions
    from gatewright.model.circuit.design import Design
    from gatewright.verify.equivalence.pairing import Wiring

_BOUNDS = {
    "max_and": ("and_count", "AND count"),
    "max_xor": ("xor_count", "XOR count"),
    "max_depth": ("depth", "depth"),
    "max_and_depth": ("and_depth", "AND depth"),
}
_COMPARISON_KEYS = {
    "equals": (str, list),
    "equals_top": str,
    "engine": str,
    "cross_check": bool,
    "ports": dict,
    "tie": dict,
    "latency": int,
    "reset": str,
    "hold": bool,
    "ignore_x": bool,
    "schedule": list,
    **TABLE_KEYS,
}
KEYS = {
    "file": str,
    "bit_order": str,
    "top": str,
    **SOURCE_KEYS,
    **dict.fromkeys(_BOUNDS, int),
    **_COMPARISON_KEYS,
}


def read(claim: Claim, budget: Budget) -> Obligation:
    from gatewright.api.equiv import per_operand
    from gatewright.formats.circuits.files import read_design
    from gatewright.model.circuit.ports import check_bit_order
    from gatewright.verify.equivalence.prove import checked_engine, find_one

    values, path = claim.values, claim.path("file")
    reading = cast("ReadOptions", claim.reading() | {"budget": budget})
    words = per_operand(values.get("bit_order"), (True, False), "bit orders")
    orders = [check_bit_order(word or "lsb") for word in words]
    if "equals" in values:
        engine = checked_engine(values.get("engine", "auto"))
        task = _comparison(claim, orders, reading)
        return partial(
            _compare, task, engine, values.get("cross_check", False), _bounds(claim, task.designs[0])
        )
    if idle := sorted(claim.given(*_COMPARISON_KEYS)):
        raise InputError(f"the key '{idle[0]}' has no effect without equals")
    design = read_design(path, **reading | {"top": values.get("top")})
    with located(path):
        design.require_defined(partial(find_one, budget=budget))
    return settled(*with_readings(_bounds(claim, design), {values["file"]: design.read_as}))


def _bounds(claim: Claim, design: Design) -> list[Finding]:
    counts_cells = str(claim.values.get("metric")).lower() == "lut3"
    return [_bound(design, key, limit, counts_cells) for key, limit in claim.given(*_BOUNDS).items()]


def _bound(design: Design, key: str, limit: int, counts_cells: bool) -> Finding:
    if limit < 0:
        raise InputError(f"'{key}' cannot be negative")
    attribute, title = _BOUNDS[key]
    actual = getattr(design.logic, attribute)
    if counts_cells and key == "max_depth":
        from gatewright.model.circuit.cells import THREE_INPUTS, size_of, with_cells

        actual = size_of(with_cells(design.logic, THREE_INPUTS)).depth
    if actual <= limit:
        return Finding(Verdict.PROVED, f"{title} {actual} <= {limit}", {attribute: actual})
    return Finding(Verdict.REFUTED, f"{title} {actual} is above {key} = {limit}", {attribute: actual})


def _comparison(claim: Claim, orders: list[str], reading: ReadOptions) -> Task:
    from gatewright.api.equiv import Task, label_of
    from gatewright.api.hints import load_hints
    from gatewright.api.operands import (
        circuit_path,
        formats_per_operand,
        functions_per_operand,
        load_designs,
        tables_per_operand,
    )
    from gatewright.formats.options import TableOptions
    from gatewright.verify.equivalence.pairing import Wiring

    values, target = claim.values, claim.values["equals"]
    options = TableOptions(**claim.given(*TABLE_KEYS))
    wiring = Wiring(**claim.given(*(field.name for field in fields(Wiring))))
    operands, tops = [Path(values["file"]), target], [values.get("top"), values.get("equals_top")]
    formats = formats_per_operand(values.get("format"), operands, claim.folder)
    functions = functions_per_operand(values.get("function"), operands, claim.folder, bool(options.array))
    tables = tables_per_operand(options, operands, formats, functions, claim.folder)
    ours, theirs = (
        circuit_path(item, claim.folder, table, *how)
        for item, table, *how in zip(operands, tables, formats, functions)
    )
    if ours and theirs and ours.resolve() == theirs.resolve() and len(set(zip(tops, functions))) == 1:
        raise InputError("the claim compares a file with itself, which proves nothing")
    design, reference = load_designs(operands, tops, options, claim.folder, **reading)
    if not ours:
        raise InputError("is not a circuit, as the key 'file' must be", claim.path("file"))
    if any(key.startswith("min_") for key in values):
        _require_whole(reference, wiring)
    return Task(
        [design, reference],
        [values["file"], label_of(target, reference)],
        orders,
        wiring,
        load_hints([ours, theirs]),
    )


def _require_whole(reference: Design, wiring: Wiring) -> None:
    """Refuse a tie on the reference. A lower bound is about all of it, and a part may cost less."""
    from gatewright.model.circuit.ports import Ports

    inputs, resets = Ports(reference.input_names), [wiring.reset.partition("=")[0]] if wiring.reset else []
    for port in (*wiring.tie, *resets):
        if inputs.find(port.strip()):
            raise InputError(f"{port} is fixed in the reference, so a lower bound needs a claim of its own")


def _compare(
    task: Task, engine: str, cross_check: bool, bounds: list[Finding], budget: Budget
) -> list[Finding]:
    result = task.decide(budget, engine, cross_check=cross_check)
    return [Finding(result.verdict, result.summary, result.details()), *bounds]
