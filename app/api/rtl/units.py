"""Each unit of ``rtl``: its options, the modules that it needs, and the claims that go with it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from gatewright.api.linear import linear
from gatewright.api.synth.command import synth
from gatewright.generate.upwb.core import core
from gatewright.generate.upwb.inner_round import inner_round
from gatewright.generate.upwb.kdf import shake_128
from gatewright.generate.upwb.library import ModuleLibrary
from gatewright.generate.upwb.mixcolumns import single_mixcolumns, united_mixcolumns
from gatewright.generate.upwb.montgomery import matrix_vector, montgomery
from gatewright.model.algebra.field import Field, parse_field
from gatewright.model.algebra.matrix import Matrix
from gatewright.model.algebra.sbox import SBox
from gatewright.model.circuit.gates import Circuit
from gatewright.model.upwb.ciphers import CIPHERS, KEY_BYTES
from gatewright.model.upwb.commands import matrix_words
from gatewright.model.upwb.keccak import RATE_BYTES
from gatewright.model.upwb.lanes import Array
from gatewright.model.upwb.rounds import check_mix_mode
from gatewright.model.upwb.schedule import WIRED_THETAS
from gatewright.runtime.budget import Budget
from gatewright.runtime.errors import InputError, UndecidedError

# On the wired thetas, the local search would take most of the run for about 1% of the core's gates.
_LOCAL_SEARCH_INPUTS = 64
_SBOX_EFFORT = 0.1
# An S-box takes the first of these depths at which it stays small. At 14 it has over 500 gates.
_SBOX_DEPTHS, _MOST_SBOX_GATES = (15, 16, 18), 175


@dataclass(frozen=True)
class UnitPlan:
    """The claims and the files that are written beside the Verilog."""

    claims: Sequence[Mapping[str, Any]]
    #: What the claims leave out.
    unproved: str | None = None
    files: Mapping[str, str] = field(default_factory=dict)


def new_library(name: str, budget: Budget, share: float, effort: float) -> ModuleLibrary:
    """An empty library, each of whose searches may take this share of the time that is left.

    ``effort`` scales the work on linear layers.
    """

    def find_linear(matrix: Matrix, *, max_depth: int | None, arrivals: Sequence[int] | None) -> Circuit:
        if max_depth is None:
            max_depth = (max(1, *map(int.bit_count, matrix.rows)) - 1).bit_length()
        method = "auto" if matrix.inputs <= _LOCAL_SEARCH_INPUTS else "paar"
        search = partial(linear, matrix, method=method, effort=effort, budget=budget.portion(share))
        return search(max_depth=max_depth, arrivals=arrivals).circuit

    @cache
    def find_sbox(sbox: SBox) -> Circuit:
        search = partial(synth, sbox, metric="gates", effort=_SBOX_EFFORT)
        for depth in _SBOX_DEPTHS:
            with suppress(UndecidedError):
                circuit = search(max_depth=depth, budget=budget.portion(share)).circuit
                if len(circuit.gates) <= _MOST_SBOX_GATES:
                    return circuit
        return search(budget=budget.portion(share)).circuit

    return ModuleLibrary(name, find_linear, find_sbox)


def _cmm(
    library: ModuleLibrary,
    constant: int | str | None = None,
    poly: int | str | Field = 0x11B,
    max_depth: int | None = None,
) -> UnitPlan:
    if constant is None:
        raise InputError("cmm needs a constant, such as 0x68")
    matrix = linear(constant=constant, poly=poly, method="paar").matrix
    library.linear(None, matrix, max_depth)
    return UnitPlan([{"equals": f"gf:const:{matrix(1):#x}:{parse_field(poly).modulus:#x}"}])


def _mixcolumns(
    library: ModuleLibrary, width: int | None = None, inverse: bool = False, max_depth: int | None = None
) -> UnitPlan:
    check_mix_mode(width, inverse)
    if width is not None:
        single_mixcolumns(library, width, inverse, max_depth)
        return UnitPlan([{"unit": "mixcolumns", "width": width, "inverse": inverse}])
    if max_depth is not None:
        raise InputError("a maximum depth needs a width; the united network has a depth of its own")
    united_mixcolumns(library)
    return UnitPlan([{"unit": "mixcolumns"}])


def _array_claim(unit: str, array: Array) -> dict[str, Any]:
    shape = {"word_bits": array.word_bits, "rows": array.rows, "bits_per_clock": array.digit_bits}
    return {"unit": unit, **shape, "modes": [mode.name for mode in array.modes]}


def _montgomery(library: ModuleLibrary, **shape: Any) -> UnitPlan:
    montgomery(library, array := Array.of(**shape))
    return UnitPlan([_array_claim("montgomery", array)])


def _mvm(library: ModuleLibrary, **shape: Any) -> UnitPlan:
    matrix_vector(library, array := Array.of(**shape))
    return UnitPlan([_array_claim("mvm", array)])


def _part_claim(library: ModuleLibrary, unit: str, role: str | None = None) -> dict[str, Any]:
    return {"top": library.module_name(role or unit), "unit": unit}


def _kdf(library: ModuleLibrary, key_bytes: int = KEY_BYTES) -> UnitPlan:
    if not 1 <= key_bytes < RATE_BYTES:
        raise InputError(
            f"the key and its padding fill one block, so it has 1 to {RATE_BYTES - 1} bytes, not {key_bytes}"
        )
    shake_128(library, key_bytes)
    return UnitPlan([_part_claim(library, "keccak_round")], "the sponge around the Keccak round")


def _round(library: ModuleLibrary) -> UnitPlan:
    inner_round(library)
    return UnitPlan([{"unit": "round"}])


def _upwb(library: ModuleLibrary) -> UnitPlan:
    core(library)
    claims = [_part_claim(library, unit) for unit in ("round", "montgomery", "mvm", "keccak_round")]
    claims += [_part_claim(library, "theta", f"theta_{name}") | {"cipher": name} for name in WIRED_THETAS]
    files = {
        f"{library.name}_{cipher.name}_{direction}.hex": "".join(f"{word:016x}\n" for word in words)
        for cipher in CIPHERS.values()
        for direction in ("encrypt", "decrypt")
        if (words := matrix_words(cipher, direction == "decrypt"))
    }
    return UnitPlan(claims, "the core as a whole", files)


#: Each takes the options that `rtl.UNIT_OPTIONS` lists for it.
PLANNERS: Mapping[str, Callable[..., UnitPlan]] = {
    "cmm": _cmm,
    "mixcolumns": _mixcolumns,
    "montgomery": _montgomery,
    "mvm": _mvm,
    "kdf": _kdf,
    "round": _round,
    "upwb": _upwb,
}
