"""A Cortex-M board in Unicorn: the core, with as much of the UART and timer as its port uses."""

import ctypes
import socket
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import unicorn
from unicorn import arm_const

from id3gen.device.emulators.base import Emulation, serving
from id3gen.device.emulators.unicorn_engine import Engine, library
from id3gen.device.emulators.unicorn_hooks import Flush, State, load_hooks
from id3gen.device.toolchain.elf import Firmware

PAGE = 4096
SYSTEM_CONTROL_SPACE = 0xE000_E000
FIRST_CODE_OFFSET = 8  # after the initial stack pointer and the reset vector
THUMB_BIT = 1
UNREACHED_ADDRESS = 0x1FFF_FFFE  # Unicorn needs an address to stop at, in an executable page.
CODE = unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC
DATA = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE


@contextmanager
def start(firmware: Firmware) -> Iterator[Emulation]:
    chip = _Chip(firmware)
    with closing(chip.cpu), serving(chip.run, chip.cpu.stop) as url:
        yield Emulation(url, "Unicorn", "instructions", lambda: chip.crash)


class _Chip:
    def __init__(self, firmware: Firmware) -> None:
        machine, image, hooks = firmware.board.emulated, firmware.image(), load_hooks()
        config = machine.unicorn
        assert config is not None
        self.crash: str | None = None
        self._state = state = State(
            reg_read=ctypes.cast(library.uc_reg_read, ctypes.c_void_p),
            reg_write=ctypes.cast(library.uc_reg_write, ctypes.c_void_p),
            flush=Flush(self._flush),
            flash=image.ljust(machine.flash),
            flash_start=machine.flash_start,
            status_offset=config.status,
            ready_bits=config.ready,
            rx_offset=config.rx,
            tx_offset=config.tx,
            restart_offset=config.restart,
            counts_down=config.counts_down,
        )
        self.cpu = cpu = Engine(getattr(arm_const, f"UC_CPU_ARM_{config.core}"))
        cpu.map_memory(machine.flash_start, machine.flash, CODE)
        cpu.write_memory(machine.flash_start, image)
        cpu.map_memory(machine.ram_start, machine.ram, DATA)
        for page in (SYSTEM_CONTROL_SPACE, *config.ignored_pages):
            cpu.map_memory(page, PAGE, DATA)
        cpu.map_peripheral(config.timer, PAGE, hooks.read_timer, hooks.write_timer, state)
        cpu.map_peripheral(config.uart, PAGE, hooks.read_uart, hooks.write_uart, state)
        cpu.configure(unicorn.UC_CTL_TLB_TYPE, unicorn.UC_TLB_VIRTUAL)
        cpu.add_hook(unicorn.UC_HOOK_TLB_FILL, hooks.fill_tlb, state)
        code = machine.flash_start + FIRST_CODE_OFFSET, machine.flash_start + machine.flash - 1
        cpu.add_hook(unicorn.UC_HOOK_BLOCK, hooks.count_instructions, state, *code)
        stack_top, reset = struct.unpack_from("<II", image)
        cpu.write_register(arm_const.UC_ARM_REG_SP, stack_top)
        cpu.write_register(arm_const.UC_ARM_REG_PC, reset)

    def run(self, host: socket.socket) -> None:
        """Unicorn returns at each `wfi`, where the firmware waits for input from the host."""
        self._host, state = host, self._state
        while True:
            try:
                self.cpu.run(self._program_counter() | THUMB_BIT, until=UNREACHED_ADDRESS)
            except unicorn.UcError as error:
                self.crash = f"the firmware crashed at {self._program_counter():#x}: {error}"
            self._flush()
            if self.crash:
                return
            state.rx_next, state.rx_end = 0, host.recv_into(state.rx)
            if not state.rx_end:
                return

    def _program_counter(self) -> int:
        return self.cpu.read_register(arm_const.UC_ARM_REG_PC)

    def _flush(self) -> None:
        size, self._state.tx_end = self._state.tx_end, 0
        with suppress(OSError):  # The host has disconnected, and is about to stop the emulator.
            self._host.sendall(ctypes.string_at(self._state.tx, size))
