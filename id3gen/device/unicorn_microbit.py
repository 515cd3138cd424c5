"""A micro:bit in Unicorn: the Cortex-M0, with as much of the UART and timer as the port uses."""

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

UART, TIMER = 0x4000_2000, 0x4000_8000
IGNORED_PAGES = (0x4000_0000, 0x5000_0000, 0xE000_E000)  # clock, pins, interrupt controller
RXDRDY = 0x108
TIMER_CLEAR, TIMER_CAPTURE = 0x00C, 0x040
CODE = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
DATA = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE


@contextmanager
def start(firmware: Firmware) -> Iterator[Emulation]:
    chip = _Microbit(firmware)
    with serving(chip.run, chip.cpu.emu_stop) as url:
        yield Emulation(url, "Unicorn", "instructions", lambda: chip.crash)


class _Microbit:
    def __init__(self, firmware: Firmware) -> None:
        board, image = firmware.board, firmware.image()
        self.crash: str | None = None
        self._unsent = bytearray()
        self._captured = 0
        self._state = hooks.State(
            read=hooks.Read(self._read_register),
            write=hooks.Write(self._write_byte),
            flash=image.ljust(board.flash),
        )
        # With UC_MODE_MCLASS the model is ignored, and code that faults on an M0 would pass.
        cpu: Any = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.cpu = cpu
        cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
        cpu.ctl_set_tlb_mode(unicorn.UC_TLB_VIRTUAL)
        cpu.hook_add(unicorn.UC_HOOK_TLB_FILL, _describe_page, board.ram_start)
        cpu.mem_map(board.flash_start, board.flash, CODE)
        cpu.mem_write(board.flash_start, image)
        cpu.mem_map(board.ram_start, board.ram, DATA)
        for page in IGNORED_PAGES:
            cpu.mem_map(page, PAGE, DATA)
        cpu.mmio_map(TIMER, PAGE, lambda *_: self._captured, None, self._write_timer, None)
        hooks.install(cpu, self._state, board.flash, UART)
        stack_top, self._reset = struct.unpack_from("<II", image)
        cpu.reg_write(arm_const.UC_ARM_REG_SP, stack_top)

    def run(self, host: socket.socket) -> None:
        self._host = host
        try:
            self.cpu.emu_start(self._reset, until=0xFFFF_FFFF)
        except unicorn.UcError as error:
            address = self.cpu.reg_read(arm_const.UC_ARM_REG_PC)
            self.crash = f"the firmware crashed at {address:#x}: {error}"
        self._send()
        while not self.crash and host.recv(PAGE):  # The program has ended; the port idles.
            pass

    def _read_register(self, offset: int) -> int:
        return self._wait_for_host() if offset == RXDRDY else 1  # TXDRDY: sending takes no time

    def _wait_for_host(self) -> bool:
        """The firmware asks for a byte only when it has nothing else to do, so this may block."""
        state = self._state
        state.next = state.end = 0
        self._send()
        with suppress(OSError):
            state.end = self._host.recv_into(state.received)
        if not state.end:
            self.cpu.emu_stop()
        return bool(state.end)

    def _write_byte(self, byte: int) -> None:
        self._unsent.append(byte & 0xFF)
        if len(self._unsent) >= hooks.BUFFER_BYTES:
            self._send()

    def _write_timer(self, cpu: Any, offset: int, size: int, value: int, _: None) -> None:
        if offset == TIMER_CLEAR:
            self._state.instructions = 0
        elif offset == TIMER_CAPTURE:
            self._captured = self._state.instructions

    def _send(self) -> None:
        with suppress(OSError):  # The host has gone, and is about to stop us.
            self._host.sendall(self._unsent)
        self._unsent.clear()


def _describe_page(cpu: Any, address: int, access: int, page: Any, ram_start: int) -> bool:
    """Tell Unicorn that RAM holds no code, or it looks for some at every store."""
    page.paddr, page.perms = address, CODE if address < ram_start else DATA
    return True
