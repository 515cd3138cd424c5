import random

from rich.cells import cell_len

from id3gen.report.views.short_names import short_names


def test_names_keep_the_place_where_they_differ():
    names = [f"accelerometer_of_the_left_wrist_{end}" for end in ("x", "y")]
    assert list(short_names([*names, "gyro"], 16).values()) == [
        "accel…ft_wrist_x",
        "accel…ft_wrist_y",
        "gyro",
    ]


def test_any_names_stay_distinct_and_short():
    rng = random.Random(0)
    for _ in range(300):
        stem = rng.choices("ab温", k=rng.randrange(1, 60))
        names = set()
        for _ in range(rng.randrange(1, 5)):
            place = rng.randrange(len(stem))
            names.add("".join([*stem[:place], rng.choice("xy"), *stem[place:]]))
        short = short_names(names, 22)
        assert len(set(short.values())) == len(names)
        assert max(map(cell_len, short.values())) <= 22
