"""Code that draws its masks from a memory-mapped generator, against a mock and under the proof."""

import random
import re
import tomllib
from functools import cache

import pytest
from masked_code import TARGETS, lane_values, shared_words

from gatewright.api.certify.command import certify
from gatewright.api.manifest_writer import manifest_text
from gatewright.api.mask.command import mask
from gatewright.api.synth.command import synth
from gatewright.runtime.assembler import build
from gatewright.runtime.emulator import call
from gatewright.runtime.errors import InputError

STATUS, DATA = 0x5006_0804, 0x5006_0808
POLLED = {"random_address": DATA, "random_ready": f"{STATUS:#x}:0x1"}
SCHEMES = {"bitsliced": {}, "isw": {"gadget": "isw"}, "polynomial": {"scheme": "crv"}}


class Stm32Generator:
    """A word takes up to 140 cycles. Until then the flag is clear, and the data register reads as 0."""

    def __init__(self, status=STATUS, bits=1):
        self.words, self.devices = [], {status: self.status, DATA: self.data}
        self._rng, self._ready_at, self._bits = random.Random(0), 140, bits

    def status(self, cycle):
        noise = self._rng.getrandbits(32)
        return noise | self._bits if cycle >= self._ready_at else noise & ~(self._bits & -self._bits)

    def data(self, cycle):
        self.words.append(self._rng.randrange(1, 1 << 32) if cycle >= self._ready_at else 0)
        if self.words[-1]:
            self._ready_at = cycle + self._rng.choice([40, 140])
        return self.words[-1]


@cache
def present():
    return synth("present").circuit


def words_drawn(path, target, generator, bitsliced=True):
    inputs = shared_words(range(16), 4, 3, 32, random.Random(1))
    run = call(build([path], target), "f", [[0] * 12, inputs, []], devices=generator.devices)
    assert not bitsliced or lane_values(run.buffers[0], 3, 16) == [present()(x) for x in range(16)]
    return generator.words


def only_claim(folder):
    (claim,) = certify(folder).claims
    return claim


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("scheme", SCHEMES)
def test_polling_code_gets_every_word_and_is_proved(tmp_path, target, scheme):
    source = "present" if scheme == "polynomial" else present()
    masked = mask(source, tmp_path, shares=3, target=target, name="f", **POLLED, **SCHEMES[scheme])
    words = words_drawn(tmp_path / "f.S", target, Stm32Generator(), scheme != "polynomial")
    assert (len(words), words.count(0)) == (masked.random_words, 0)
    claim = only_claim(tmp_path)
    assert claim.verdict, claim.summary
    assumed = [text for finding in claim.findings for text in finding.assumptions]
    assert assumed == [
        "0x50060808 gives a fresh word once 0x50060804 shows the bits 0x1",
        "the code that clang builds from the source",
    ]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("status", "bits"), [(DATA + 8, 0x8000_0041), (0x4000_1000, 1 << 9)])
def test_any_status_register_and_mask(tmp_path, target, status, bits):
    mask(
        present(),
        tmp_path,
        shares=3,
        target=target,
        name="f",
        random_address=DATA,
        random_ready=(status, bits),
    )
    assert all(words_drawn(tmp_path / "f.S", target, Stm32Generator(status, bits)))
    assert only_claim(tmp_path).verdict


@pytest.mark.parametrize(("target", "bits"), [("cortex-m4", 1), ("cortex-m0", 6), ("arm7", 6)])
def test_compiled_c_polls_and_is_proved(tmp_path, target, bits):
    keys = {"random_address": DATA, "random_ready": f"{STATUS:#x}:{bits}"}
    mask(present(), tmp_path, shares=3, target="c", name="f", **keys)
    assert all(words_drawn(tmp_path / "f.c", target, Stm32Generator(bits=bits)))
    keys |= {"routine": "f", "file": "f.c", "target": target, "shares": 3, "computes": "present"}
    (tmp_path / "f.toml").write_text(manifest_text([keys | {"model": "standard", "wipes": False}]))
    claim = only_claim(tmp_path / "f.toml")
    assert claim.verdict, claim.summary


def test_code_that_does_not_poll_loses_masks_and_is_not_proved_silently(tmp_path):
    mask(present(), tmp_path, shares=3, name="f", random_address=DATA, random_blocking=True)
    assert words_drawn(tmp_path / "f.S", "cortex-m4", Stm32Generator()).count(0) > 4
    manifest = tmp_path / "gatewright.toml"
    assert only_claim(manifest).verdict
    (claim,) = tomllib.loads(manifest.read_text())["claim"]
    del claim["random_blocking"]
    manifest.write_text(manifest_text([claim]))
    as_released = only_claim(manifest)
    assert (as_released.verdict, "--random-ready" in as_released.summary) == ("unknown", True)
    manifest.write_text(manifest_text([claim | POLLED]))
    assert only_claim(manifest).verdict == "refuted"


