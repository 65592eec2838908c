"""A message that names a flag is followed to the letter, and is then gone."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import cli

RANDOM, ROWS = np.random.default_rng(0), 36
BARE = pd.DataFrame(RANDOM.normal(20, 2, (ROWS, 3)).round(2), columns=["a", "b", "c"])
TWO = BARE.assign(y=RANDOM.permutation(["in", "out"] * 18))
THREE = BARE.assign(y=RANDOM.permutation(["at sea", "o'er land", "x"] * 12))
NUMBER = BARE.assign(y=RANDOM.normal(size=ROWS))
LONG = BARE.rename("s{}".format).rename_axis("site").reset_index().melt("site", var_name="ion kind")
GENES = pd.DataFrame(RANDOM.lognormal(4, 1.5, (120, 1)) * RANDOM.uniform(1, 1.3, (120, 5)))
GENES = GENES.add_prefix("s").rename("g{}".format).rename_axis("gene").reset_index()
ITEMS = pd.DataFrame(RANDOM.integers(1, 6, (ROWS, 8)), columns=[*"abcdefgh"])
PATIENTS = TWO.iloc[np.arange(ROWS) // 3].assign(patient=[f"P{n // 3}" for n in range(ROWS)])
PATIENTS["a"] += RANDOM.normal(0, 0.3, ROWS)
DRIFTING = pd.DataFrame(RANDOM.normal(size=(200, 4)).cumsum(axis=0), columns=[*"abcy"])
SHORT = {"--folds": "2", "--model": "knn", "--scaling": "column"}


def with_cells(table, column, *cells):
    return table.assign(**{column: [*cells, *table[column][len(cells) :]]})


GAP, BLANK = with_cells(TWO, "a", None), TWO.assign(a=[None] * 35 + [1.5])
LOST = THREE.assign(a=THREE["a"].where(THREE["y"] != "x"))
# The table, its flags, and where the advice stands in the message.
CASES = [
    (THREE, "--metric=auc", r"Give (--metric \w+)"),
    (THREE, "--metric=auc", r"keep two with (--where .*)\."),
    (TWO, "--metric=rmse", r"Give (--metric \w+)"),
    (NUMBER, "--target=y --metric=balanced", r"Give (--metric \w+)"),
    (NUMBER, "--target=y --task=classify", r"give (--task regress)"),
    (TWO, "--task=regress --target=y", r"give (--task classify)"),
    (TWO.assign(y="in"), "--target=y", r"give (--no-target)"),
    (TWO, "--model=ridge", r"Give (--model \w+)"),
    (NUMBER, "--target=y --model=lda", r"Give (--model \w+)"),
    (BARE, "--no-target --components=1 --rotate=varimax", r"Give (--components 2)"),
    (BARE, "--no-target --components=1 --rotate=varimax", r"(leave out --rotate)"),
    (TWO, "--no-target --task=classify", r"(Leave out --no-target)"),
    (GAP, "--missing=error", r"give (--missing drop)"),
    (GAP, "--missing=error", r"or (--missing impute)"),
    (BLANK, "--missing=drop", r"Try (--missing impute)"),
    (LOST, "--missing=drop", r"(Leave out --missing) drop"),
    (with_cells(TWO, "a", np.inf), "", r"give (--na \S+)"),
    (with_cells(TWO, "a", "<0.5"), "", r"Give (--below-limit \w+)"),
    (with_cells(TWO, "a", -999, -999), "--as-is", r"give (--na=\S+)"),
    (with_cells(TWO, "a", 0, 0).rename(columns={"a": "O2, %"}), "", r"give (--na .*)"),
    (with_cells(TWO, "y", "NA", "NA", "NA"), "", r"(--keep-labels=\w+)"),
    (with_cells(TWO, "y", "NA", "NA", "NA"), "", r"(--na=\w+)"),
    (
        "a;b\n" + "".join(f"1,{n}25;2,{n * n % 7}50\n" for n in range(9)),
        "--no-target",
        r"(--decimal \.)",
    ),
    (
        "a;b\n" + "".join(f"1,{n}25;2,{n * n % 7}50\n" for n in range(9)),
        "--no-target",
        r"(--decimal ,)",
    ),
    (BARE.assign(soil=TWO["y"]), "--target=a --categories=drop", r"(--categories encode)"),
    (ITEMS.div(3).assign(secs=BARE["a"] * 9), "--no-target", r"give (--ignore=.*)"),
    (BARE.assign(year=[2019, 2023] * 18), "--no-target", r"give (--ignore=.*)"),
    (GENES, "--no-target", r"give (--transpose)"),
    (GENES.assign(mz=RANDOM.random(120)), "--no-target --transpose", r"give (--ignore=.*)"),
    (LONG, "--no-target", r"give (--pivot '.*')\."),
    (LONG.assign(sd=LONG["value"] / 7), "--no-target", r"give (--pivot '.*')\."),
    (PATIENTS, "--as-is", r"(--group '\w+')"),
    (DRIFTING, "--target=y --repeats=2", r"(Leave out --repeats)"),
    (DRIFTING, "--target=y --repeats=2", r"give (--as-is)"),
    (DRIFTING, "--target=y --as-is", r"(--time \w+)"),
    (TWO.assign(day=["spring", "summer", "fall"] * 12), "--time=day", r"give (--time row)"),
]


pytestmark = pytest.mark.usefixtures("few_trees")


def outcome(path, flags):
    """The exit code, and each message."""
    base = {} if "--no-target" in flags else SHORT
    words = [word for pair in (base | flags).items() for word in pair if word]
    words += [] if "--components" in flags else ["--sweep=1"]
    result = cli("run", path, *words, "--no-baselines", "--format=json")
    if result.exit_code:
        return result.exit_code, [" ".join(result.stderr.split())]
    return 0, [note["message"] for note in json.loads(result.stdout)["notes"]]


def parsed(text):
    """A flag, with any value."""
    first, *value = shlex.split(text)
    return {first: value[0]} if value else dict([first.partition("=")[::2]])


@pytest.mark.parametrize(("table", "flags", "advice"), CASES, ids=[case[2] for case in CASES])
def test_advice_works(saved, table, flags, advice):
    path, flags = saved(table), dict(each.partition("=")[::2] for each in flags.split())
    _, said = outcome(path, flags)
    found = [match for each in said if (match := re.search(advice, each))]
    assert found, said
    if found[0][1].lower().startswith("leave out"):
        del flags[found[0][1].split()[-1]]
    else:
        flags |= parsed(found[0][1])
    code, after = outcome(path, flags)
    assert code == 0, after
    assert found[0].string not in after


def test_the_words_that_are_advised_for_levels_work(saved):
    path = saved(
        ITEMS.replace({1: "few", 2: "some", 3: "much", 4: "most", 5: "all"}).join(NUMBER.y)
    )
    [message] = [each for each in outcome(path, {"--no-target": ""})[1] if "--levels" in each]
    words = ",".join(re.findall(r"'(\w+)'", message.partition("holds")[2]))
    code, after = outcome(path, {"--no-target": "", "--levels": words})
    assert code == 0
    assert "Turned the words of 8 columns into 1 to 5." in after


@pytest.mark.parametrize("where", ["ion kind=a,b", "ION KIND=b,a"])
def test_an_oversized_pivot_is_cut_by_where_as_advised(saved, monkeypatch, where):
    monkeypatch.setattr("pcabench.tables.limits.MAX_CELLS", 1000)
    wider = pd.concat([LONG, LONG[:ROWS].assign(**{"ion kind": [f"d{n}" for n in range(ROWS)]})])
    path, flags = saved(wider), {"--no-target": "", "--pivot": "ion kind,value"}
    _, [message] = outcome(path, flags)
    assert ("--where" in message, "Parquet" in message) == (True, False)
    assert outcome(path, flags | {"--where": where})[0] == 0
