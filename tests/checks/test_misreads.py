"""Columns that are no measurement, zeros that are gaps, and layouts, each beside a look-alike."""

import numpy as np
import pandas as pd
import pytest
from reading import notes_of, planned, read

from pcabench import InputError

ROWS, RANDOM = 200, np.random.default_rng(0)
BASE = pd.DataFrame(RANDOM.normal(size=(ROWS, 3)), columns=["a", "b", "c"])
WEIGHTS = RANDOM.lognormal(0, 0.8, ROWS)


def plan_with(**columns):
    return planned(BASE.assign(**columns), classify=False)


def said(data, **options):
    """The error, or else the warnings."""
    try:
        notes = planned(data, classify=False, **options).notes
    except InputError as error:
        return str(error)
    return " ".join(note.message for note in notes if note.level == "warning")


def whole(low, high):
    return RANDOM.integers(low, high, ROWS)


@pytest.mark.parametrize(
    "column",
    [
        {"hhid": whole(10**6, 10**7)},
        {"SEQN": 83_000 + whole(1, 4).cumsum()},
        {"accession": 500_000 + whole(1, 30).cumsum()},
        {"custid": RANDOM.choice(10**7, ROWS, replace=False)},
        {"invoiceno": RANDOM.choice(10**7, ROWS, replace=False)},
    ],
    ids=lambda column: next(iter(column)),
)
def test_an_identifier_is_left_out(column):
    plan = plan_with(**column)
    assert plan.data.dataset.feature_names == [*BASE]
    assert "identifier" in notes_of(plan)["left-out-columns"]


@pytest.mark.parametrize(
    "column",
    [
        {"lipid": whole(120, 300)},
        {"price": np.sort(RANDOM.lognormal(12, 1, ROWS).round())},
        {"acid": RANDOM.lognormal(12, 1, ROWS).round()},
        {"weight": RANDOM.normal(70, 9, ROWS)},
        {"wgt": RANDOM.normal(70, 9, ROWS)},
        {"fwt": RANDOM.normal(12, 2, ROWS), "dwt": RANDOM.normal(3, 0.4, ROWS)},
        {"birthwt": RANDOM.normal(3300, 400, ROWS)},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_measurement_that_looks_like_bookkeeping_is_kept(column):
    assert plan_with(**column).data.dataset.feature_names == [*BASE, *column]


@pytest.mark.parametrize(
    "design",
    [
        {"WTMEC2YR": WEIGHTS * 3e4, "SDMVPSU": whole(1, 3), "SDMVSTRA": whole(119, 134)},
        {"pspwght": WEIGHTS / WEIGHTS.mean()},
        {"_LLCPWT": WEIGHTS * 500, "_PSU": whole(1, 40)},
        {"fnlwgt": (WEIGHTS * 2e5).round()},
        {"plot_weight": WEIGHTS * 40, "stratum": whole(1, 6)},
    ],
    ids=lambda design: next(iter(design)),
)
def test_a_surveys_design_is_left_out(design):
    plan = plan_with(weight=RANDOM.normal(70, 9, ROWS), **design)
    assert plan.data.dataset.feature_names == [*BASE, "weight"]
    assert "unweighted" in notes_of(plan)["not-measurement"]


def with_zeros(values, count):
    return np.where(RANDOM.permutation(ROWS) < count, 0, values)


@pytest.mark.parametrize(
    ("values", "count"),
    [
        (RANDOM.normal(1013, 8, ROWS), 3),
        (RANDOM.normal(7.2, 0.5, ROWS).round(1), 60),
        (whole(1950, 2020), 12),
        (RANDOM.normal(-71, 0.4, ROWS), 5),
    ],
    ids=["pressure", "pH", "built", "longitude"],
)
def test_far_zeros_are_named_with_the_flag(values, count):
    frame = BASE.assign(v=with_zeros(values, count))
    assert "--na v=0" in said(frame)
    plan = planned(frame, classify=False, na="v=0")
    assert np.isnan(plan.data.dataset.features).sum() == count
    assert "missing-code" not in notes_of(plan)


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.poisson(4, ROWS),
        with_zeros(RANDOM.lognormal(4, 0.8, ROWS), 50),
        with_zeros(RANDOM.gamma(0.8, 6, ROWS), 90),
        with_zeros(-RANDOM.lognormal(4, 0.8, ROWS), 50),
        RANDOM.normal(0, 9, ROWS).round(),
    ],
    ids=["count", "spent", "rain", "owed", "change"],
)
def test_true_zeros_get_no_message(values):
    assert "missing-code" not in notes_of(plan_with(v=values))


@pytest.mark.parametrize(
    "times",
    [(90, 60, 30, 12, 5, 2, 0, 1), (110, 50, 25, 9, 4, 0, 0, 2), (0, 80, 70, 40, 9, 0, 0, 1)],
)
def test_a_count_of_seven_is_no_code(times):
    counts = {name: RANDOM.permutation(np.repeat(range(8), times)) for name in ("eggs", "visits")}
    assert "missing-code" not in notes_of(plan_with(**counts))


def abundances(features, samples, spread=1.5):
    """A row for each feature, which keeps its level from sample to sample."""
    values = RANDOM.lognormal(5, spread, (features, 1))
    values = values * RANDOM.lognormal(0, 0.2, (features, samples))
    frame = pd.DataFrame(values.round(2)).add_prefix("s")
    return frame.set_axis([f"f{n}" for n in range(features)]).rename_axis("name")


