"""Serial ports: listing those of this computer, and opening one, or any pyserial URL."""

import errno
from contextlib import suppress
from dataclasses import dataclass
from os.path import realpath

import serial
from serial.tools import list_ports

from id3gen.common.errors import DeviceError
from id3gen.device.boards import board_on_usb

POLL_SECONDS = 0.02
WRITE_SECONDS = 20
ESPRESSIF = 0x303A
USB_SERIAL_VENDORS = (0x1A86, 0x10C4, 0x0403, 0x067B)  # CH340, CP210x, FTDI, PL2303
CDC_ADVICE = "This is an ESP32's own USB: build with Tools > USB CDC On Boot > Enabled."

_CHECK_CABLE = "Check the cable, and see `id3gen boards` for the ports that exist."
_CLOSE_MONITOR = "Close the serial monitor or other program that has it open."
_ADVICE = {
    errno.EACCES: "Ask for access to it: on Linux, join the group that owns it (often dialout).",
    errno.EBUSY: _CLOSE_MONITOR,
    errno.EAGAIN: _CLOSE_MONITOR,
}


def open_port(url: str, baud: int) -> serial.Serial:
    """Open a port exclusively. Its reads time out after POLL_SECONDS."""
    # pyserial refuses a write timeout there; its socket has one of its own.
    write_seconds = None if url.startswith("rfc2217://") else WRITE_SECONDS
    try:
        return serial.serial_for_url(
            url, baud, timeout=POLL_SECONDS, write_timeout=write_seconds, exclusive=True
        )
    except Exception as error:  # Each of pyserial's handlers has its own kinds.
        # On Windows it gives no errno, and a port that is in use is one whose access is denied.
        in_use = "PermissionError(" in str(error)
        advice = _CLOSE_MONITOR if in_use else _ADVICE.get(getattr(error, "errno", 0), _CHECK_CABLE)
        cause = getattr(error.__context__, "strerror", None) or error
        raise DeviceError(f"cannot open {url}: {cause}. {advice}") from None


@dataclass(frozen=True)
class DetectedPort:
    port: str
    description: str
    board: str | None  # None for a plain USB-serial chip, as on a Nano or a clone
    serial_number: str | None
    vendor: int | None  # its USB ID

    @property
    def is_usb(self) -> bool:
        return self.vendor is not None


def detected_ports() -> list[DetectedPort]:
    """Every port that the system lists, those on USB first. None is opened."""
    return [
        DetectedPort(
            found.device,
            "" if found.description == "n/a" else found.description,
            board_on_usb(found.vid, found.pid, found.serial_number),
            found.serial_number,
            found.vid,
        )
        for found in sorted(list_ports.comports(), key=lambda found: (found.vid is None, found))
    ]


def find_port(port: str) -> DetectedPort | None:
    """The listed port of this name, or the one that it is a link to."""
    names = (port, port.upper(), realpath(port))
    return next((found for found in detected_ports() if found.port in names), None)


def describe_ports() -> str:
    """A sentence for a message that asks for --port."""
    ports = [f"{p.port} ({p.board})" if p.board else p.port for p in detected_ports()]
    return f"The ports here are {', '.join(ports)}." if ports else "No port was detected."


def is_native_esp32(port: str) -> bool:
    """Whether the port is an ESP32's own USB, where `Serial` is not unless the build says so."""
    return _vendor(port) == ESPRESSIF


def release_reset(port: serial.Serial) -> None:
    """Clear DTR and RTS on a silent line: on an ESP32-CAM-MB, they hold the chip in reset.

    Opening a port sets them. They stay set on a chip's own USB, which may need them to speak.
    """
    if _vendor(port.port or "") in USB_SERIAL_VENDORS:
        with suppress(OSError):  # The next read reports a port that has gone.
            port.dtr = False  # first, or an ESP32 would leave reset for its bootloader
            port.rts = False


def _vendor(port: str) -> int | None:
    found = find_port(port)
    return found.vendor if found else None
