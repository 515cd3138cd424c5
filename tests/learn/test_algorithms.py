from typing import get_args

import pytest

from id3gen.common.errors import InputError
from id3gen.common.options import parse_options
from id3gen.learn.algorithms import ALGORITHMS, AlgorithmName
from id3gen.learn.options import LearnOptions, check_options
from id3gen.model.tasks import REGRESSION
from tests.learn.tables import learn, mixed_table


def test_every_name_has_a_record():
    assert tuple(ALGORITHMS) == get_args(AlgorithmName)


@pytest.mark.parametrize("algorithm", ALGORITHMS.values(), ids=ALGORITHMS)
def test_a_record_names_real_options_and_its_defaults_are_those_used(algorithm):
    assert set(algorithm.own_options) <= set(LearnOptions.__struct_fields__)
    data = mixed_table(0, 100)
    explicit = learn(data, algorithm.name, **algorithm.defaults)
    assert explicit.fingerprint == learn(data, algorithm.name).fingerprint


@pytest.mark.parametrize("name", ALGORITHMS)
def test_only_id3_and_c45_refuse_regression(name):
    (options,) = parse_options({"algorithm": name}, LearnOptions)
    if name in ("id3", "c45"):
        with pytest.raises(InputError, match="learns classes"):
            check_options(options, REGRESSION)
    else:
        assert learn(mixed_table(0, 100, classes=0), name).link == "identity"
