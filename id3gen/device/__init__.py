"""Boards, toolchains, emulators and the check that a device agrees with the host."""
