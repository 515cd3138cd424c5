import contextlib
import gzip
import json
import os
import pickle
import random
import re
import subprocess
import sys
from functools import partial

import joblib
import lightgbm as lgb
import pytest
import xgboost as xgb

import id3gen
from id3gen import InputError
from id3gen.importers import files
from tests.importers.agreement import XGBOOST_STORES_CATEGORY_NAMES, mixed
from tests.support import cli

FUZZ_CASES = int(os.environ.get("ID3GEN_FUZZ_CASES", 250))
# What an import without a sample needs to be told.
NAMES = {
    "xgb.json": {}
    if XGBOOST_STORES_CATEGORY_NAMES
    else {"categories": "site=Cellar,hall,roof,yard"},
    "lgb.txt": {},
}
ODD_VALUES = ["-1", "0", "1", "7", "-9", "1e999", "NaN", "2147483647", "9" * 30, "0.5", "", "[]"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder with one model of each library, their rows, and the models."""
    folder = tmp_path_factory.mktemp("models")
    X, y = mixed(200)
    X = X.astype({"site": "category"})
    first = xgb.XGBClassifier(n_estimators=1, max_depth=3, enable_categorical=True, n_jobs=1)
    second = lgb.LGBMClassifier(n_estimators=1, min_data_per_group=5, n_jobs=1, verbose=-1)
    first.fit(X, y).save_model(folder / "xgb.json")
    second.fit(X, y).booster_.save_model(folder / "lgb.txt")
    return folder, X, {"xgb.json": first, "lgb.txt": second}


@pytest.mark.parametrize("name", ["xgb.json", "lgb.txt"])
def test_the_command_needs_none_of_the_libraries(saved, name, tmp_path):
    folder, X, sources = saved
    expected = [["low", "mid", "high"][k] for k in sources[name].predict(X)]
    if name == "xgb.json" and not XGBOOST_STORES_CATEGORY_NAMES:
        X = X.assign(site=X.site.cat.codes.where(X.site.notna()))
    X.assign(state=expected).to_csv(tmp_path / "rows.csv", index=False)
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['xgboost', 'lightgbm', 'sklearn', 'pandas',"
        " 'scipy'])); from id3gen.cli.main import main; main()"
    )
    arguments = ["import", folder / name, "rows.csv", "--classes", "low,mid,high"]
    result = subprocess.run(
        [sys.executable, "-c", program, *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert "200 of 200 sample rows" in result.stdout, result.stderr
    model = id3gen.load(tmp_path / "model.json")
    assert model.predict(X).tolist() == expected
    assert (model.schema.label, model.schema.features[2].type) == ("state", "int32")


def test_ubjson_gives_the_model_that_json_gives(saved, tmp_path):
    folder, X, sources = saved
    sources["xgb.json"].save_model(tmp_path / "xgb.ubj")
    binary, text = (
        id3gen.import_model(path, X) for path in (tmp_path / "xgb.ubj", folder / "xgb.json")
    )
    assert binary.fingerprint == text.fingerprint
    assert (binary.predict(X) == sources["xgb.json"].predict(X)).all()


def test_damaged_ubjson_gives_one_error_or_a_valid_model(saved, tmp_path):
    content, rng = saved[2]["xgb.json"].get_booster().save_raw("ubj"), random.Random(0)
    path = tmp_path / "xgb.ubj"
    for damaged in (content[:-1], content[:500], content + b"}"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged XGBoost model"):
            id3gen.import_model(path)
    for _ in range(FUZZ_CASES // 4):
        at = rng.randrange(len(content))
        path.write_bytes(content[:at] + rng.randbytes(1) + content[at + 1 :])
        with contextlib.suppress(InputError):
            id3gen.import_model(path, **NAMES["xgb.json"])


def test_a_model_without_names_takes_them_from_the_sample(tmp_path):
    (tmp_path / "lgb.txt").write_text(chain(3).replace("names=x", "names=Column_0"))
    (tmp_path / "rows.csv").write_text("a,b\n1,0.5\n2,2.5\n")
    for label, feature in [(None, ("a", "int32")), ("a", ("b", "float32"))]:
        schema = id3gen.import_model(
            tmp_path / "lgb.txt", tmp_path / "rows.csv", label=label
        ).schema
        assert [(f.name, f.type) for f in schema.features] == [feature]
        assert schema.label == (label or "b")


def test_the_source_is_never_replaced(saved, tmp_path):
    content = (saved[0] / "xgb.json").read_bytes()
    (tmp_path / "model.json").write_bytes(content)
    cli("import", "model.json", cwd=tmp_path, code=2)
    assert (tmp_path / "model.json").read_bytes() == content


@pytest.mark.parametrize("name", ["xgb.json", "lgb.txt"])
def test_files_as_windows_and_editors_save_them(saved, name, tmp_path):
    text = (saved[0] / name).read_text()
    text = json.dumps(json.loads(text), indent=2) if name == "xgb.json" else text
    clean = id3gen.import_model(saved[0] / name, **NAMES[name])
    (tmp_path / "model").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert id3gen.import_model(tmp_path / "model", **NAMES[name]).fingerprint == clean.fingerprint


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickle_is_refused_unopened(protocol, tmp_path):
    (tmp_path / "m.json").write_bytes(pickle.dumps(MakesAFolder(tmp_path / "ran"), protocol))
    with pytest.raises(InputError, match=r"is a pickle.*id3gen\.convert"):
        id3gen.import_model(tmp_path / "m.json")
    assert not (tmp_path / "ran").exists()


def test_other_files_are_named(saved, tmp_path):
    folder, _, sources = saved
    first, second = sources["xgb.json"].get_booster(), sources["lgb.txt"].booster_
    for write, words in [
        (lambda path: joblib.dump(first, path, compress=3), "joblib: that is a pickle"),
        (lambda path: path.write_bytes(gzip.compress(b"tree\n")), "compressed"),
        (lambda path: path.write_bytes(b"binf" + bytes(99)), "binary format of XGBoost 1"),
        (lambda path: path.write_bytes(b"CBM1" + bytes(99)), "CatBoost's own format"),
        (lambda path: first.dump_model(path), "an XGBoost dump"),
        (lambda path: first.dump_model(path, dump_format="json"), "an XGBoost dump"),
        (lambda path: path.write_text(json.dumps(second.dump_model())), "a LightGBM dump"),
        (
            partial(id3gen.import_model(folder / "lgb.txt").save, force=True),
            "an id3gen model already",
        ),
        (lambda path: path.write_text(""), "neither"),
        (lambda path: path.write_text("a,b\n1,2\n"), "neither"),
        (lambda path: path.write_text('{"learner":' + "[" * 1_000_000), "nested too deeply"),
        (lambda path: os.truncate(path, files.MAX_FILE_BYTES + 1), "over the limit"),
        (lambda path: path.unlink(), "cannot read"),
    ]:
        write(tmp_path / "model")
        with pytest.raises(InputError, match=words):
            id3gen.import_model(tmp_path / "model")


def chain(depth):
    """A LightGBM file whose one tree has a leaf at each depth."""
    tests = range(depth)
    arrays = {
        "split_feature": [0] * depth,
        "split_gain": [1] * depth,
        "threshold": tests,
        "decision_type": [2] * depth,
        "left_child": [~test for test in tests],
        "right_child": [*tests[1:], ~depth],
        "leaf_value": range(depth + 1),
        "leaf_count": [1] * (depth + 1),
        "internal_count": [1] * depth,
    }
    lines = "\n".join(f"{name}={' '.join(map(str, values))}" for name, values in arrays.items())
    return (
        "tree\nnum_class=1\nnum_tree_per_iteration=1\nmax_feature_idx=0\nobjective=regression\n"
        f"feature_names=x\nfeature_infos=[0:1]\n\nTree=0\nnum_leaves={depth + 1}\n{lines}\n"
        "\nend of trees\n"
    )


def test_deep_trees_and_loops(tmp_path):
    path = tmp_path / "lgb.txt"
    path.write_text(chain(1200))
    assert id3gen.import_model(path).predict([[1100.5], [1e9]]).tolist() == [1101, 1200]
    for text, words in [
        (chain(50_000), "deeper than"),
        (chain(3).replace("right_child=1 2 -4", "right_child=1 0 -4"), "two tests lead to one"),
        (chain(3).replace("right_child=1 2 -4", "right_child=-4 2 1"), "has a loop"),
        (chain(3).replace("max_feature_idx=0", "max_feature_idx=2000000000"), "over the limit"),
    ]:
        path.write_text(text)
        with pytest.raises(InputError, match=words):
            id3gen.import_model(path)


def damage(text, rng):
    start, kind = rng.randrange(len(text)), rng.random()
    if kind < 0.1:
        return text[:start]
    if kind < 0.25:
        return text[:start] + text[start + rng.choice([1, 2, 30]) :]
    token = rng.choice(list(re.finditer(r"-?[\d.]+(E-?\d+)?|\[[^][]*\]|[a-z_]{4,}", text)))
    return text[: token.start()] + rng.choice(ODD_VALUES) + text[token.end() :]


@pytest.mark.parametrize("name", ["xgb.json", "lgb.txt"])
def test_a_damaged_file_gives_one_error_or_a_valid_model(saved, name, tmp_path):
    text = re.sub(r"(?s)parameters:.*end of parameters", "", (saved[0] / name).read_text())
    rng, models = random.Random(0), []
    for _ in range(FUZZ_CASES):
        (tmp_path / name).write_text(damage(text, rng))
        with contextlib.suppress(InputError):
            models.append(id3gen.import_model(tmp_path / name, **NAMES[name]))
    assert 0 < len(models) < FUZZ_CASES
    for model in models:
        model.save(tmp_path / "model.json")
        assert id3gen.load(tmp_path / "model.json").fingerprint == model.fingerprint


def test_wrong_options_are_named(saved):
    for options, words in [
        ({"classes": "a,b"}, "2 names, but the model has 3 classes"),
        ({"type": "lod=int8"}, "Did you mean 'load'"),
        ({"type": "category"}, "the model says what is a category"),
        ({"categories": "load=1,2"}, "'load' is no category column"),
        ({"categories": "site"}, "takes COL=A,B"),
        ({"leaf_bits": 9}, "Choose one of"),
    ]:
        with pytest.raises(InputError, match=words):
            id3gen.import_model(saved[0] / "xgb.json", **NAMES["xgb.json"] | options)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("xgb.json", '"parents":', '"slopes":[],"parents":', "field 'slopes'"),
        ("xgb.json", '"tree_info":', '"scale":2,"tree_info":', "field 'scale'"),
        ("xgb.json", '"num_target":', '"link":"x","num_target":', "field 'link'"),
        ("xgb.json", r'"split_type":\[\d', '"split_type":[2', "split_type 2"),
        ("lgb.txt", "version=v4", "version=v5", "version 'v5'"),
        ("lgb.txt", "label_index=", "offset=1\nlabel_index=", "field 'offset'"),
        ("lgb.txt", "shrinkage=", "slope=1\nshrinkage=", "field 'slope'"),
        ("lgb.txt", r"decision_type=\d+", "decision_type=18", "decision_type 18"),
        ("lgb.txt", "num_class:3", "num_class:3 shift:1", "setting 'shift'"),
    ],
)
def test_what_is_unknown_is_refused_by_name(saved, name, old, new, words, tmp_path):
    (tmp_path / name).write_text(re.sub(old, new, (saved[0] / name).read_text(), count=1))
    with pytest.raises(InputError, match=f"does not know .*{words}"):
        id3gen.import_model(tmp_path / name, saved[1])
