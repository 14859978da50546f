"""Claims that a circuit file has at most so many gates, or at most so much area, as it is written."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from gatewright.api.certify.claims import (
    SOURCE_KEYS,
    TRIGGERS,
    Claim,
    Finding,
    Obligation,
    settled,
    with_readings,
)
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, one_of
from gatewright.runtime.files import located
from gatewright.verify.verdict import Verdict

# Every manifest loads this module, so the readers are imported only for a claim that uses them.
if TYPE_CHECKING:
    from gatewright.formats.options import ReadOptions
    from gatewright.model.circuit.gates import Circuit

KEYS = {
    "file": str,
    "top": str,
    "max_gates": int,
    "max_area": (float, int),
    "gates": str,
    "metric": str,
    **SOURCE_KEYS,
}


def read(claim: Claim, budget: Budget) -> Obligation:
    from gatewright.formats.options import file_options
    from gatewright.formats.registry import CIRCUIT, read_file
    from gatewright.verify.equivalence.prove import find_one

    values, path = claim.values, claim.path("file")
    for key, limit in claim.given(*TRIGGERS["size"]).items():
        if not limit >= 0:
            raise InputError(f"'{key}' cannot be negative, and must be a number")
    metric = values.get("metric") and one_of("the metric", values["metric"], ("gates", "lut3", "area"))
    if metric and ("max_area" if metric == "area" else "max_gates") not in values:
        raise InputError(f"the metric {metric} goes with {'max_area' if metric == 'area' else 'max_gates'}")
    if "gates" in values and (
        metric == "lut3" or not {"max_gates", "min_gates", "min_depth"} & values.keys()
    ):
        raise InputError("the key 'gates' goes with a count of two-input gates")
    # A claim with a reference may name a format for each of its two operands.
    format = values.get("format", "").partition(",")[0].strip() or None
    reading = cast(
        "ReadOptions", claim.reading() | {"budget": budget, "top": values.get("top"), "format": format}
    )
    design = read_file(path, file_options(reading), [CIRCUIT])[1]
    with located(path):
        design.require_defined(partial(find_one, budget=budget))
    findings = []
    if "max_gates" in values:
        findings.append(_gate_count(design.logic, values["max_gates"], metric, values.get("gates")))
    if "max_area" in values:
        from gatewright.formats.hdl.netlist_area import netlist_area

        area = netlist_area(path, design.logic.name, reading)
        findings.append(_compared("area", area, "max_area", values["max_area"]))
    # The other claims on this file say how it was read.
    is_alone = not claim.given(*TRIGGERS["equals"])
    return settled(*with_readings(findings, {values["file"]: design.read_as * is_alone}))


def _gate_count(circuit: Circuit, limit: int, metric: str | None, gates: str | None) -> Finding:
    from gatewright.model.circuit.cells import THREE_INPUTS, instances, size_of, with_cells
    from gatewright.model.circuit.gate_sets import listed_gates
    from gatewright.model.circuit.gates import LOGIC_OPS

    if metric == "lut3":
        circuit = with_cells(circuit, THREE_INPUTS)
    elif metric == "gates" and not gates:
        circuit = replace(circuit, cells={})
    wide = sum(cell.arity > 2 for cell, _ in instances(circuit).values())
    if gates is not None:
        allowed = listed_gates(gates)
        foreign = ["three-input"] if wide else sorted(circuit.op_counts.keys() & LOGIC_OPS - set(allowed))
        if foreign:
            return Finding(
                Verdict.REFUTED, f"it has {foreign[0]} gates, which are not among {', '.join(allowed)}"
            )
    finding = _compared("gate_count", size_of(circuit).gate_count, "max_gates", limit)
    return replace(finding, summary=f"{finding.summary} ({wide} with three inputs)") if wide else finding


def _compared(measure: str, actual: float, key: str, limit: float) -> Finding:
    counted = f"{measure.replace('_', ' ')} {actual:.12g}"
    if actual <= limit:
        return Finding(Verdict.PROVED, f"{counted} <= {limit}", {measure: actual})
    return Finding(Verdict.REFUTED, f"{counted} is above {key} = {limit}", {measure: actual})
