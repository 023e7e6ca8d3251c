"""`emulant demo`."""

import click


@click.command()
@click.argument("problem", default="P1")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--budget", type=click.IntRange(min=10), show_default="the paper's", help="Number of runs.")
@click.option("--keep", is_flag=True, help="Keep serving the study's page until Ctrl-C.")
def demo(problem: str, seed: int, budget: int | None, keep: bool) -> None:
    """Start a server, run a study through it, and compare the moments with the true ones.

    PROBLEM is 1d, or P1 to P6. The default is P1.
    """
    from emulant.cli.demo_study import run_demo

    run_demo(problem, seed, budget, keep)
