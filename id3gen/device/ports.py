"""Opening a serial port, or any pyserial URL, with errors that say what to do."""

import errno

import serial

from id3gen.model.errors import DeviceError

POLL_SECONDS = 0.02
WRITE_SECONDS = 20

_LOOK = "Check the cable, and see `id3gen boards` for the ports that exist."
_CLOSE = "Close the serial monitor or other program that has it open."
_ADVICE = {
    errno.EACCES: "Ask for access to it: on Linux, join the group that owns it (often dialout).",
    errno.EBUSY: _CLOSE,
    errno.EAGAIN: _CLOSE,
}


def open_port(url: str, baud: int) -> serial.Serial:
    """A port of our own, whose reads give up after POLL_SECONDS."""
    # pyserial refuses a write timeout there; its socket has one of its own.
    write_seconds = None if url.startswith("rfc2217://") else WRITE_SECONDS
    try:
        return serial.serial_for_url(
            url, baud, timeout=POLL_SECONDS, write_timeout=write_seconds, exclusive=True
        )
    except Exception as error:  # Each of pyserial's handlers has its own kinds.
        # On Windows it gives no errno, and a port that is in use is one whose access is denied.
        in_use = "PermissionError(" in str(error)
        advice = _CLOSE if in_use else _ADVICE.get(getattr(error, "errno", 0), _LOOK)
        cause = getattr(error.__context__, "strerror", None) or error
        raise DeviceError(f"cannot open {url}: {cause}. {advice}") from None
