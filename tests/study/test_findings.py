"""What the verdict claims, apart from how it is worded."""

import numpy as np
from sklearn.datasets import load_wine
from support import IRIS, QUICK, X, Y

from pcabench.messages import Observer
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.study.findings import findings
from pcabench.study.run import run_study


def claims(table, y=None, **options):
    experiment = Experiment().with_settings({"preset": "named", "scaling": "column", **options})
    record = run_study(experiment, Observer(), Supplied(table, y)).record
    found = {}
    for each in findings(record):
        found.setdefault(each.claim, each)
    return found


def test_a_sound_choice_is_advised_and_has_a_score_to_expect():
    found = claims(*load_wine(return_X_y=True), **QUICK)
    assert next(iter(found)) == "use"
    assert "expect" in found
    assert not any(each.overrules for each in found.values())


def test_a_rule_is_reported_with_its_cost_and_is_no_advice():
    found = claims(IRIS, criterion="kaiser", baselines=False)
    assert "rule" in found
    assert "use" not in found
    assert [each.k for each in found["more-components"].facts["candidates"]] == [2, 4]


def test_a_rival_that_is_far_better_overrules_the_choice_and_names_its_flags():
    found = claims(X, Y, sweep=3, gamma=300, **QUICK)
    [lead, *_] = (each for each in found.values() if each.overrules)
    assert (lead.test.verdict, lead.test.b.params["gamma"]) == ("better", 300)
    assert lead.advice.startswith("--")
    assert "use" not in found


def test_on_noise_nothing_is_advised_or_ranked():
    table = np.random.default_rng(0).normal(size=(90, 5))
    found = claims(table, np.arange(90) % 2, scaling="none,column", **QUICK)
    assert next(iter(found)) == "sweep-may-guess"
    assert not found.keys() & {"use", "scalings", "pca-helps"}


def test_a_leak_turns_the_score_to_expect_into_an_upper_limit():
    found = claims(
        IRIS.assign(hint=np.arange(150) // 50 * 1.5), target="species", as_is=True, **QUICK
    )
    assert "--ignore" in found["doubt"].facts["doubt"]
    assert "expect-at-best" in found
    assert not found.keys() & {"use", "expect"}


def test_without_a_target_the_claims_are_the_rules():
    assert list(claims(X, classify=False)) == ["rule-alone", "firm", "cells-more", "rules-differ"]
