"""Serial ports: listing those of this computer, and opening one, or any pyserial URL."""

import errno
from dataclasses import dataclass
from os.path import realpath

import serial
from serial.tools import list_ports

from id3gen.common.errors import DeviceError
from id3gen.device.boards import board_on_usb

POLL_SECONDS = 0.02
WRITE_SECONDS = 20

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


def release_reset(port: serial.Serial) -> bool:
    """Clear DTR and RTS, which opening a port sets. Returns whether the port has these lines.

    An Uno needs DTR to restart and a Leonardo to speak, but an ESP32-CAM-MB has RTS wired to its
    reset. DTR goes first, because an ESP32 that leaves reset under it starts its bootloader.
    """
    try:
        port.dtr = False
        port.rts = False
    except OSError:
        return False
    return True


@dataclass(frozen=True)
class DetectedPort:
    port: str
    description: str
    board: str | None  # None for a plain USB-serial chip, as on a Nano or a clone
    serial_number: str | None
    is_usb: bool


def detected_ports() -> list[DetectedPort]:
    """Every port that the system lists, those on USB first. None is opened."""
    return [
        DetectedPort(
            found.device,
            "" if found.description == "n/a" else found.description,
            board_on_usb(found.vid, found.pid, found.serial_number),
            found.serial_number,
            is_usb=found.vid is not None,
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
