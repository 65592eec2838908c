"""The methods paragraph says what was done, and nothing that was not."""

import gzip
import re
from dataclasses import replace

import numpy as np
import pytest
from quoting import figures_in_no_table
from sklearn.naive_bayes import GaussianNB
from support import IRIS, ROOT, one_line

from pcabench.checks.quirks import DESCRIPTIONS
from pcabench.messages import Observer
from pcabench.models import MODELS
from pcabench.pca.rules import RULES
from pcabench.render import methods
from pcabench.render.methods import methods_markdown, methods_paragraph, references
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment
from pcabench.settings.study import HELD_OUT_CRITERIA, SCORE_CRITERIA
from pcabench.steps import STEPS
from pcabench.store.result_json import read_record, to_json
from pcabench.study.run import run_study

pytestmark = pytest.mark.usefixtures("few_trees")
FLOWERS = IRIS.iloc[::3].reset_index(drop=True)
PLOTS = FLOWERS.assign(plot=[f"p{at % 5}" for at in range(50)])
GAPS = PLOTS.assign(sl=PLOTS["sl"].mask(PLOTS.index < 2))
MIXED = FLOWERS.sample(frac=1, random_state=0)
NUMBERS = {"data": MIXED.iloc[:, :4], "target": "pw", "task": "regress"}
ALONE = {"data": FLOWERS.iloc[:, :4], "target": None, "classify": False}
SMALL = {"target": "species", "scaling": "column", "folds": 3, "repeats": 1, "baselines": False}
UNSPLIT = {"folds": None, "repeats": None}

# The options, what the paragraph must say, and what it must not. Phrases are parted by |.
CASES = {
    "plain": (
        {},
        "50 observations of 4 features|'species' had 3 classes|unit variance|mean-centred"
        "|k = 1 to 4|whitened to"
        "|C = 1 and gamma = 1/k|stratified 3-fold|training part of each split only"
        "|within 1 percentage point|paired t-tests over observations|none was removed|seed 0"
        "|fitted to the cube roots|without its fifth",
        "repeated 1|Missing|excluding|rotated|sample of|group|test set|reference models|indicator"
        "|empirical",
    ),
    "default search": (
        {"preset": None, "folds": 2},
        "logistic regression|support vector|random forest|the simplest",
        "whitened to",
    ),
    "recipes": (
        {"scaling": ["none", "log+top:3"], "repeats": 2, "seed": 7, "baselines": True},
        "no scaling; a natural logarithm followed by selection of the 3|repeated 2 times|seed 7"
        "|bias-corrected|reference models",
        "consisted of",
    ),
    "rows lost": (
        {"data": GAPS, "where": ["plot!=p4"], "exclude": ["8"], "missing": "drop"},
        "37 observations of|excluding 11 observations|'plot' equal to 'p4'|1 picked"
        "|removal of 2 observations",
        "feature's median",
    ),
    "filled": (
        {"data": GAPS, "missing": "impute", "categories": "encode"},
        "of 9 features|median in the training data|indicator",
        "removal",
    ),
    "nothing to fill": (
        {"missing": "impute", "categories": "encode"},
        "PCA",
        "feature's median|indicator",
    ),
    "cells": (
        {
            "data": FLOWERS.assign(dose=["<0.1", *map(str, range(49))], mood=["lo", "hi"] * 25),
            "below_limit": "half",
            "levels": ["lo", "hi"],
        },
        "half of that limit|'lo' and 'hi' were coded",
        "removal",
    ),
    "parameters": (
        {"kernel": "linear", "C": [1, 10], "class_weight": "balanced", "whiten": False},
        "a linear kernel, C = 1 or 10 and balanced class weights|not whitened",
        "gamma|whitened to",
    ),
    "auto": (
        {"auto": True, "preset": None, "model": ["knn", "pls"], "sweep": "2"},
        "with and without whitening|5 neighbours|least squares discriminant analysis|(PCA;",
        "support vector|solver",
    ),
    "some values of k": ({"sweep": "1,2,4"}, "k = 1, 2 or 4", "1 to 4"),
    "sampled": ({"max_train_rows": 20}, "stratified sample of at most 20", "random sample"),
    "only rivals sampled": (
        {"max_train_rows": 20, "model": "lda", "baselines": True},
        "linear discriminant",
        "sample of",
    ),
    "own estimator": (
        {"model": "bayes", "estimators": {"bayes": GaussianNB()}},
        "user-supplied estimator 'bayes'",
        "support vector",
    ),
    "pls": (
        NUMBERS | {"model": "pls", "metric": "mae"},
        "reduced by partial least squares|MAE, pooled|random 3-fold|within 5%|log ratio",
        "PCA|whiten|stratified|Wilson",
    ),
    "groups": (
        {"data": PLOTS, "group": "plot"},
        "group of 'plot' kept|held-out groups",
        "test set",
    ),
    "leave one out": (
        NUMBERS | {"folds": "loo", "repeats": None, "criterion": "one-se"},
        "leaving out one observation|one standard error of the best",
        "-fold",
    ),
    "time": (
        {"data": MIXED, "time": "row", "repeats": None, "criterion": "best"},
        "3 consecutive blocks in the order of the table|runs of consecutive|between blocks",
        "-fold|stratified|fewest",
    ),
    "test file": (
        UNSPLIT | {"test": IRIS.iloc[1::3][:30]},
        "test set of 30 observations, which also served to choose|McNemar|of 30 in the test set",
        "-fold|averaged|no part in the choice",
    ),
    "validated": (
        {"validate": IRIS.iloc[1::3][:30]},
        "3-fold|validation set of 30 observations, which took no part",
        "test set",
    ),
    "own splits": (
        {"folds": "own", "repeats": None, "cv": [(np.arange(0, 50, 2), np.arange(1, 50, 2))]},
        "on 1 user-defined split",
        "-fold|stratified",
    ),
    "fixed": (
        {"components": 9},
        "fixed in advance at 9, but limited by the rank|bootstrap resamples",
        "fewest|optimism|setting with the best",
    ),
    "rule": (
        {"criterion": "variance", "threshold": 0.8, "scaling": ["none", "column"]},
        "not within each split|kept 80% of the variance|setting with the best accuracy",
        "fewest",
    ),
    "quirk": ({"quirks": ["self-scaled-test"]}, "published protocol|own statistics", "split only"),
    "no target": (
        ALONE | {"scaling": ["none", "column"]},
        "consisted of standardisation|parallel analysis (Horn 1965)|20 feature-wise",
        "target|model|-fold|whiten|bootstrap resamples|compared|solver|Holm",
    ),
    "promax": (ALONE | {"rotate": "promax", "components": 2}, "rotated by promax", "parallel"),
    "nothing to rotate": (ALONE | {"rotate": "varimax"}, "k = 1", "rotated"),
    "neighbours": (
        ALONE | {"criterion": "neighbours", "sweep": "1", "threshold": 0.99},
        "99% of the 10 nearest|the largest was used",
        "Horn",
    ),
}


