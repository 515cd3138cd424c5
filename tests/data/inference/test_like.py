import numpy as np
import pandas as pd
import pytest

import id3gen
from id3gen import InputError
from tests.window_models import motion_table

QUICK = {"algorithm": "cart", "prune": "none", "holdout": 0}


def table(states=("OK", "WARM"), modes=("eco", "full"), rows=60):
    index = np.arange(rows)
    return pd.DataFrame(
        {
            "mode": np.array(modes)[index // len(states) % len(modes)],
            "level": index % len(states) * 10 + index % 7,
            "volts": index % 5 / 4,
            "note": index * 7 % 3,
            "state": np.array(states)[index % len(states)],
        }
    )


def train(data, y=None, **options):
    return id3gen.train(data, y, **QUICK | options)


def fields(model):
    return [(f.name, f.type, f.categories, f.nullable) for f in model.schema.features]


@pytest.fixture(scope="module")
def old():
    return train(table(), type="level=uint8", drop="note", missing="volts=-1")


@pytest.mark.parametrize("in_file", [False, True])
def test_what_is_old_stays_and_what_is_new_follows(old, in_file, tmp_path):
    new = table(("FAULT", "OK", "WARM"), ("boost", "Eco", "full")).assign(amps=0.5)
    new = new[["state", "amps", "volts", "note", "level", "mode"]]
    new.loc[0, "volts"] = -1
    new.to_csv(tmp_path / "new.csv", index=False)
    old.save(tmp_path / "old.json")
    model = (
        train(tmp_path / "new.csv", like=tmp_path / "old.json") if in_file else train(new, like=old)
    )
    assert model.schema.classes == ("OK", "WARM", "FAULT")
    assert fields(model) == [
        ("mode", "uint8", ("eco", "full", "boost"), False),
        *fields(old)[1:],
        ("amps", "float32", (), False),
    ]
    assert model.predict(new).tolist() == new.state.tolist()
    assert np.isnan(model.features_of(new)[0, 2])


def test_the_same_table_gives_the_same_model(old):
    assert train(table(), like=old).fingerprint == old.fingerprint


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart", "forest", "boost"])
def test_a_class_or_category_that_has_vanished_keeps_its_number(old, algorithm, caplog):
    new = table(("FAULT", "WARM"), ("full",))
    options = {"algorithm": algorithm, "class_weight": "balanced"}
    model = id3gen.train(new, like=old, **options)
    assert model.schema.classes == ("OK", "WARM", "FAULT") and fields(model) == fields(old)
    assert model.predict(new).tolist() == new.state.tolist()
    assert "no row has the class" in caplog.text


def test_an_empty_column_keeps_its_field(old):
    assert fields(train(table().assign(mode=None, volts=np.nan), like=old)) == fields(old)


def test_a_column_that_has_vanished_is_refused_until_it_is_dropped(old):
    with pytest.raises(InputError, match=r"reads 'volts'.*--drop volts"):
        train(table().drop(columns="volts"), like=old)
    for new in (table(), table().drop(columns="volts")):
        assert fields(train(new, like=old, drop="volts")) == fields(old)[:2]
    assert train(table(), like=old, keep="note").schema.names[-1] == "note"


@pytest.mark.parametrize(
    ("reading", "words", "remedy"),
    [
        (300, "does not fit the device's uint8", "int16"),
        (0.5, "does not fit the device's uint8", "float"),
        (np.nan, "let 255 mean missing", "uint8"),
    ],
)
def test_a_reading_that_does_not_fit_is_refused_until_the_type_changes(old, reading, words, remedy):
    new = table().astype({"level": float})
    new.loc[3, "level"] = reading
    with pytest.raises(InputError, match=words):
        train(new, like=old)
    level = train(new, like=old, type=f"level={remedy}").schema.features[1]
    assert level.name == "level" and level.type.startswith(remedy)


def test_categories_that_outgrow_their_field(old):
    new = table(modes=[f"m{number}" for number in range(253)], rows=1518)
    with pytest.raises(InputError, match="too many for its uint8"):
        train(new, like=old)
    mode = train(new, like=old, type="mode=category").schema.features[0]
    assert (mode.type, mode.categories[:3]) == ("uint16", ("eco", "full", "m0"))


def test_codes_stay_text_and_spellings_that_differ_stay_apart(tmp_path):
    for name, modes in (("old", ("02", "x")), ("new", ("01", "02", "1"))):
        table(modes=modes).to_csv(tmp_path / f"{name}.csv", index=False)
    old = train(tmp_path / "old.csv")
    new = train(tmp_path / "new.csv", like=old, spellings="keep")
    assert new.schema.features[0].categories == ("02", "x", "01", "1")
    both = train(table(("ok", "Ok", "WARM")), like=old, spellings="keep")
    assert both.schema.classes == ("OK", "WARM", "Ok", "ok")


def test_an_array_takes_the_old_names():
    rows = table()[["level", "volts"]]
    old = train(rows, table().state)
    model = train(rows.to_numpy(), table().state.tolist(), like=old)
    assert fields(model) == fields(old) and model.schema.label == "state"
    assert model.predict(rows.to_numpy()).tolist() == table().state.tolist()


@pytest.mark.parametrize(
    ("states", "classes", "expected"),
    [
        (("FAULT", "OK", "WARM"), "WARM, ok", ("WARM", "OK", "FAULT")),
        (("OK", "WARM"), ["OK", "SPARE", "WARM"], ("OK", "SPARE", "WARM")),
        ((1, 2), "2,7,1", (2, 7, 1)),
        (("a,b", "c"), ["c", "a,b"], ("c", "a,b")),
    ],
)
def test_classes_gives_an_order(states, classes, expected):
    model = train(table(states), classes=classes)
    assert model.schema.classes == expected
    assert model.predict(table(states)).tolist() == table(states).state.tolist()


def test_refusals(old):
    for options, words in [
        ({"classes": "OK,WRM"}, "Correct the spelling"),
        ({"classes": "OK,ok,WARM"}, "each class once"),
        ({"classes": "OK,,WARM"}, "each class once"),
        ({"classes": "OK", "like": old}, "one of the two"),
        ({"classes": "OK", "task": "regress"}, "for classification"),
        ({"like": "absent.json"}, "absent.json"),
    ]:
        with pytest.raises(InputError, match=words):
            train(table(), **options)


def test_tuning(old):
    model = id3gen.tune(table(("FAULT", "OK")), like=old, algorithm="cart", grid={"max_depth": [2]})
    assert model.schema.classes == ("OK", "WARM", "FAULT") and fields(model) == fields(old)


def test_a_window_model_keeps_its_window_and_channels():
    samples = motion_table()
    label = samples.columns[-1]
    first, second, *_ = sorted(set(samples[label]))
    options = {"window": 24, "hop": 8, "smooth": 3, "rate": 50, "features": "statistics"}
    old = train(samples[samples[label] != first], **options)
    new = samples[samples[label] != second].iloc[:, ::-1]
    model = train(new, like=old, features="statistics")
    window = model.schema.window
    assert (window.size, window.hop, window.smooth, window.rate) == (24, 8, 3, 50)
    assert [channel.name for channel in model.schema.channels] == ["ax", "ay", "az"]
    assert model.schema.classes == (*old.schema.classes, first)
    assert set(model.predict(new[new[label] == first])) == {first}
