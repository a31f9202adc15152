"""The installed versions of the packages that a run uses."""

import functools
import importlib.metadata

from metanneal.engine.chains.chain import Chain


def releases_of(chain: Chain) -> dict[str, str]:
    """The versions of metanneal and of the plugins that the run's parts come from."""
    moves = [move for move, _ in chain.problem.weighted_moves]
    parts = [chain, chain.problem.space, *moves, *chain.objective.parts, chain.settings.acceptance]
    packages = {type(part).__module__.partition(".")[0] for part in parts}
    return {name: version for package, name, version in _installed() if package in packages}


@functools.cache
def _installed() -> list[tuple[str, str, str]]:
    return [
        (point.module.partition(".")[0], point.dist.name, point.dist.version)
        for point in importlib.metadata.entry_points(group="metanneal")
        if point.dist
    ]


def format_releases(releases: dict[str, str]) -> str:
    return ", ".join(map(" ".join, releases.items()))
