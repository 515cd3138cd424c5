"""The processor cores that id3gen builds for, and the emulated machines that run their code."""

from dataclasses import dataclass, replace
from typing import Literal

KB, MB = 1024, 1024 * 1024

EmulatorName = Literal["unicorn", "qemu", "simavr"]  # the keys of emulators.registry.EMULATORS
Family = Literal["avr", "arm", "riscv"]


@dataclass(frozen=True)
class Qemu:
    program: str
    machine: str
    # With `-icount shift=N` an instruction lasts 2**N ns. None where QEMU cannot count.
    shift: int | None = None
    ticks_per_instruction: float = 1.0
    load_option: str = "-kernel"
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unicorn:
    """A Cortex-M core, and the UART and timer registers that its port uses.

    `uart` and `timer` are base addresses; the registers are offsets from them.
    """

    core: str
    uart: int
    status: int  # reads as `ready` while a byte is waiting in `rx`
    ready: int
    rx: int
    tx: int
    timer: int
    restart: int
    counts_down: bool = False
    ignored_pages: tuple[int, ...] = ()


@dataclass(frozen=True)
class Machine:
    """A core with memory, a UART and a timer: what a port drives and an emulator models."""

    chip: str
    port: str  # its file in firmware/ports
    flash: int
    ram: int
    clock_hz: int
    emulators: tuple[EmulatorName, ...]  # the best first
    flash_start: int = 0
    ram_start: int = 0x2000_0000
    unicorn: Unicorn | None = None
    qemu: Qemu | None = None


@dataclass(frozen=True)
class Core:
    family: Family
    gcc_flags: tuple[str, ...]  # clang takes them too
    clang_target: str
    stand_in: Machine  # runs the code of a board that has no emulator of its own
    zig_flags: tuple[str, ...] = ()


_ATMEGA328P = Machine(
    "ATmega328P",
    "avr.c",
    flash=32 * KB,
    ram=2 * KB,
    clock_hz=16_000_000,
    emulators=("simavr", "qemu"),
    qemu=Qemu("qemu-system-avr", "uno", load_option="-bios"),
)
_ATMEGA2560 = replace(
    _ATMEGA328P,
    chip="ATmega2560",
    flash=256 * KB,
    ram=8 * KB,
    qemu=Qemu("qemu-system-avr", "mega2560", load_option="-bios"),
)
_NRF51_QEMU = Qemu("qemu-system-arm", "microbit", shift=10, ticks_per_instruction=16.384)
_MICROBIT = Machine(
    "nRF51822",
    "nrf51.c",
    flash=256 * KB,
    ram=16 * KB,
    clock_hz=16_000_000,
    emulators=("unicorn", "qemu"),
    unicorn=Unicorn(
        "CORTEX_M0",
        uart=0x4000_2000,
        status=0x108,
        ready=1,
        rx=0x518,
        tx=0x51C,
        timer=0x4000_8000,
        restart=0x00C,
        ignored_pages=(0x4000_0000, 0x5000_0000),  # clock, pins
    ),
    qemu=_NRF51_QEMU,
)
_LARGE_M0 = replace(
    _MICROBIT,
    chip="Cortex-M0",
    flash=4 * MB,
    ram=4 * MB,
    qemu=replace(
        _NRF51_QEMU,
        options=(
            *("-global", f"nrf51-soc.flash-size={4 * MB}"),
            *("-global", f"nrf51-soc.sram-size={4 * MB}"),
        ),
    ),
)
_HIFIVE1 = Machine(
    "FE310",
    "fe310.c",
    flash=12 * MB,
    ram=16 * KB,
    clock_hz=16_000_000,
    emulators=("qemu",),
    flash_start=0x2040_0000,
    ram_start=0x8000_0000,
    qemu=Qemu("qemu-system-riscv32", "sifive_e", shift=0),
)


def _mps2(core: str, image: str | None) -> Machine:
    """Arm's MPS2 board. `image` is that core's FPGA image, if QEMU has one with this memory map."""
    return Machine(
        f"Cortex-{core}",
        "mps2.c",
        flash=4 * MB,
        ram=4 * MB,
        clock_hz=25_000_000,
        emulators=("unicorn", "qemu") if image else ("unicorn",),
        unicorn=Unicorn(
            f"CORTEX_{core}",
            uart=0x4000_4000,
            status=4,
            ready=2,
            rx=0,
            tx=0,
            timer=0x4000_0000,
            restart=4,
            counts_down=True,
        ),
        qemu=Qemu("qemu-system-arm", f"mps2-{image}", 10, 25.6) if image else None,
    )


def _cortex_m(cpu: str, stand_in: Machine, fpu: str = "", zig_fpu: str = "") -> Core:
    floats = ("-mfloat-abi=hard", f"-mfpu={fpu}") if fpu else ()
    zig_target = "thumb-freestanding-eabihf" if fpu else "thumb-freestanding-eabi"
    zig_flags = ("-target", zig_target, f"-mcpu=cortex_{cpu}{zig_fpu}")
    return Core(
        "arm", (f"-mcpu=cortex-{cpu}", "-mthumb", *floats), "arm-none-eabi", stand_in, zig_flags
    )


def _rv32(extensions: str, qemu_cpu: str) -> Core:
    """`qemu_cpu` has those extensions and no others, so it faults where the chip would."""
    stand_in = replace(
        _HIFIVE1,
        chip=f"RV32I{extensions.upper()}",
        port="riscv_virt.c",
        flash=16 * MB,
        ram=16 * MB,
        flash_start=0x8000_0000,
        ram_start=0x8100_0000,
        qemu=Qemu("qemu-system-riscv32", "virt", 0, options=("-cpu", qemu_cpu, "-bios", "none")),
    )
    zig_cpu = "+".join(["-mcpu=generic_rv32", *extensions])
    zig_flags = ("-target", "riscv32-freestanding-none", zig_cpu)
    gcc_flags = (f"-march=rv32i{extensions}", "-mabi=ilp32")
    return Core("riscv", gcc_flags, "riscv32-unknown-elf", stand_in, zig_flags)


_AN385, _AN386 = _mps2("M3", "an385"), _mps2("M4", "an386")
CORES = {
    "avr5": Core("avr", ("-mmcu=atmega328p",), "avr", _ATMEGA328P),
    "avr6": Core("avr", ("-mmcu=atmega2560",), "avr", _ATMEGA2560),
    "cortex-m0": _cortex_m("m0", _LARGE_M0),
    "cortex-m0plus": _cortex_m("m0plus", _LARGE_M0),
    "cortex-m3": _cortex_m("m3", _AN385),
    "cortex-m4": _cortex_m("m4", _AN386),
    "cortex-m4f": _cortex_m("m4", _AN386, "fpv4-sp-d16", "+vfp4d16sp"),
    "cortex-m7f": _cortex_m("m7", _mps2("M7", "an500"), "fpv5-sp-d16", "+fp_armv8d16sp"),
    "cortex-m33f": _cortex_m("m33", _mps2("M33", None), "fpv5-sp-d16", "+dsp+fp_armv8d16sp"),
    "rv32imc": _rv32("mc", "lowrisc-ibex"),
    "rv32imac": _rv32("mac", "sifive-e31"),
}
# The machines that a board can be, each with its core.
MACHINES = {
    "atmega328p": ("avr5", _ATMEGA328P),
    "atmega2560": ("avr6", _ATMEGA2560),
    "microbit": ("cortex-m0", _MICROBIT),
    "mps2-an385": ("cortex-m3", _AN385),
    "mps2-an386": ("cortex-m4f", _AN386),
    "hifive1": ("rv32imac", _HIFIVE1),
}
