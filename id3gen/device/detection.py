"""The serial ports of this computer, and what their USB identities suggest is on them."""

from dataclasses import dataclass
from os.path import realpath

from serial.tools import list_ports

from id3gen.device.boards import BOARDS


@dataclass(frozen=True)
class DetectedPort:
    port: str
    description: str
    board: str | None  # None for a plain USB-serial chip, as on a Nano or a clone
    serial_number: str | None
    is_usb: bool


def detected_ports() -> list[DetectedPort]:
    """Every port that the system lists, those on USB first. None is opened."""
    boards = {usb: board.name for board in BOARDS.values() for usb in board.usb_ids}
    return [
        DetectedPort(
            found.device,
            "" if found.description == "n/a" else found.description,
            boards.get((found.vid or 0, found.pid or 0)),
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
