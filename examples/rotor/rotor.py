"""An overhung rotor that runs up through its first critical speed: a finite-element model, in SI units.

The shaft is made of Timoshenko beam elements with rotary inertia and gyroscopic terms. It rests on bearings at 0 and
1 m, and carries an unbalanced disc at its free end. The degrees of freedom are the displacement and rotation of each
node, first in the x plane and then in the y plane.
"""

import math
from collections.abc import Callable

import numba
import numpy as np

LENGTH, DIAMETER, ELEMENTS = 1.5, 0.05, 6
BEARING_STIFFNESS_Y, BEARING_DAMPING_Y = 2e7, 4e5
ACCELERATION, FINAL_SPEED = 200.0, 340.0  # rad/s² from rest, and rad/s
STAGE_SECONDS = 0.04

MEANS = {
    "E": 2.11e11,
    "poisson": 0.3,
    "density": 7810.0,
    "disc_diameter": 0.25,
    "disc_thickness": 0.04,
    "k1x": 1e7,
    "k2x": 1e7,
    "c1x": 4e5,
    "c2x": 4e5,
    "unbalance": 1e-3,
}
INPUTS = [{"name": name, "distribution": "normal", "mean": mean, "std": mean / 10} for name, mean in MEANS.items()]


def shaft(E: float, poisson: float, density: float, elements: int = ELEMENTS) -> tuple[np.ndarray, ...]:
    """Translational mass, rotary mass and stiffness in one plane, by integrating the element's exact static shapes."""
    h, area, inertia = LENGTH / elements, math.pi * DIAMETER**2 / 4, math.pi * DIAMETER**4 / 64
    shear = 6 * (1 + poisson) / (7 + 6 * poisson) * E / (2 * (1 + poisson)) * area  # Cowper's κ for a round section
    strain = -6 * E * inertia / shear  # of the shear, for each unit of the deflection's cubic term

    def deflection(s: float) -> list[float]:
        return [1, s, s**2, s**3]

    def rotation(s: float) -> list[float]:
        return [0, 1, 2 * s, 3 * s**2 - strain]

    shapes = np.linalg.inv([deflection(0), rotation(0), deflection(h), rotation(h)])
    nodes, weights = np.polynomial.legendre.leggauss(4)

    def integral(row: Callable[[float], list[float]]) -> np.ndarray:
        values = np.array([row(h * (node + 1) / 2) for node in nodes]) @ shapes
        return values.T * (weights * h / 2) @ values

    bending, shearing = integral(lambda s: [0, 0, 2, 6 * s]), integral(lambda s: [0, 0, 0, strain])
    element = [
        density * area * integral(deflection),
        density * inertia * integral(rotation),
        E * inertia * bending + shear * shearing,
    ]
    assembled = np.zeros((3, 2 * elements + 2, 2 * elements + 2))
    for start in range(0, 2 * elements, 2):
        assembled[:, start : start + 4, start : start + 4] += element
    return tuple(assembled)


def matrices(x: dict[str, float]) -> tuple[np.ndarray, ...]:
    """Mass, damping, gyroscopic and stiffness matrices of the whole rotor."""
    translation, rotary, stiffness = shaft(x["E"], x["poisson"], x["density"])
    radius, thickness = x["disc_diameter"] / 2, x["disc_thickness"]
    disc = x["density"] * math.pi * radius**2 * thickness
    mass, polar = translation + rotary, 2 * rotary
    mass[-2, -2] += disc
    mass[-1, -1] += disc * (3 * radius**2 + thickness**2) / 12
    polar[-1, -1] += disc * radius**2 / 2

    M, G, K = np.kron(np.eye(2), mass), np.kron([[0, 1], [-1, 0]], polar), np.kron(np.eye(2), stiffness)
    C, second = np.zeros_like(M), 2 * round(ELEMENTS / LENGTH)
    bearings = [0, second, len(mass), len(mass) + second]
    K[bearings, bearings] += [x["k1x"], x["k2x"], BEARING_STIFFNESS_Y, BEARING_STIFFNESS_Y]
    C[bearings, bearings] += [x["c1x"], x["c2x"], BEARING_DAMPING_Y, BEARING_DAMPING_Y]
    return M, C, G, K


def peak_response(x: dict[str, float], step: float = 4e-4) -> float:
    """The largest distance of the disc from the axis, in metres."""
    return x["unbalance"] * _run_up(*matrices(x), step)


@numba.njit(fastmath=True)
def _run_up(M: np.ndarray, C: np.ndarray, G: np.ndarray, K: np.ndarray, step: float) -> float:
    """For an unbalance of 1, by Newmark's average acceleration.

    The gyroscopic matrix follows the speed in stages, so that one inverse serves many steps.
    """
    n, tip_x, tip_y = len(M), len(M) // 2 - 2, len(M) - 2
    u, v, a = np.zeros(n), np.zeros(n), np.zeros(n)
    peak = before = last = 0.0
    steps = round(STAGE_SECONDS / step)
    for stage in range(int(FINAL_SPEED / ACCELERATION / STAGE_SECONDS)):
        drag = C + ACCELERATION * (stage + 0.5) * steps * step * G
        solve = np.linalg.inv(M + step / 2 * drag + step**2 / 4 * K)
        by_velocity, by_displacement = solve @ drag, solve @ K
        for count in range(stage * steps + 1, (stage + 1) * steps + 1):
            speed = ACCELERATION * count * step
            cos, sin = math.cos(speed * count * step / 2), math.sin(speed * count * step / 2)
            force_x, force_y = speed**2 * cos + ACCELERATION * sin, speed**2 * sin - ACCELERATION * cos
            for i in range(n):
                u[i] += step * v[i] + step**2 / 4 * a[i]
                v[i] += step / 2 * a[i]
            for i in range(n):
                total = solve[i, tip_x] * force_x + solve[i, tip_y] * force_y
                for j in range(n):
                    total -= by_velocity[i, j] * v[j] + by_displacement[i, j] * u[j]
                a[i] = total
            for i in range(n):
                u[i] += step**2 / 4 * a[i]
                v[i] += step / 2 * a[i]
            radius = math.hypot(u[tip_x], u[tip_y])
            if before < last >= radius:  # the top of the parabola through three steps
                peak = max(peak, last + (radius - before) ** 2 / (8 * (2 * last - before - radius)))
            before, last = last, radius
    return max(peak, last)
