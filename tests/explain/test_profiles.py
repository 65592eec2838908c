"""What a result keeps of single rows, on a table of counts with its samples in columns."""

import json

import numpy as np
import pandas as pd
import pytest
from support import cli, run_quick

from pcabench.messages import InputError
from pcabench.store.result_json import read_record

ODD_SAMPLE, ODD_GENE = 5, 17
COUNTS = pd.DataFrame(
    np.random.default_rng(0).poisson(np.geomspace(50, 50_000, 300)[:, None], (300, 12)),
    index=pd.Index([f"g{at}" for at in range(300)], name="gene"),
    columns=[f"s{at}" for at in range(12)],
)
# A deep library raises every count. Only the one gene is odd to the PCA.
COUNTS.iloc[:, ODD_SAMPLE] *= 4
COUNTS.iloc[ODD_GENE, ODD_SAMPLE] = 20


@pytest.fixture
def folder(saved, tmp_path, no_report):
    flags = [
        "--transpose",
        "--no-target",
        "--scaling",
        "row:1e6+log1p",
        "--components",
        "1",
        "--out",
    ]
    assert cli("run", saved(COUNTS.to_csv()), *flags, tmp_path / "out").exit_code == 0
    return tmp_path / "out"


def test_a_rows_columns_are_ranked_as_the_pca_saw_them(folder):
    record = read_record(folder / "result.json")
    ranked, worst = record.profiles.contributions, record.outliers.worst[0]
    assert (worst.name, worst.columns) == (f"s{ODD_SAMPLE}", [f"g{ODD_GENE}"])
    assert ranked.columns[ODD_SAMPLE][0] == record.profiles.odd_columns[ODD_SAMPLE][0] == ODD_GENE
    assert ranked.parts.shape == (12, 8)
    assert (np.diff(ranked.parts) <= 0).all()
    logs = np.log1p(1e6 * COUNTS / COUNTS.sum()).iloc[ODD_GENE]
    difference = logs.iloc[ODD_SAMPLE] - logs.drop(f"s{ODD_SAMPLE}").mean()
    assert ranked.differences[ODD_SAMPLE, 0] == pytest.approx(difference, abs=0.1)


def test_a_stored_ranking_may_be_absent_but_not_point_outside_the_table(folder):
    path = folder / "result.json"
    stored = json.loads(path.read_text())
    stored["profiles"]["contributions"]["columns"][0][-1] = 300
    path.write_text(json.dumps(stored))
    with pytest.raises(InputError, match="profiles"):
        read_record(path)
    del stored["profiles"]["contributions"]
    path.write_text(json.dumps(stored))
    assert read_record(path).profiles.contributions is None


def test_the_samples_of_a_transposed_table_are_not_headed_by_its_corner(folder, saved):
    path = saved(COUNTS.to_csv())
    assert cli("transform", folder, path, "-o", folder.parent / "new.csv").exit_code == 0
    for written in (folder / "scores.csv", folder.parent / "new.csv"):
        assert pd.read_csv(written)["sample"].tolist() == list(COUNTS)
    assert "gene" in run_quick(path, transpose=True, no_target=True, id="gene").scores
