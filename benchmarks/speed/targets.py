"""The speed targets. emulant works through its client and HTTP unless a row says otherwise; each peer in process."""

from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openturns as ot
from scipy.stats import zscore

from benchmarks import peers
from benchmarks.cases import TABLES, Case, Table
from benchmarks.harness import relative_mse, sample_moments, sobol_points, space_of, timed
from benchmarks.speed.bench import BSVR, SPACE_FILLING, Bench, bench, case, columns, design, entries, error_of
from core.bsvr.spec import BsvrSpec
from core.pce.basis import Basis
from core.pce.recipes import Candidates, Variant
from core.pce.terms import hyperbolic_terms
from core.surrogate.interface import Runs
from emulant.problems import PROBLEMS

HEADINGS = ["Work", "emulant (s)", "Peer", "Peer (s)", "Ratio", "Target", "emulant's error", "Peer's error"]

Row = list[Any]


def row(work: str, ours: float, peer: str, theirs: float, target: int, errors: Sequence[Any] = ("", "")) -> Row:
    return [work, ours, peer, theirs, theirs / ours, target, *errors]


def fastest(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    return min((timed(work) for _ in range(repeats)), key=lambda found: found[0])


def fit(_: Bench, of: Case) -> Iterator[Row]:
    """Medians over several designs, unless one takes long."""
    test, space, spec, found = sobol_points(of.space, 12), of.space, BsvrSpec(kind="bsvr"), []
    at, true = space.standardise(test), of.function(test.T)
    for seed in range(max(min(2500 // of.budget, 15), 1)):
        x, y = design(of, seed)
        z, standardised = space.standardise(x), zscore(y)
        ours, model = timed(lambda z=z, y=standardised: spec.fit(space, z, y, spec.tune(Runs(space, z, y))))
        theirs, predict = timed(peers.libkriging, z, y, "gauss")
        predictions = y.mean() + y.std() * model.predict(at), predict(at)
        found.append([ours, theirs, *(relative_mse(predicted, true) for predicted in predictions)])
    ours, theirs, *errors = np.median(found, axis=0)
    yield row(
        f"Fit `bsvr` in process, {of.budget} runs of {space.dimension} inputs", ours, "libKriging", theirs, 2, errors
    )


def predict(on: Bench, of: Case) -> Iterator[Row]:
    (x, y), space, spec = design(of), of.space, BsvrSpec(kind="bsvr")
    points = np.random.default_rng(0).random((10**6, space.dimension))
    z, at, study = space.standardise(x), space.standardise(points), on.told(of, **BSVR)
    error_of(study, of)
    fitted = {"scikit-learn": peers.scikit_learn(z, y).predict, "egobox": peers.egobox(z, y)}
    theirs, peer = min((timed(peers.in_blocks, function, at)[0], name) for name, function in fitted.items())
    model, work = spec.fit(space, z, zscore(y), spec.tune(Runs(space, z, zscore(y)))), f"{of.budget} runs"
    yield row(f"Predict 1e6 points in process, {work}", timed(model.predict, at)[0], peer, theirs, 3)
    yield row(f"Predict 1e6 points, {work}", timed(study.predict, columns(points))[0], peer, theirs, 3)


def chaos(_: Bench, of: Case, degree: int) -> Iterator[Row]:
    (x, y), space, test = design(of), of.space, sobol_points(of.space, 15)
    z, at, true, y = (
        space.standardise(x),
        space.standardise(test),
        (of.function(test.T) - y.mean()) / y.std(),
        zscore(y),
    )

    def lars() -> tuple[Any, Any]:
        candidates = Candidates(space, hyperbolic_terms(space.dimension, degree, 1, 10**5), z, y[None])
        selection, coefficients = candidates.fit(Variant("lars"), 0)
        return candidates.terms[selection.terms], coefficients

    (our_fit, expansion), (their_fit, peer) = fastest(lars, 3), timed(peers.openturns_lars, space, z, y, degree, 1)
    our_time, ours = fastest(partial(Basis.of(space).weighted_sum, *expansion, at), 3)
    their_time, theirs = timed(peer.getMetaModel(), ot.Sample(at))
    errors, basis = (
        (relative_mse(ours, true), relative_mse(np.ravel(theirs), true)),
        f"degree {degree} in {space.dimension} inputs",
    )
    yield row(f"Fit a sparse `pce` in process, {basis}", our_fit, "OpenTURNS", their_fit, 5, errors)
    yield row(f"Predict from that `pce` in process, {basis}", our_time, "OpenTURNS", their_time, 5)


def whole_study(on: Bench, name: str, of: Case) -> Iterator[Row]:
    test = sobol_points(of.space, 12)
    theirs, predict = timed(peers.scikit_learn_loop, of)
    for label, options, target in [
        ("`bsvr` and `amse`", BSVR | {"sampling": {"criterion": "amse"}}, 3),
        ("defaults", {}, 1),
    ]:
        creating, study = timed(
            partial(on.client.create_study, inputs=of.inputs, outputs=["y"], budget=of.budget, **options)
        )
        running, _ = timed(study.run, lambda point: float(of.function(np.array(list(point.values())))))
        errors = error_of(study, of), relative_mse(predict(test), of.function(test.T))
        yield row(f"A whole study, {label}, {name}", creating + running, "scikit-learn loop", theirs, target, errors)


def field(on: Bench, table: Table, data: Path) -> Iterator[Row]:
    inputs, x, y, test, true = table.split(data, 0)
    space = space_of(inputs)
    study = on.client.create_study(inputs=inputs, outputs=[{"name": "y", "size": y.shape[1]}])
    ours, _ = timed(lambda: (study.tell_many(entries(x, y=y)), study.moments()))
    z, at, varying = space.standardise(x), space.standardise(sobol_points(space, 12)), y.std(axis=0) > 0
    fitting, models = timed(lambda: [peers.libkriging(z, column, "matern5_2") for column in y.T[varying]])
    sampling, _ = timed(lambda: [sample_moments(model(at)) for model in models])
    predicted = np.column_stack([model(space.standardise(test)) for model in models])
    errors = (
        table.error(np.array(study.predict(columns(test))["y"].mean), true),
        table.error(predicted, true[:, varying]),
    )
    peer = f"libKriging ({fitting:.2g} s to fit)"
    yield row(f"A field of {y.shape[1]} values, from tell to moments", ours, peer, fitting + sampling, 2, errors)


def rounds(on: Bench) -> Iterator[Row]:
    of, count = case(4, 0), 500
    study = on.client.create_study(inputs=of.inputs, outputs=["y"], **SPACE_FILLING)
    ours, _ = timed(lambda: [study.tell(study.ask().runs[0], {"y": 1.0}) for _ in range(count)])
    theirs, _ = timed(peers.Optuna(on.folder, 4).rounds, count)
    yield row(f"{count} rounds of ask and tell, `space_filling`", ours, "Optuna", theirs, 2)


def rows(options: Namespace) -> Iterator[Row]:
    ot.TBB.Disable()
    papers = {
        name: Case([p.law] * p.dimension, p.function, p.budget) for name, p in PROBLEMS.items() if name in ("P1", "P3")
    }
    trials = [
        *(partial(fit, of=case(*size)) for size in [(3, 100), (6, 500), (20, 2000)]),
        *(partial(predict, of=case(*size)) for size in [(3, 100), (6, 500)]),
        *(partial(chaos, of=case(inputs, runs), degree=degree) for inputs, runs, degree in [(3, 100, 8), (15, 300, 3)]),
        *(partial(whole_study, name=name, of=of) for name, of in (papers | {"5 inputs": case(5, 150)}).items()),
        *(partial(field, table=table, data=options.data) for table in TABLES if table.field and options.data),
        partial(rounds),
    ]
    with bench() as on:
        for trial in trials:
            if options.only in trial.func.__name__:
                yield from trial(on)
