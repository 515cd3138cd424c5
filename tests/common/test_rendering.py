import jinja2
import pytest

from id3gen.common import rendering

TEMPLATE, CONTEXT = "device/predict_probe.c.j2", {"prefix": "m", "answer_type": "int"}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(rendering, "cache_folder", lambda: tmp_path / "cache")
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


def rendered():
    return rendering.new_environment().get_template(TEMPLATE).render(CONTEXT)


def test_a_later_run_does_not_compile_a_template_again(cache, monkeypatch):
    first = rendered()
    monkeypatch.setattr(jinja2.Environment, "compile", None)
    assert rendered() == first


def test_a_cache_that_is_cut_short_or_gone_changes_nothing(cache):
    first = rendered()
    (file,) = cache.iterdir()
    whole = file.read_bytes()
    for length in (0, 16, 30, len(whole) // 2):
        file.write_bytes(whole[:length])
        assert rendered() == first
    file.unlink()
    cache.rmdir()
    assert rendered() == first
