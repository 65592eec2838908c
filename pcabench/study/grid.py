"""Which component counts are swept."""

from itertools import groupby

import numpy as np

from pcabench.errors import InputError
from pcabench.experiment.settings import Experiment
from pcabench.experiment.values import sweep_ranges
from pcabench.notes import Note, listed

_EVERY_K_UP_TO = 16
_DEFAULT_TOP = 256


def largest_requested(experiment: Experiment) -> int:
    if experiment.sweep is None:
        return _DEFAULT_TOP
    return max(each[-1] for each in sweep_ranges(experiment.sweep))


def default_sweep(rank: int) -> str:
    top = min(rank, _DEFAULT_TOP)
    ks = set(range(1, min(top, _EVERY_K_UP_TO) + 1))
    if top > _EVERY_K_UP_TO:
        ks |= set(np.geomspace(_EVERY_K_UP_TO, top, 17).round().astype(int).tolist())
    runs = [[k for _, k in run] for _, run in groupby(enumerate(sorted(ks)), lambda e: e[1] - e[0])]
    return ",".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def swept_ks(
    experiment: Experiment,
    ranks: dict[str, int],
    dictated: dict[str, int] | None,
    features: int,
    notes: list[Note],
) -> dict[str, list[int]]:
    """Each scaling's counts. `ranks` holds the smallest rank of any of its training sets."""
    top_rank = max(ranks.values())
    ranges = sweep_ranges(experiment.sweep or default_sweep(top_rank))
    if min(each[0] for each in ranges) > top_rank:
        raise InputError(
            f"--sweep {experiment.sweep} lies wholly beyond the rank: this data has at most "
            f"{top_rank} components. Try --sweep 1-{top_rank}."
        )
    wanted = largest_requested(experiment) if experiment.sweep else min(features, _DEFAULT_TOP)
    swept, added = {}, []
    cut: dict[int, list[str]] = {}
    for name, rank in ranks.items():
        ks = {k for each in ranges for k in range(each.start, min(each.stop, rank + 1), each.step)}
        if any(each[-1] > rank for each in ranges):
            ks.add(rank)
        fixed = (dictated or {}).get(name, 0)
        if max(wanted, fixed) > rank:
            cut.setdefault(rank, []).append(name)
        if fixed and min(fixed, rank) not in ks:
            ks.add(min(fixed, rank))
            added.append(f"{min(fixed, rank)} ({name})")
        swept[name] = sorted(ks)

    if cut:
        stops = "; ".join(
            f"{rank} under the scaling {listed(names)}" for rank, names in cut.items()
        )
        reason = "The training rows have no more independent directions (their rank)."
        notes.append(Note("rank", f"k stops at {stops}. {reason}"))
    if added and experiment.sweep:
        notes.append(
            Note("sweep-extended", f"Added k = {listed(added)} to the sweep, as the choice.")
        )
    if experiment.sweep is None and top_rank > _DEFAULT_TOP:
        message = f"The default sweep stops at k = {_DEFAULT_TOP} of {top_rank:,}; see --sweep."
        notes.append(Note("sweep-capped", message))
    return swept
