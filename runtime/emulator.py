"""Running ARM code under Unicorn, and counting its cycles. No other module drives the emulator."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gatewright.runtime.assembler import require_tools
from gatewright.runtime.errors import ToolError
from gatewright.runtime.image import Image

_PAGE = 0x1000
_STACK_BYTES = 1 << 22
_RETURN_ADDRESS = 0x8000
_MAX_INSTRUCTIONS = 1 << 31


class _Timing(NamedTuple):
    """Cycles with no wait states. A transfer of n registers takes n more than its figure."""

    load: int
    store: int
    load_many: int
    store_many: int
    #: Added when an instruction branches.
    refill: int
    #: Added on top of that for a call, and for a load of the program counter.
    link: int = 0


# From the Technical Reference Manuals: ARM DDI 0029, 0432C and 0439D. Of a range, this is the upper end.
_TIMINGS = {
    "arm7": _Timing(3, 2, 2, 1, 2),
    "cortex-m0": _Timing(2, 2, 1, 1, 2, link=1),
    "cortex-m4": _Timing(2, 2, 1, 1, 3),
}
#: MUL and MLA.
_MULTIPLY_CYCLES = {"arm7": (5, 6), "cortex-m0": (32,), "cortex-m4": (1, 1)}


class Run(NamedTuple):
    #: The content of each argument after the call.
    buffers: list[list[int]]
    cycles: int
    stack_bytes: int


def disassembler(thumb: bool) -> Any:
    import capstone

    mode = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS if thumb else capstone.CS_MODE_ARM
    decoder = capstone.Cs(capstone.CS_ARCH_ARM, mode)
    decoder.syntax = capstone.CS_OPT_SYNTAX_NOREGNAME
    return decoder


def call(
    image: Image,
    name: str,
    processor: str,
    buffers: Sequence[Sequence[int]],
    *,
    generator: tuple[int, Iterable[int]] | None = None,
    count_cycles: bool = True,
) -> Run:
    """Call a function whose arguments, at most four, point to arrays of words.

    Parameters
    ----------
    generator
        The address of a memory-mapped register, and the words that it yields.
    count_cycles
        Without this the run is much faster, and reports 0 cycles.
    """
    require_tools()
    import unicorn
    from unicorn import arm_const

    entry = image.entry(name)
    machine = _machine(image, processor)
    # The data must not lie where the generator does.
    data = 0x3000_0000 if generator and generator[0] >> 28 == 2 else 0x2000_0000
    machine.mem_map(data, _STACK_BYTES)
    machine.mem_write(data, b"\xa5" * _STACK_BYTES)
    top = address = data + _STACK_BYTES
    addresses = []
    for number, words in enumerate(buffers):
        addresses.append(address := address + _PAGE)
        machine.mem_map(address, size := (4 * len(words) // _PAGE + 1) * _PAGE)
        machine.mem_write(address, struct.pack(f"<{len(words)}I", *words))
        machine.reg_write(arm_const.UC_ARM_REG_R0 + number, address)
        address += size
    if generator is not None:
        stream = iter(generator[1])
        machine.mmio_map(generator[0] & -_PAGE, _PAGE, lambda *_: next(stream), None, None, None)
    machine.reg_write(arm_const.UC_ARM_REG_SP, top)
    machine.reg_write(arm_const.UC_ARM_REG_LR, _RETURN_ADDRESS | entry & 1)
    clock = _Clock(image, processor, bool(entry & 1))
    if count_cycles:
        machine.hook_add(unicorn.UC_HOOK_BLOCK, clock.enter_block)
    try:
        machine.emu_start(entry, _RETURN_ADDRESS, count=0 if count_cycles else _MAX_INSTRUCTIONS)
    except unicorn.UcError as error:
        place = machine.reg_read(arm_const.UC_ARM_REG_PC)
        raise ToolError(f"the emulator stopped near {place:#x}: {error}") from error
    clock.arrive(_RETURN_ADDRESS)
    results = [
        list(struct.unpack(f"<{len(words)}I", machine.mem_read(start, 4 * len(words))))
        for start, words in zip(addresses, buffers)
    ]
    used = len(bytes(machine.mem_read(data, _STACK_BYTES)).lstrip(b"\xa5"))
    return Run(results, clock.cycles, -(-used // 4) * 4)


def _machine(image: Image, processor: str) -> Any:
    import unicorn
    from unicorn import arm_const

    classic = processor == "arm7"
    mode = unicorn.UC_MODE_ARM if classic else unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS
    machine = unicorn.Uc(unicorn.UC_ARCH_ARM, mode)
    machine.ctl_set_cpu_model(arm_const.UC_CPU_ARM_TI925T if classic else arm_const.UC_CPU_ARM_CORTEX_M4)
    end = max(start + len(content) for start, content in image.sections.items())
    machine.mem_map(_RETURN_ADDRESS, (end // _PAGE + 1) * _PAGE - _RETURN_ADDRESS)
    for start, content in image.sections.items():
        machine.mem_write(start, content)
    return machine


class _Clock:
    """Adds up the cycles of basic blocks. A conditional instruction other than a branch counts in full."""

    def __init__(self, image: Image, processor: str, thumb: bool) -> None:
        self.cycles = 0
        self._image, self._processor = image, processor
        self._decoder = disassembler(thumb)
        self._blocks: dict[tuple[int, int], tuple[int, bool]] = {}
        #: Where the run goes on unless the last block's conditional branch is taken.
        self._fall_through: int | None = None

    def arrive(self, address: int) -> None:
        if self._fall_through not in (None, address):
            self.cycles += _TIMINGS[self._processor].refill

    def enter_block(self, _machine: Any, address: int, size: int, _data: Any) -> None:
        self.arrive(address)
        if (address, size) not in self._blocks:
            lines = list(self._decoder.disasm_lite(self._image.read(address, size), address))
            cycles = sum(self._cost(mnemonic, operands) for _, _, mnemonic, operands in lines)
            self._blocks[address, size] = cycles, _always_branches(*lines[-1][2:])
        cycles, branches = self._blocks[address, size]
        self.cycles += cycles
        self._fall_through = None if branches else address + size

    def _cost(self, mnemonic: str, operands: str) -> int:
        timing = _TIMINGS[self._processor]
        refill = timing.refill if _always_branches(mnemonic, operands) else 0
        if "{" in operands:
            count = operands.partition("{")[2].count(",") + 1
            if mnemonic.startswith(("stm", "push")):
                return timing.store_many + count
            return timing.load_many + count + (refill and refill + timing.link)
        if mnemonic.startswith(("ldr", "str")):
            return (timing.load if mnemonic[0] == "l" else timing.store) + (mnemonic[3:4] == "d") + refill
        if mnemonic.startswith(("mul", "mla")):
            return _MULTIPLY_CYCLES[self._processor][mnemonic.startswith("mla")]
        return 1 + refill + timing.link * (mnemonic == "bl") + self._shifts_by_register(mnemonic, operands)

    def _shifts_by_register(self, mnemonic: str, operands: str) -> bool:
        shifts = ("lsl", "lsr", "asr", "ror")
        return (
            self._processor == "arm7"
            and "#" not in operands
            and any(shift in mnemonic or shift in operands for shift in shifts)
        )


def _always_branches(mnemonic: str, operands: str) -> bool:
    mnemonic = mnemonic.removesuffix(".w")
    if mnemonic in ("pop", "ldm", "ldr", "mov", "add"):
        return operands.startswith(("pc", "r15")) or operands.endswith(("pc}", "r15}"))
    return mnemonic in ("b", "bl", "bx", "blx")
