"""Claims on the machine code of a routine: on whole words, or compiled from a gadget file."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, cast

from gatewright.api.certify.claims import SOURCE_KEYS, Claim, Finding, Obligation, with_readings
from gatewright.api.certify.convention import CONVENTION_KEYS, read_convention
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, one_of
from gatewright.runtime.files import located
from gatewright.runtime.random_register import random_register
from gatewright.verify.verdict import Verdict

if TYPE_CHECKING:
    from gatewright.formats.options import ReadOptions
    from gatewright.model.algebra.sbox import SBox
    from gatewright.model.circuit.gates import Circuit
    from gatewright.model.masking.gadget import Gadget
    from gatewright.runtime.image import Image
    from gatewright.verify.machine.function import Reference
    from gatewright.verify.machine.interface import Interface
    from gatewright.verify.machine.routine import AspectResult, Specification

KEYS = {
    "routine": str,
    "file": str,
    "link": (str, list),
    "target": str,
    "computes": str,
    "shares": int,
    "lanes": int,
    "random_words": int,
    "random_address": (int, str),
    "random_ready": str,
    "random_blocking": bool,
    "masking": str,
    "order": int,
    "model": str,
    "wipes": bool,
    "program": str,
    "arguments": list,
    **dict.fromkeys(("input_shares", "output_shares"), list),
    "random_places": str,
    "rotations": list,
    "table_circuits": list,
    **{key: SOURCE_KEYS[key] for key in ("format", "function", "define", "include", "sources", "param")},
}

# With no function and no convention, the arrays are as long as the routine takes them to be, up to this.
_MASKINGS = ("pini", "ni", "sni", "probing", "none")
_MOST_WORDS = 1024
_BUILT = "the code that clang builds from the source"
_NO_READINESS = (
    "nothing shows that the generator is ready when it is read, so the masks may be zero; run mask again "
    "with --random-ready, or add random_blocking = true if a load waits for a fresh word"
)


def read(claim: Claim, budget: Budget) -> Obligation:
    from gatewright.runtime.assembler import is_source

    image, claimed = _read_routine(claim, budget)
    if "program" in claim.values:
        obligation = _read_program(claim, image, claimed)
    else:
        obligation = partial(_prove_words, claim, image, claimed)
    is_built = any(map(is_source, [claim.path("file"), *claim.paths("link")]))
    return partial(_as_built_by_clang, obligation) if is_built else obligation


def _as_built_by_clang(obligation: Obligation, budget: Budget) -> list[Finding]:
    *findings, last = obligation(budget)
    return [
        *findings,
        replace(last, assumptions=(*last.assumptions, _BUILT) if last.verdict else last.assumptions),
    ]


def interface_of(claim: Claim, budget: Budget) -> "Interface":
    """How the claim says that its routine is called. An array of a polynomial scheme is given ample room."""
    claimed = _specification(claim, budget).interface
    return claimed._replace(inputs=_MOST_WORDS, outputs=_MOST_WORDS) if "program" in claim.values else claimed


def _read_routine(claim: Claim, budget: Budget) -> "tuple[Image, Specification]":
    from gatewright.runtime.assembler import require_tools

    require_tools()
    claimed, image = _specification(claim, budget), image_of(claim, budget)
    generator = claimed.interface.generator
    if generator and any(address and image.read(address, 4) for address in generator[:2]):
        raise InputError("the generator's address lies inside the code")
    with located(claim.path("file")):
        image.entry(name := claim.require("routine"))
    if claimed.reference is None and claimed.interface.own_layout is None:
        from gatewright.verify.machine.routine import words_used

        inputs, outputs = words_used(image, name, claimed.interface, budget)
        claimed = claimed._replace(interface=claimed.interface._replace(inputs=inputs, outputs=outputs))
    return image, claimed


def image_of(claim: Claim, budget: Budget, movable: bool = True) -> "Image":
    from gatewright.formats.options import setting_table
    from gatewright.runtime.assembler import build

    return build(
        [claim.path("file"), *claim.paths("link")],
        claim.require("target"),
        budget,
        movable=movable,
        include=claim.paths("include"),
        define=setting_table(claim.values.get("define"), "define"),
        only=None if movable else claim.require("routine"),
    )


def _prove_words(claim: Claim, image: "Image", claimed: "Specification", budget: Budget) -> list[Finding]:
    from gatewright.verify.machine.routine import check_routine

    findings = _findings(claim, claimed, check_routine(image, claim.require("routine"), claimed, budget))
    reference = claimed.reference
    return with_readings(findings, {reference.name: reference.read_as} if reference else {})


def _findings(claim: Claim, claimed: "Specification", results: "Iterable[AspectResult]") -> list[Finding]:
    generator = claimed.interface.generator
    halves = ("the high half of each word of in is zero",) * (claimed.interface.lanes == 16)
    assumed = {
        "security": ((generator.assumption,) if generator else ()) + halves * (claimed.reference is None),
        "function": halves,
    }
    findings = [
        Finding(verdict, summary, {"aspect": aspect, **details}, assumed.get(aspect, ()) if verdict else ())
        for aspect, verdict, summary, details in results
    ]
    if _lacks_readiness(claim):
        findings.append(Finding(Verdict.UNKNOWN, _NO_READINESS))
    return findings


def _lacks_readiness(claim: Claim) -> bool:
    """Tell whether the claim names a random generator but, as in 0.2.0, not how the code waits for it."""
    values = claim.values
    return "random_address" in values and "random_ready" not in values and not values.get("random_blocking")


def _read_program(claim: Claim, image: "Image", claimed: "Specification") -> Obligation:
    from gatewright.api.check.references import load_reference
    from gatewright.formats.gadgets.files import read_gadget

    if idle := sorted(claim.values.keys() & {"lanes", "masking", "wipes", *CONVENTION_KEYS}):
        raise InputError(f"the key '{idle[0]}' has no effect with program")
    gadget = read_gadget(claim.path("program"))
    if gadget.shares != claimed.interface.shares or gadget.publics or not 2 <= gadget.field.degree <= 8:
        raise InputError("'program' must have as many shares, a field of 2 to 8 bits, and no public input")
    computes = load_reference(gadget.argument_names, claim.require("computes"), claim.folder)
    return partial(_prove_compiled, claim, image, claimed, gadget, computes)


def _prove_compiled(
    claim: Claim,
    image: "Image",
    claimed: "Specification",
    gadget: "Gadget",
    computes: "str | Circuit | SBox | None",
    budget: Budget,
) -> list[Finding]:
    """Prove the program as a gadget, and prove that the machine code follows it."""
    from gatewright.api.check.command import check
    from gatewright.verify.machine.compiled import check_compiled

    assert claimed.statement is not None
    order = claimed.statement.order
    findings = _findings(
        claim, claimed, check_compiled(image, claim.require("routine"), gadget, claimed, budget)
    )
    if any(finding.verdict is Verdict.REFUTED for finding in findings):
        return findings
    proof = check(gadget, "pini", order=order, computes=computes, folder=claim.folder, budget=budget)
    return [Finding(proof.verdict, f"its program is {proof.summary}", proof.report()), *findings]


def _specification(claim: Claim, budget: Budget) -> "Specification":
    from gatewright.formats.circuits.files import read_circuit
    from gatewright.model.circuit.words import WordProgram
    from gatewright.model.masking.gadget import MAX_SHARES, Model, Property
    from gatewright.verify.machine.interface import Interface
    from gatewright.verify.machine.routine import Specification
    from gatewright.verify.probing.results import Statement

    values, shares = claim.values, claim.require("shares")
    model, order = Model(values.get("model", "distance")), values.get("order", shares - 1)
    lanes, random_words = values.get("lanes", 32), values.get("random_words")
    masking = one_of("'masking'", values.get("masking", "none" if shares == 1 else "pini"), _MASKINGS)
    is_masked = masking != "none"
    for holds, rule in (
        (1 + is_masked <= shares <= MAX_SHARES, f"'shares' must be from {1 + is_masked} to {MAX_SHARES}"),
        (not is_masked or 1 <= order < shares, "'order' must be from 1 to shares - 1"),
        (
            is_masked or not claim.given("order", "model"),
            "'order' and 'model' have no effect with no masking",
        ),
        (is_masked or "computes" in values, "with no masking, the key 'computes' is needed"),
        (lanes in (16, 32), "'lanes' must be 16 or 32"),
        ((random_words or 0) >= 0, "'random_words' cannot be negative"),
        (
            model in (Model.STANDARD, Model.DISTANCE, Model.PIPELINE),
            "the model for machine code is pipeline, distance or standard",
        ),
    ):
        if not holds:
            raise InputError(rule)
    reference, ports = _reference(claim, budget), None
    if isinstance(reference, WordProgram):
        ports = reference.word_counts
    elif reference and not all(ports := (reference.input_count, len(reference.outputs))):
        raise InputError("'computes' must have an input and an output")
    blocking = values.get("random_blocking", False) or _lacks_readiness(claim)
    generator = random_register(values.get("random_address"), values.get("random_ready"), blocking)
    interface = Interface(*ports or (_MOST_WORDS, _MOST_WORDS), shares, lanes, random_words, generator)
    statement = Statement(Property(masking), order, model) if is_masked else None
    interface = read_convention(claim, interface, is_sized=ports is not None)
    if "table_circuits" in values and not isinstance(reference, WordProgram):
        raise InputError("the key 'table_circuits' has no effect unless 'computes' is a C function")
    circuits = [read_circuit(path) for path in claim.paths("table_circuits")]
    return Specification(interface, statement, reference, values.get("wipes", is_masked), circuits)


def _reference(claim: Claim, budget: Budget) -> "Reference | None":
    """A C function is about whole words, unless the claim has ``lanes``."""
    from gatewright.api.operands import as_function, load_design, load_program, read_whole
    from gatewright.formats.options import file_options, require_parameters_used

    if "computes" not in claim.values:
        if idle := sorted(claim.given("function", "sources", "param")):
            raise InputError(f"the key '{idle[0]}' has no effect without computes")
        return None
    computes, reading = claim.values["computes"], claim.reading()
    reading["budget"] = budget
    if "lanes" not in claim.values and (
        program := load_program(computes, file_options(cast("ReadOptions", reading)), claim.folder)
    ):
        return replace(program, read_as=read_whole(program))
    design = load_design(computes, folder=claim.folder, **reading)
    require_parameters_used(reading.get("param"), [design])
    return replace(as_function(design.circuit()), name=computes if len(computes) <= 60 else "its table")
