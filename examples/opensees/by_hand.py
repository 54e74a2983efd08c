"""The same frame as an ordinary OpenFresco model. Start it once `hybridlab opensees by_hand.toml` listens."""

import math
import sys

from frame import add_brace, build_frame, shake

DT, STEPS = 0.005, 1000

build_frame(mass=40.0, yield_stress=300e3)
add_brace(port=int(sys.argv[1]) if len(sys.argv) > 1 else 8090)
ground = [3 * math.sin(math.pi * step / STEPS) * math.sin(10 * step * DT) for step in range(STEPS + 1)]
print(f"The roof moved {1e3 * max(map(abs, shake(ground, DT, STEPS))):.1f} mm")
