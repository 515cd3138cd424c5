"""A micro:bit in Unicorn: the Cortex-M0, with as much of the UART and timer as the port uses."""

import ctypes
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import unicorn
from llvmlite import binding, ir
from unicorn import arm_const
from unicorn.unicorn_py3.unicorn import uclib

from id3gen.device.elf import Firmware
from id3gen.device.emulation import Emulation, serving

PAGE = 0x1000
UART, TIMER = 0x4000_2000, 0x4000_8000
IGNORED_PAGES = (0x4000_0000, 0x5000_0000, 0xE000_E000)  # clock, pins, interrupt controller
RXDRDY, RXD, TXD = 0x108, 0x518, 0x51C
TIMER_CLEAR, TIMER_CAPTURE = 0x00C, 0x040
SEND_BYTES = 4096


@contextmanager
def start(firmware: Firmware) -> Iterator[Emulation]:
    chip = _Microbit(firmware)
    with serving(chip.run, chip.cpu.emu_stop) as url:
        yield Emulation(url, "Unicorn", "instructions", lambda: chip.crash)


class _Microbit:
    def __init__(self, firmware: Firmware) -> None:
        board, image = firmware.board, firmware.image()
        self.crash: str | None = None
        self._received = bytearray()
        self._unsent = bytearray()
        self._captured = 0
        self._instructions = ctypes.c_uint32()
        # With UC_MODE_MCLASS the model is ignored, and code that faults on an M0 would pass.
        self.cpu = cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        cpu.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M0)
        data = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE
        cpu.mem_map(board.flash_start, board.flash, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        cpu.mem_write(board.flash_start, image)
        cpu.mem_map(board.ram_start, board.ram, data)
        for page in IGNORED_PAGES:
            cpu.mem_map(page, PAGE, data)
        cpu.mmio_map(UART, PAGE, self._read_uart, None, self._write_uart, None)
        cpu.mmio_map(TIMER, PAGE, lambda *_: self._captured, None, self._write_timer, None)
        _count_instructions(cpu, self._instructions)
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
        while not self.crash and host.recv(SEND_BYTES):  # The program has ended; the port idles.
            pass

    def _read_uart(self, cpu: Any, offset: int, size: int, _: None) -> int:
        if offset == RXD:
            byte = self._received[0]
            del self._received[0]
            return byte
        if offset == RXDRDY:
            return bool(self._received) or self._wait_for_host()
        return 1

    def _wait_for_host(self) -> bool:
        """The firmware asks for a byte only when it has nothing else to do, so this may block."""
        with suppress(OSError):
            self._send()
            self._received += self._host.recv(SEND_BYTES)
        if not self._received:
            self.cpu.emu_stop()
        return bool(self._received)

    def _write_uart(self, cpu: Any, offset: int, size: int, value: int, _: None) -> None:
        if offset == TXD:
            self._unsent.append(value & 0xFF)
            if len(self._unsent) >= SEND_BYTES:
                self._send()

    def _write_timer(self, cpu: Any, offset: int, size: int, value: int, _: None) -> None:
        if offset == TIMER_CLEAR:
            self._instructions.value = 0
        elif offset == TIMER_CAPTURE:
            self._captured = self._instructions.value

    def _send(self) -> None:
        self._host.sendall(self._unsent)
        self._unsent.clear()


def _count_instructions(cpu: Any, counter: ctypes.c_uint32) -> None:
    """Add one to `counter` for each instruction. Unicorn's binding takes only Python hooks, which
    are a hundred times slower than this native one, so it is given to the C library itself."""
    status = uclib.uc_hook_add(
        cpu._uch,
        ctypes.byref(ctypes.c_size_t()),
        unicorn.UC_HOOK_CODE,
        ctypes.c_void_p(_counting_hook().get_function_address("count")),
        ctypes.cast(ctypes.pointer(counter), ctypes.c_void_p),
        ctypes.c_uint64(1),  # A range that ends before it begins is every address.
        ctypes.c_uint64(0),
    )
    if status != unicorn.UC_ERR_OK:
        raise unicorn.UcError(status)


@cache
def _counting_hook() -> binding.ExecutionEngine:
    """Compile `count(engine, address, size, counter)`, which increments `*counter`."""
    word, module = ir.IntType(32), ir.Module()
    parameters = [word.as_pointer(), ir.IntType(64), word, word.as_pointer()]
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), parameters), "count")
    code, counter = ir.IRBuilder(function.append_basic_block()), function.args[3]
    code.store(code.add(code.load(counter), word(1)), counter)
    code.ret_void()
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(jit=True)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    return engine
