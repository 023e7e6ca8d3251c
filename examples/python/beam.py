"""A stand-in for your own function. It runs in a process and a folder of its own."""


def simulate(E, load):
    return {"deflection": load * 2**3 / (3 * E * 1e-6), "stress": load * 2 * 0.03 / 1e-6}
