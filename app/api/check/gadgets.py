"""Checking one execution of a gadget."""

from dataclasses import replace
from functools import partial

from gatewright.api.check.random_probing import LEAKAGE, Failures, count_failures
from gatewright.api.check.references import claimed_function, how_both_read
from gatewright.api.check.request import CheckRequest
from gatewright.api.check.result import CheckResult, result_of
from gatewright.model.masking.gadget import Gadget, Property
from gatewright.runtime.files import write_atomically
from gatewright.verify.masked_function.bits import check_function, describe_function
from gatewright.verify.probing.explain import describe_probes, draw
from gatewright.verify.probing.probes import is_pipeline
from gatewright.verify.probing.results import Security
from gatewright.verify.probing.security import check_security


def check_gadget(gadget: Gadget, request: CheckRequest) -> CheckResult:
    statement, budget = request.statement, request.budget
    reference = request.reference(gadget)

    def secure() -> tuple[Security, Failures | None]:
        if statement.goal.is_random_probing:
            return count_failures(gadget, statement, request.counting, budget)
        return check_security(
            gadget, statement, budget, method=request.method, certify=bool(request.proof)
        ), None

    found, computation, function = request.decide(
        secure,
        claimed_function(gadget, reference),
        partial(check_function, gadget),
        partial(describe_function, gadget, budget),
    )
    security, failures = found or (request.out_of_time(), None)
    if failures and (plot := request.counting.get("plot")):
        failures.draw(f"{gadget.name}: {statement}", plot)
    if request.dot:
        write_atomically(request.dot, draw(gadget, security.probes, security.revealed))
    request.save_proof(security)
    secrets = {wires[0]: name for name, wires in gadget.inputs if statement.goal is Property.PROBING}
    return replace(
        result_of(
            statement,
            gadget.shares,
            security,
            computation,
            function,
            gadget.field_name,
            _assumptions(gadget, statement.goal),
        ),
        failures=failures,
        probes=describe_probes(gadget, security.probes),
        revealed=tuple(secrets.get(wire) or gadget.circuit.wire_name(wire) for wire in security.revealed),
        read_as=how_both_read(gadget, gadget.read_as, reference),
    )


def _assumptions(gadget: Gadget, goal: Property) -> tuple[str, ...]:
    is_unbalanced = gadget.clocked and not goal.bounds_probes and not is_pipeline(gadget)
    held = "inputs and random bits that are held until the outputs are ready"
    assumed = [LEAKAGE] * goal.is_random_probing + [held] * is_unbalanced
    if goal is Property.UNIFORM and any(len(sharing.wires) == 1 for sharing in gadget.outputs):
        assumed.append("unshared outputs that are no part of the sharing")
    return tuple(assumed)
