"""The layouts of stored probabilities."""

import numpy as np
import pytest

from comparelearn.store import Attribute, Store, database
from comparelearn.store.bulk import insert_many


@pytest.fixture
def stored(tmp_path):
    def store(table):
        with Store(tmp_path / "workspace").write() as now:
            digests = [row.to_bytes(4) for row in range(len(table))]
            now.images.append(digests, {"final": np.ones((len(table), 1))})
            words = [f"word{number}" for number in range(table.shape[1] - 1)]
            now.concepts.put_attribute(Attribute("a", words, "x"), now.concepts.save_model({}))
            now.concepts.attributes()["a"].scores.write(0, table)
        return Store(tmp_path / "workspace").read(lambda now: now.concepts.attributes()["a"].scores)

    return store


def test_a_lone_concept_takes_four_bytes_and_is_precise_at_both_ends(stored):
    table = np.array([[1e-30, 1], [1, 1e-30], [0.5, 0.5], [0.25, 0.75], [0, 1], [1, 0]])
    scores = stored(table)
    assert scores.matrix.path.stat().st_size == 4 * len(table)
    np.testing.assert_allclose(scores.read(slice(0, len(table))), table, rtol=1e-6)


@pytest.mark.parametrize("values", [2, 64, 65, 500])
def test_likely_values_come_back_exactly_and_the_rest_keep_their_sum(stored, values):
    table = np.random.default_rng(values).dirichlet(np.full(values + 1, 0.05), 40)
    scores, rows = stored(table), slice(0, 40)
    found, is_likely = scores.read(rows), table > 1 / 24
    np.testing.assert_allclose(found[is_likely], table[is_likely], rtol=1e-6)
    np.testing.assert_allclose(found[:, -1], table[:, -1], rtol=1e-6, atol=1e-30)
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-5)
    assert scores.matrix.row_bytes <= 4 * 65
    named = found[:, [1, 0]]
    expected = np.column_stack([named, 1 - named.sum(axis=1)])
    np.testing.assert_allclose(scores.read(rows, [1, 0]), expected, atol=1e-5)


def test_a_bulk_insert_keeps_the_tables_indexes():
    with database.connect(":memory:") as db:
        db.execute("CREATE TABLE t (a PRIMARY KEY, b); CREATE INDEX by_b ON t (b)")
        schema = db.execute("SELECT name, sql FROM sqlite_master").fetchall()
        insert_many(db, "t", ((n, -n) for n in range(30_000)), 30_000)
        assert db.execute("SELECT name, sql FROM sqlite_master").fetchall() == schema
        assert db.execute("SELECT a FROM t INDEXED BY by_b WHERE b = -7").fetchall() == [(7,)]
