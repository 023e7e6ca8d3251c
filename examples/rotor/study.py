"""Run the rotor through a server: start `emulant serve`, then `python examples/rotor/study.py [RUNS]`."""

import sys

from rotor import INPUTS, peak_response

import emulant

study = emulant.Client().create_study(inputs=INPUTS, outputs=["peak"], budget=int(sys.argv[1]) if sys.argv[1:] else 150)
peak = study.run(peak_response)["peak"]
print(f"peak response: mean {peak.mean.value:.4g} m, standard deviation {peak.std.value:.3g} m")
for name, index in study.sobol()["peak"].total.items():
    print(f"{name:15} causes {index.value:6.1%} of the variance")
chance = study.probability(above=1.5 * peak.mean.value)
print(f"chance of 1.5 times the mean: {chance.value:.2g} ({chance.lower:.2g} to {chance.upper:.2g})")
