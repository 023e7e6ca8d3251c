"""The constants that set how wide an interval is.

`python -m benchmarks.widths` fits them on one population of random simulators and designs: for each, half as much
again or a third less either scores about the same or loses coverage. `benchmarks.coverage` checks them on another.
Read them as `widths.NAME`, so that the fit can set them.
"""

TUNING_ALLOWANCE = 1.5
"""On posterior samples, which take the hyperparameters as known."""
DISAGREEMENT = 0.2
"""The share of the variance between a stack's members that counts as error. Most of it cancels in their mean."""
CROWDED_RUNS = 8.0
"""For each input. With fewer runs than about this, small held-out errors are overfitting."""
CROWDING_ONSET = 0.4
"""Overfitting starts where `CROWDED_RUNS` for each input are this share of the runs."""
LEAST_RATIO = 0.02
"""How far held-out errors may discount the posterior variance."""
NOISY_RATIO = 1.3
"""On the posterior variance of a noisy output, whose held-out runs cannot show a trend that was missed."""
SHRINKAGE = 0.15
"""The bias that a nugget leaves in the mean of an output with no noise, in its own standard deviations."""
OUTSIDE_GROWTH = 2.0
"""Of the posterior's standard deviation, for each standard deviation that a point lies outside the runs' box."""
SAFE_EXTRAPOLATION = 0.2
"""In widths of that box: how far outside it the model's trend is taken to hold."""
HIDDEN_EFFECT = 0.5
"""What one input may do between its levels, in standard deviations of the output."""
HIDDEN_INTERACTION = 1.0
"""The same, for what inputs may do together where no run has combined them."""
HIDDEN_DOUBT = 0.4
"""The standard deviation of the log of those sizes."""
HIDDEN_SHIFT = 0.22
"""The part of a hidden effect that has one sign everywhere, beside waves of size 1."""
HIDDEN_FREQUENCY = 2.0
"""Of those waves, in radians for each standard deviation of an input."""
TESTED_SLACK = 1.3
"""On the distance from the other runs at which held-out runs have tested the model."""
HIDDEN_LENGTH = 0.2
"""The share of an input's range over which a hidden effect reaches its full size."""
LEVEL_ERROR = 0.65
"""The error between two levels, over the error at a level that is left out.

Set above the fit's 0.33, which loses the truth for a curve that saturates within a grid's first step.
"""
BOUNDARY_ALLOWANCE = 1.2
"""On a classifier's posterior samples."""
HELD_OUT_EXCESS = 3.0
"""Held-out errors count up to this multiple of the expected error, since asked runs gather where it is worst."""
NOISE_MARGIN = 1.5
"""Held-out errors up to this multiple of the noise's variance are put down to the noise."""
UNMODELLED_ERROR = 0.3
"""The relative mean squared error at which an interval has grown to hold the one from the runs alone."""
