"""The accuracy that a flash budget buys, against peers that are given several times as much."""
