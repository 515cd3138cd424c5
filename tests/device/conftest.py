import pytest
from serial.tools.list_ports_common import ListPortInfo

from id3gen.device.verify import verification
from id3gen.device.verify.interface import InterfaceCheck


@pytest.fixture
def plug_in(monkeypatch):
    """Make the system list a USB serial port."""
    ports = []
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)

    def add(name, usb, serial_number=None):
        ports.append(port := ListPortInfo(name, skip_link_detection=True))
        (port.vid, port.pid), port.serial_number = usb, serial_number

    return add


@pytest.fixture
def vectors_alone(monkeypatch):
    """Spare --code its second build, where a test leaves the header's names as they are."""
    monkeypatch.setattr(verification, "check_code", lambda *_: InterfaceCheck())