def record_of(options):
    given = SMALL | {"data": FLOWERS, "preset": "named"} | options
    inputs = {key: given.pop(key) for key in ("data", "test", "cv", "estimators") if key in given}
    if "validate" in given:
        inputs["validate"] = given.pop("validate")
    return run_study(Experiment().with_settings(given), Observer(), Supplied(**inputs)).record


def assert_well_formed(record):
    """One paragraph, whose citations and references match one to one."""
    text = methods_paragraph(record)
    assert not re.search(r"[{}\n]|  | ,|,,|\bNone\b|\bnan\b", text)
    cited = re.findall(r"(?:\(|; )([A-Z]\w+)(?: and \w+| et al\.)? (\d{4})\)", text)
    listed = [re.match(r"(\w+),.*?\((\d{4})\)", each).groups() for each in references(record)]
    assert sorted(cited) == sorted(listed)
    return text


@pytest.mark.parametrize(("options", "said", "unsaid"), CASES.values(), ids=CASES)
def test_it_says_what_applies(options, said, unsaid):
    text = assert_well_formed(record := record_of(options))
    assert figures_in_no_table(record) == []
    assert [phrase for phrase in said.split("|") if phrase not in text] == []
    assert [phrase for phrase in unsaid.split("|") if phrase in text] == []


def test_it_gives_the_figures_and_survives_being_stored(saved):
    record = record_of({"scaling": ["none", "column"]})
    text, found = methods_paragraph(record), record.selection
    low, high = found.interval
    assert f"this setting was {found.chosen.score:.1%}" in text
    assert f"was {found.corrected_score:.1%} (95% interval {low:.1%} to {high:.1%})" in text
    assert all(record.versions[name] in text for name in ("pcabench", "python", "scikit-learn"))
    assert methods_paragraph(read_record(saved(to_json(record), "result.json"))) == text


def test_an_old_result_is_described_by_the_methods_of_its_release(saved):
    old = gzip.decompress((ROOT / "tests/stored/runs-d91de11/11.json.gz").read_bytes())
    text = assert_well_formed(read_record(saved(old.decode(), "result.json")))
    assert all(each in text for each in ("pcabench 0.1.0", "Nadeau", "group of 'cellar'"))
    assert not re.search("weighted|outliers|PERMANOVA|solver", text)


def test_everything_has_a_wording_and_every_citation_a_reference():
    table = methods._TEXT
    assert set(table["steps"]) == set(STEPS)
    assert set(table["models"]) == {model.name for model in MODELS}
    assert set(table["criteria"]) == {*SCORE_CRITERIA, *RULES, *HELD_OUT_CRITERIA, "components"}
    assert set(table["quirks"]) == set(DESCRIPTIONS)
    parts = (part for name, part in table.items() if name != "references")
    wordings = " ".join(x if isinstance(x, str) else " ".join(x.values()) for x in parts)
    wordings += " " + one_line((ROOT / "pcabench/render/methods.txt.jinja").read_text())
    assert set(re.findall(r"(?:\(|; )([A-Z][\w .]+ \d{4})\)", wordings)) == set(table["references"])


def test_the_markdown_keeps_users_text_as_text():
    record = record_of({})
    record = replace(record, data=replace(record.data, target="<b>*x*"))
    page = methods_markdown(record)
    assert r"'&lt;b&gt;\*x\*'" in page
    assert page.split("## References\n\n")[1].strip().split("\n\n") == references(record)
