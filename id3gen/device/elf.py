"""What a linked program puts in flash and in RAM."""

import io
from dataclasses import dataclass

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from id3gen.device.boards import Board


@dataclass(frozen=True)
class Footprint:
    flash: int  # code, constants and the first values of variables
    ram: int  # static variables; the stack is not counted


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
