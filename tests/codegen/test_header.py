"""Random models against their compiled headers."""

import pytest

from tests.codegen.compiling import check_on_host, check_syntax, write_headers
from tests.random_models import random_model

both_back_ends = pytest.mark.parametrize("optimize", ["size", "speed"])


@both_back_ends
def test_random_models_agree_with_the_host_under_sanitizers(tmp_path, optimize):
    check_on_host(tmp_path, [random_model(seed) for seed in range(40)], optimize)


@both_back_ends
def test_no_compiler_warns(tmp_path, optimize):
    check_syntax(tmp_path, write_headers(tmp_path, map(random_model, range(40, 70)), optimize))
