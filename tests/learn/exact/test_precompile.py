import numba

from id3gen.common.compiled import Compiled
from id3gen.data.loading import load_dataset
from id3gen.learn.exact import precompile
from tests.learn.tables import learn
from tests.support import HOST_DATA


def test_the_second_process_makes_the_calls_that_follow_growth(monkeypatch):
    calls, call = set(), Compiled.__call__

    def noted(kernel, *arguments):
        calls.add((kernel.__name__, *map(numba.typeof, arguments)))
        return call(kernel, *arguments)

    monkeypatch.setattr(Compiled, "__call__", noted)
    precompile.prune_a_leaf()
    early = calls.copy()
    learn(load_dataset(HOST_DATA / "penguins.csv"), "auto")
    assert {name for name, *_ in calls - early} - {"_walk"} == {"hash_rows", "grow"}
