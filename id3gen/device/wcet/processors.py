"""Calling conventions and instruction timings, which p-code does not describe."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from id3gen.device.boards import Board


class Unprovable(Exception):
    """The code does something that the analysis cannot follow. The text says what."""


@dataclass(frozen=True)
class Processor:
    language: str  # in Ghidra
    frame: str  # the register that addresses stack variables
    # Known on entry: the stack pointer and two pointer arguments. No address affects the time.
    registers: Mapping[str, int]
    stack: Mapping[int, int] = field(default_factory=dict)  # bytes; the return address is 0
    maps_flash: bool = True  # into the address space of RAM
    code_unit: int = 1  # bytes per unit of a return address
    cycles: Mapping[str, int] | None = None  # by mnemonic, or None where instructions are counted

    @property
    def unit(self) -> str:
        return "cycles" if self.cycles else "instructions"


def _each(cycles: int, mnemonics: str) -> dict[str, int]:
    return dict.fromkeys(mnemonics.split(), cycles)


# From the AVR instruction set manual, for the AVRe cores and internal RAM. A branch that is taken
# adds a cycle, and a skip adds one for each word that it skips.
AVR_SKIPS = ("cpse", "sbrc", "sbrs")
_AVR_CYCLES = {
    **_each(1, "add adc sub subi sbc sbci and andi or ori eor com neg inc dec ser cp cpc cpi"),
    **_each(1, "mov movw ldi in out lsr ror asr swap bst bld bset clc clt cli nop brbs brbc"),
    **dict.fromkeys(AVR_SKIPS, 1),
    **_each(2, "adiw sbiw mul muls mulsu ld ldd lds st std sts push pop rjmp ijmp"),
    **_each(3, "lpm elpm jmp rcall"),
    **_each(4, "call ret"),
}
_AVR = Processor(
    "avr8:LE:16:default",
    frame="Y",
    registers={"R1": 0, "SP": 0xFF00, "R25R24": 0x8000, "R23R22": 0xC000},
    stack={0xFF01: 0, 0xFF02: 0, 0xFF03: 0},
    maps_flash=False,
    code_unit=2,
    cycles=_AVR_CYCLES,
)
# Past 128 KB a return address has a third byte to push and to pop.
_LARGE_AVR = replace(
    _AVR, language="avr8:LE:16:atmega256", cycles=_AVR_CYCLES | {"rcall": 4, "call": 5, "ret": 5}
)
_STACK, _FIRST, _SECOND = 0xF000_0000, 0xC000_0000, 0xD000_0000
_PROCESSORS = {
    "avr": _AVR,
    "arm": Processor(
        "ARM:LE:32:Cortex", "sp", {"sp": _STACK, "r0": _FIRST, "r1": _SECOND, "lr": 0}
    ),
    "riscv": Processor(
        "RISCV:LE:32:default", "sp", {"sp": _STACK, "a0": _FIRST, "a1": _SECOND, "ra": 0}
    ),
}


def processor_of(board: Board) -> Processor:
    return _LARGE_AVR if board.core == "avr6" else _PROCESSORS[board.family]
