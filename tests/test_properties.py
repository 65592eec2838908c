import gzip
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from support import labels_of, read

from pcabench.analysis.pca import decompose
from pcabench.analysis.scaling import fit_scaler
from pcabench.experiment.settings import SCALINGS

seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(4, 40), st.integers(3, 30))


def spectrum(table, scaling):
    scaler = fit_scaler(scaling, table)
    return decompose(scaler.apply(table), scaler.removed_offsets)


@given(seeds, shapes, st.sampled_from(SCALINGS))
def test_row_and_column_order_leave_the_spectrum_alone(seed, shape, scaling):
    random = np.random.default_rng(seed)
    table = random.normal(3, 1, shape)
    plain, shuffled = spectrum(table, scaling), spectrum(random.permutation(table), scaling)
    reordered = spectrum(random.permutation(table, axis=1), scaling)
    np.testing.assert_allclose(shuffled.components, plain.components, atol=1e-6)
    for other in (shuffled, reordered):
        np.testing.assert_allclose(other.eigenvalues, plain.eigenvalues, rtol=1e-7)


@given(seeds, shapes, st.sampled_from(SCALINGS))
def test_units_change_the_spectrum_only_as_they_should(seed, shape, scaling):
    random = np.random.default_rng(seed)
    table = random.normal(3, 1, shape)
    unit_shape = {"none": (), "column": shape[1]}.get(scaling, (shape[0], 1))
    units = 10.0 ** random.uniform(-12, 12, unit_shape)
    expected = spectrum(table, scaling).eigenvalues * (units**2 if scaling == "none" else 1)
    np.testing.assert_allclose(spectrum(table * units, scaling).eigenvalues, expected, rtol=1e-7)


@given(seeds, shapes)
def test_column_scaling_gives_the_correlation_matrix(seed, shape):
    table = np.random.default_rng(seed).normal(size=shape)
    pca = spectrum(table, "column")
    rebuilt = pca.components.T * pca.eigenvalues @ pca.components
    np.testing.assert_allclose(rebuilt, np.corrcoef(table.T), atol=1e-10)


@settings(max_examples=150)
@given(
    seed=seeds,
    shape=st.tuples(st.integers(8, 40), st.integers(2, 9)),
    sep=st.sampled_from([",", ";", "\t", "|", " "]),
    decimal=st.sampled_from(".,"),
    header=st.booleans(),
    quoting=st.sampled_from([0, 1, 2]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from(["", "Measurements\n\n", "# exported\n"]),
    below=st.sampled_from(["", "\n\n", "\nEnd.\n"]),
    compressed=st.booleans(),
)
def test_any_spelling_reads_back_the_same_table(
    seed, shape, sep, decimal, header, quoting, line_end, encoding, above, below, compressed
):
    random = np.random.default_rng(seed)
    values = (random.normal(size=shape) * 10.0 ** random.integers(-1, 5, shape[1])).round(5)
    labels = np.resize(["café au lait", "b,1", "C"], shape[0]).tolist()
    frame, position = pd.DataFrame(values).add_prefix("x"), int(random.integers(shape[1] + 1))
    frame.insert(position, "kind", labels)
    text = (
        above
        + frame.to_csv(sep=sep, decimal=decimal, header=header, quoting=quoting, index=False)
        + below
    )
    content = text.replace("\n", line_end).encode(encoding)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        path.write_bytes(gzip.compress(content) if compressed else content)
        dataset = read(path, target="kind" if header else position + 1)
    np.testing.assert_allclose(dataset.features, values, rtol=1e-14)
    assert labels_of(dataset) == labels