@pytest.mark.parametrize(
    ("about", "first"),
    [
        ({"kDa": RANDOM.uniform(10, 300, 80), "coverage": RANDOM.uniform(1, 90, 80)}, True),
        ({"boiling": RANDOM.uniform(50, 400, 80)}, True),
        ({"pvalue": RANDOM.random(80), "logFC": RANDOM.normal(size=80)}, False),
        ({}, True),
    ],
)
def test_columns_that_describe_the_features_are_no_samples(saved, about, first):
    samples = abundances(80, 8)
    table = samples.assign(**about)[[*about, *samples] if first else [*samples, *about]]
    message = said(saved(table.to_csv()), transpose=True)
    assert message.partition("--ignore=")[2] == ",".join(about)


@pytest.mark.parametrize("shape", [(20, 6), (14, 9), (45, 12), (20, 40)])
def test_a_short_table_of_features_in_rows_is_doubted(saved, shape):
    path = saved(abundances(*shape).to_csv())
    assert "--transpose" in said(path)
    assert "--transpose" not in said(path, transpose=True)


@pytest.mark.parametrize("codes", [[0] * 5 + [1] * 5, [1, 2, 3] * 4, [-1, 1] * 15])
def test_a_first_row_of_numeric_labels_is_seen(saved, codes):
    table = pd.DataFrame([codes, *RANDOM.normal(size=(7, len(codes)))]).add_prefix("m")
    table = table.set_axis(["dx", *"abcdefg"]).rename_axis("name")
    assert "--transpose" in said(saved(table.to_csv()))


@pytest.mark.parametrize(
    "values",
    [
        RANDOM.normal(60, 12, (20, 1)) + RANDOM.normal(0, 4, (20, 6)),
        RANDOM.lognormal(0, 1, (20, 1)) * RANDOM.normal(1, 0.1, (20, 5)) * 10.0 ** np.arange(5),
        RANDOM.poisson(3, (20, 40)),
    ],
    ids=["marks", "body sizes", "species"],
)
def test_a_short_upright_table_is_left_alone(saved, values):
    table = pd.DataFrame(values, [f"site {x}" for x in range(20)]).add_prefix("v")
    assert "--transpose" not in said(saved(table.rename_axis("name").to_csv()))


def long_table(samples, names, **values):
    index = pd.MultiIndex.from_product([samples, names], names=["unit", "what"])
    return pd.DataFrame({x: make(len(index)) for x, make in values.items()}, index).reset_index()


@pytest.mark.parametrize(
    "table",
    [
        long_table([f"w{n}" for n in range(12)], [*"KPNS"], mgl=RANDOM.random, sd=RANDOM.random),
        long_table(range(101, 131), ["hb", "alt", "crp"], level=RANDOM.random, se=RANDOM.random),
        long_table(
            [f"p{n}" for n in range(15)],
            ["oak", "ash", "elm", "yew"],
            cover=RANDOM.random,
            stems=lambda size: RANDOM.poisson(20, size),
        ),
    ],
    ids=["water", "blood", "trees"],
)
def test_a_long_table_with_two_columns_of_numbers_is_doubted(saved, table):
    assert f"--pivot 'what,{table.columns[2]}'" in said(saved(table))


@pytest.mark.parametrize(
    ("header", "sep"),
    [
        ("FID IID PAT MAT SEX PHENOTYPE", " "),
        ("FID IID PAT MAT SEX PHENOTYPE", "\t"),
        ("IID PAT MAT SEX PHENO1", "\t"),
    ],
)
def test_plinks_pedigree_is_no_genotype(saved, header, sep):
    names = [f"cow{n}" for n in range(ROWS)]
    cells = [names, names, 0, 0, whole(1, 3), RANDOM.normal(30, 4, ROWS)][-len(header.split()) :]
    snps = {f"BTA{n}_G": RANDOM.binomial(2, 0.3, ROWS) for n in range(12)}
    table = pd.DataFrame(dict(zip(header.split(), cells, strict=True)) | snps)
    path = saved(table.to_csv(sep=sep, index=False), "herd.raw")
    assert planned(path, classify=False).data.dataset.feature_names == [*snps]


def worded(*scales):
    return BASE.assign(**{f"q{at}": RANDOM.choice(x.split(), ROWS) for at, x in enumerate(scales)})


@pytest.mark.parametrize(
    "scale",
    ["nie selten oft immer", "absent trace present abundant dominant", "bronze silver gold"],
)
def test_items_that_share_any_words_are_a_scale(saved, scale):
    path = saved(worded(*[scale] * 4))
    assert "--levels" in said(path)
    assert len(read(path, classify=False, levels=scale.split()).feature_names) == 7


@pytest.mark.parametrize(
    "scales",
    [
        ["ja nein"] * 4,
        ["yes no unsure"] * 4,
        ["red blue other"] * 3 + ["bus car other"] * 3,
        ["yes no", "yes no", "yes no", "own rent no", "male female"],
    ],
)
def test_words_that_are_no_one_scale_get_no_advice(scales):
    assert "--levels" not in said(worded(*scales))
