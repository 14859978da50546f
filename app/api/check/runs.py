"""Checking a netlist through time."""

from dataclasses import replace
from functools import partial

from gatewright.api.check.netlists import NetlistCheck, plan_of
from gatewright.api.check.references import claimed_function, how_both_read, load_clocked_reference
from gatewright.api.check.request import CheckRequest
from gatewright.api.check.result import CheckResult, result_of
from gatewright.api.check.run_flags import RunFlags
from gatewright.model.masking.design import MaskedDesign
from gatewright.runtime.errors import InputError
from gatewright.runtime.files import write_atomically
from gatewright.verify.clocked.security import RunSecurity


def check_netlist(masked: MaskedDesign, timing: RunFlags, request: CheckRequest) -> CheckResult:
    run = NetlistCheck(masked, plan_of(masked, timing), request.statement, timing, request.budget)
    if (cycles := timing.get("reference_cycles")) is None:
        loaded = request.reference(run.interface)
    else:
        design = load_clocked_reference(request.computes, request.folder, request.reading)
        loaded = run.unrolled_reference(design, cycles)
    if loaded is None and (timing.get("secrets") or timing.get("results")):
        raise InputError("secrets and results have no effect unless a function is claimed")
    found, computation, function = request.decide(
        partial(run.security, request.method, bool(request.proof)),
        claimed_function(run.interface, loaded),
        run.computation,
        run.described_function,
    )
    found = found or RunSecurity(request.out_of_time())
    if request.dot:
        write_atomically(request.dot, run.drawing(found.attack))
    if request.vcd and found.attack:
        write_atomically(request.vcd, run.waveforms(found.attack))
    request.save_proof(found.security)
    return replace(
        result_of(
            request.statement,
            masked.shares,
            found.security,
            computation,
            function,
            "GF(2)",
            run.assumptions(),
        ),
        probes=run.probe_reports(found.attack) if found.attack else (),
        revealed=run.revealed(found.attack) if found.attack else (),
        read_as=how_both_read(run.interface, masked.design.read_as, loaded),
        run=run.conditions(found),
        cycles=run.stimulus.last_cycle,
    )
