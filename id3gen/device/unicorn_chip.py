"""A Cortex-M board in Unicorn: the core, with as much of the UART and timer as its port uses."""

import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import unicorn
from unicorn import arm_const

from id3gen.device import unicorn_hooks as hooks
from id3gen.device.elf import Firmware
from id3gen.device.emulation import Emulation, serving
from id3gen.device.unicorn_hooks import PAGE

CORE_REGISTERS = 0xE000_E000
THUMB = 1  # the lowest bit of a code address
WFI = b"\x30\xbf"
CODE = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
DATA = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE


@contextmanager
def start(firmware: Firmware) -> Iterator[Emulation]:
    chip = _Chip(firmware)
    with serving(chip.run, chip.cpu.emu_stop) as url:
        yield Emulation(url, "Unicorn", "instructions", lambda: chip.crash)


class _Chip:
    def __init__(self, firmware: Firmware) -> None:
        board, image = firmware.board, firmware.image()
        assert board.unicorn is not None
        self._parts = parts = board.unicorn
        self._image = image
        self.crash: str | None = None
        self._unsent = bytearray()
        self._state = hooks.State(
            status=parts.status,
            rx=parts.rx,
            tx=parts.tx,
            ready=parts.ready,
            write=hooks.Write(self._write_byte),
            flash=image.ljust(board.flash),
        )
        # With UC_MODE_MCLASS the model is ignored, and code that faults on an M0 would pass.
        cpu: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.cpu = cpu
        cpu.ctl_set_cpu_model(getattr(arm_const, f"UC_CPU_ARM_{parts.core}"))
        cpu.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        cpu.hook_add(unicorn.UC_HOOK_TLB_FILL, _describe_page, board.ram_start)
        cpu.mem_map(board.flash_start, board.flash, CODE)
        cpu.mem_write(board.flash_start, image)
        cpu.mem_map(board.ram_start, board.ram, DATA)
        for page in (CORE_REGISTERS, *parts.ignored_pages):
            cpu.mem_map(page, PAGE, DATA)
        cpu.mmio_map(parts.timer, PAGE, self._read_timer, None, self._write_timer, None)
        hooks.install(cpu, self._state, board.flash, parts.uart)
        stack_top, reset = struct.unpack_from("<II", image)
        cpu.reg_write(arm_const.UC_ARM_REG_SP, stack_top)
        cpu.reg_write(arm_const.UC_ARM_REG_PC, reset)

    def run(self, host: socket.socket) -> None:
        self._host, state = host, self._state
        while True:
            self._run_until_asleep()
            self._send()
            if self.crash:
                return
            state.next, state.end = 0, host.recv_into(state.received)
            if not state.end:
                return

    def _run_until_asleep(self) -> None:
        try:
            self.cpu.emu_start(self._address() | THUMB, until=0xFFFF_FFFF)
        except unicorn.UcError as error:  # It reports a `wfi` as it does a fault.
            address = self._address()
            if self._image[address - len(WFI) : address] != WFI:
                self.crash = f"the firmware crashed at {address:#x}: {error}"

    def _address(self) -> int:
        return self.cpu.reg_read(arm_const.UC_ARM_REG_PC)

    def _write_byte(self, byte: int) -> None:
        self._unsent.append(byte & 0xFF)
        if len(self._unsent) >= hooks.BUFFER_BYTES:
            self._send()

    def _read_timer(self, *_: Any) -> int:
        count = self._state.instructions
        return 0xFFFF_FFFF - count if self._parts.counts_down else count

    def _write_timer(self, cpu: Any, offset: int, *_: Any) -> None:
        if offset == self._parts.restart:
            self._state.instructions = 0

    def _send(self) -> None:
        with suppress(OSError):  # The host has gone, and is about to stop us.
            self._host.sendall(self._unsent)
        self._unsent.clear()


def _describe_page(cpu: Any, address: int, access: int, page: Any, ram_start: int) -> bool:
    """Tell Unicorn that RAM holds no code, or it looks for some at every store."""
    page.paddr, page.perms = address, CODE if address < ram_start else DATA
    return True