WAIT = "1: ldr r3, [r2, #-4]; lsls r3, #31; bpl 1b"
LOOPS = {
    WAIT: "proved",
    "1: ldr r3, [r2, #-4]; tst r3, #1; beq 1b": "proved",
    "1: ldr r3, [r2, #-4]; and r12, r3, #7; cmp r12, #1; bne 1b": "proved",
    "1: ldr r3, [r2, #-4]; tst r3, #4; bne 1b; tst r3, #1; beq 1b": "proved",
    "": "refuted",
    "ldr r3, [r2, #-4]": "refuted",
    "1: ldr r3, [r2, #-4]; lsls r3, #31; bmi 1b": "refuted",
    "1: ldr r3, [r2, #-4]; lsls r3, #30; bmi 1b": "refuted",
    "1: ldr r3, [r2, #-4]; tst r3, #3; beq 1b": "refuted",
    "1: ldr r3, [r2, #-4]; cmp r3, #0; beq 1b": "refuted",
    f"{WAIT}; ldr r3, [r2]": "refuted",
    # A single retry, a time-out, and a stale status.
    "ldr r3, [r2, #-4]; lsls r3, #31; bmi 2f; ldr r3, [r2, #-4]; 2:": "unknown",
    "mov r12, #9; 1: subs r12, #1; beq 2f; ldr r3, [r2, #-4]; lsls r3, #31; bpl 1b; 2:": "unknown",
    "ldr r3, [r2, #-4]; 1: tst r3, #1; beq 1b": "unknown",
    # A retry that moves a pointer, changes a saved register, writes, handles a share or returns.
    "b 2f; 1: add r1, #4; 2: ldr r3, [r2, #-4]; lsls r3, #31; bpl 1b": "unknown",
    "b 2f; 1: movs r4, #0; 2: ldr r3, [r2, #-4]; lsls r3, #31; bpl 1b": "unknown",
    "1: str r2, [r0]; ldr r3, [r2, #-4]; lsls r3, #31; bpl 1b": "unknown",
    "b 2f; 1: ldr r12, [r1, #4]; 2: ldr r3, [r2, #-4]; lsls r3, #31; bpl 1b": "unknown",
    "ldr r3, [r2, #-4]; lsls r3, #31; bmi 2f; bx lr; 2:": "unknown",
}


def test_a_draw_needs_a_loop_that_has_seen_the_flag(tmp_path):
    refresh = "ldr r2, [r2]; " + "; ".join(
        f"ldr r3, [r1, #{at}]; eors r3, r2; str r3, [r0, #{at}]" for at in (0, 4)
    )
    lines = [".syntax unified; .thumb"]
    for number, loop in enumerate(LOOPS):
        lines += [
            f".global f{number}; .thumb_func; f{number}: movw r2, #0x808; movt r2, #0x5006",
            loop,
            refresh,
            "bx lr",
        ]
    (tmp_path / "f.S").write_text("\n".join([*lines, ""]))
    claim = {"file": "f.S", "target": "cortex-m4", "shares": 2, "computes": "0 1", "masking": "ni"}
    claim |= {"model": "standard", "wipes": False, **POLLED}
    (tmp_path / "f.toml").write_text(manifest_text(claim | {"routine": f"f{n}"} for n in range(len(LOOPS))))
    assert dict(zip(LOOPS, (each.verdict for each in certify(tmp_path / "f.toml", jobs=1).claims))) == LOOPS


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"random_address": DATA}, "exactly one of"),
        ({"random_address": DATA, "compare": True}, "exactly one of"),
        ({**POLLED, "random_blocking": True}, "exactly one of"),
        ({"random_blocking": True}, "no effect without"),
        ({**POLLED, "random_ready": "0x50060804"}, "ADDRESS:MASK"),
        ({**POLLED, "random_ready": "0x50060804:0"}, "from 0x1"),
        ({**POLLED, "random_ready": "0x50060805:1"}, "multiple of 4"),
        ({**POLLED, "random_ready": "0x50060808:1"}, "another register"),
        ({**POLLED, "target": "verilog"}, "does not apply"),
        ({**POLLED, "target": "avr"}, "GATEWRIGHT_RANDOM()"),
    ],
)
def test_a_generator_is_described_in_full(settings, message):
    with pytest.raises(InputError, match=re.escape(message)):
        mask("present", shares=2, **settings)
