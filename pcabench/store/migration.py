"""Brings the keys of an older result.json up to today's. A default covers any other new key."""

import tomllib
from pathlib import Path

from pcabench.settings.study import DEFAULT_NEIGHBORS
from pcabench.store.views import View


def migrated(stored: View) -> View:
    """The keys of any release's result, as today's would have them. No stored value changes."""
    stored = stored if "candidates" in stored else _with_candidates(stored)
    if evaluation := stored["evaluation"]:
        is_noted = any(note["code"] == "pooled-scores" for note in stored["notes"])
        stored["evaluation"] = {"pooled": is_noted or evaluation["task"] == "regress"} | evaluation
        # Up to 0.4.0, no PCA was only a yardstick.
        roles = ({"role": "swept" if each["k"] else "unreduced"} for each in stored["candidates"])
        stored["candidates"] = list(map(dict.__or__, roles, stored["candidates"]))
    return stored | {"notes": list(map(_with_effect, stored["notes"]))}


def _with_effect(note: View) -> View:
    """The note with its effect, which up to 0.3.0 went by its code."""
    if "cleans" in note:
        return note
    effects = tomllib.loads(Path(__file__).with_name("released_notes.toml").read_text("utf-8"))
    flags = {name: note["code"] in effects[name] for name in ("routine", "cleans")}
    doubt = effects["doubt"].get(note["code"], "") if note["level"] == "warning" else ""
    return flags | {"doubt": doubt, "caveat": effects["caveat"].get(note["code"])} | note


def _with_candidates(stored: View) -> View:
    """The first release's result, whose one model kept its scores in each scaling."""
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
        "choice": scored(choice) | {"corrected_score": choice["corrected_accuracy"]},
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
        "held_out": None,
    }
