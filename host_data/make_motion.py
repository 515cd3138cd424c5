"""Writes motion.csv: invented accelerometer samples, in g, of three motions by four people."""

from pathlib import Path

import numpy as np

RATE_HZ = 50
SAMPLES = 150
# Each motion's amplitude in g, and its frequency in Hz.
MOTIONS = {"rest": (0.02, 1), "walk": (0.4, 2), "shake": (0.4, 6)}

rng = np.random.default_rng(0)
milliseconds = np.arange(SAMPLES) * 1000 // RATE_HZ
lines = ["subject,time_ms,ax,ay,az,motion"]
for subject in "ann", "ben", "cy", "dee":
    gravity = rng.normal((0, 0, 1), 0.15)  # Each wears the sensor at another angle.
    for motion, typical in MOTIONS.items():
        amplitude, hertz = typical * rng.uniform(0.75, 1.25, 2)
        phases = 2 * np.pi * hertz * milliseconds[:, None] / 1000 + rng.uniform(0, 2 * np.pi, 3)
        samples = amplitude * np.sin(phases) + rng.normal(gravity, 0.05, (SAMPLES, 3))
        for time, (x, y, z) in zip(milliseconds, samples, strict=True):
            lines.append(f"{subject},{time},{x:z.2f},{y:z.2f},{z:z.2f},{motion}")
Path(__file__).with_name("motion.csv").write_text("\n".join(lines) + "\n", newline="\n")
