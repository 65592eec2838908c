"""Brings the keys of an older result.json up to today's. A default covers any other new key."""

from pcabench.settings.study import DEFAULT_NEIGHBORS
from pcabench.store.views import View


def migrated(stored: View) -> View:
    """A result without `candidates` has one model and one task, and its scores in each scaling."""
    if "candidates" in stored:
        return stored
    settings, evaluation, choice = stored["experiment"], stored["evaluation"], stored["choice"]
    stored = stored | {"experiment": {"neighbors": [DEFAULT_NEIGHBORS]} | settings}
    stored = stored | {"rules": [each | {"score": each["accuracy"]} for each in stored["rules"]]}
    if evaluation is None:
        return stored

    def scored(setting: View) -> View:
        has_pca = setting["k"] is not None
        gamma = settings["gamma"] if has_pca else "scale"
        return (
            {"standard_error": None, "whiten": has_pca and settings["whiten"]}
            | setting
            | {"model": "svc", "score": setting["accuracy"]}
            | {"params": {"kernel": settings["kernel"], "C": float(setting["C"]), "gamma": gamma}}
        )

    guessing = evaluation["guessing_accuracy"]
    return stored | {
        "choice": scored(choice) | {"corrected_score": choice["corrected_accuracy"], "r2": None},
        "best": scored(stored["best"]),
        "evaluation": evaluation
        | {"task": "classify", "metric": settings["metric"], "guessing_score": guessing}
        | {"choice_beats_guessing": choice["interval"][0] > guessing},
        "candidates": [
            scored({"scaling": name, "k": None} | row)
            for name, each in stored["scalings"].items()
            for row in [*each["sweep"], each["no_pca"]]
        ],
        "comparisons": [
            each | {side: scored(each[side]) for side in "ab"} for each in stored["comparisons"]
        ],
        "baselines": [],
        "second_opinion": None,
        "held_out": None,
    }
