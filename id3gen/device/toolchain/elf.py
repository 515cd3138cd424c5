"""What a linked program puts in flash and in RAM."""

import io
from dataclasses import dataclass
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from id3gen.device.boards import Board

AVR_RAM = 0x80_0000  # where the linker puts it, to tell it from flash


@dataclass(frozen=True)
class Footprint:
    flash: int  # code, constants and the initial values of variables
    ram: int  # static variables; the stack is not counted
    stack: int = 0  # the frames of the functions of --calls, which no run measures


@dataclass(frozen=True)
class Firmware:
    board: Board
    elf: bytes
    compiler: str
    flash: int
    ram: int
    is_sketch: bool = False

    def image(self) -> bytes:
        """The contents of flash, from its start."""
        elf = ELFFile(io.BytesIO(self.elf))
        image = bytearray()
        for segment in elf.iter_segments("PT_LOAD"):
            offset = segment["p_paddr"] - self.board.flash_start
            if segment["p_filesz"] and 0 <= offset < self.board.flash:
                image = image.ljust(offset, b"\xff")
                image[offset : offset + segment["p_filesz"]] = segment.data()
        return bytes(image)


def footprint_of(elf: bytes) -> Footprint:
    flash = ram = 0
    for section in ELFFile(io.BytesIO(elf)).iter_sections():
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC:
            flash += section["sh_size"] * (section["sh_type"] != "SHT_NOBITS")
            ram += section["sh_size"] * (section.name in (".data", ".bss", ".noinit"))
    return Footprint(flash, ram)


def copied_to_ram(elf: bytes) -> int:
    """The bytes that start-up copies from flash. On AVR they include every plain constant."""
    section = ELFFile(io.BytesIO(elf)).get_section_by_name(".data")
    return section["sh_size"] if section else 0


class Program:
    """The code and constants of a linked program, and where its symbols are."""

    def __init__(self, elf: bytes) -> None:
        file = ELFFile(io.BytesIO(elf))
        fixed = [
            section
            for section in file.iter_sections("SHT_PROGBITS")
            if section["sh_flags"] & (SH_FLAGS.SHF_ALLOC | SH_FLAGS.SHF_WRITE) == SH_FLAGS.SHF_ALLOC
        ]
        self._start, self._flash = min(section["sh_addr"] for section in fixed), b""
        for section in sorted(fixed, key=lambda section: section["sh_addr"]):
            self._flash = (
                self._flash.ljust(section["sh_addr"] - self._start, b"\0") + section.data()
            )
        self._is_thumb, is_avr = (file["e_machine"] == name for name in ("EM_ARM", "EM_AVR"))
        self.functions: dict[str, int] = {}
        self.variables: dict[str, int] = {}
        symbols: Any = file.get_section_by_name(".symtab")
        for symbol in symbols.iter_symbols():
            if symbol["st_info"]["type"] == "STT_FUNC":
                self.functions[symbol.name] = symbol["st_value"] & ~1  # Thumb sets the low bit.
            elif symbol["st_info"]["type"] == "STT_OBJECT":
                self.variables[symbol.name] = symbol["st_value"] - AVR_RAM * is_avr

    def read(self, address: int, size: int) -> bytes:
        """The bytes of this range that lie in flash."""
        offset = address - self._start
        return self._flash[offset : offset + size] if offset >= 0 else b""

    def is_call(self, target: int) -> bool:
        """Thumb code also uses its call instruction for a long jump within a function."""
        return not self._is_thumb or target in self.functions.values()

    def is_switch(self, target: int) -> bool:
        """Whether it is a gcc switch helper, which jumps by a table that follows the call."""
        return any(at == target and "thumb1_case" in name for name, at in self.functions.items())
