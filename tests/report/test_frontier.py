import numpy as np

import id3gen
from id3gen.report.frontier import frontier_text


def model_with(points, **changes):
    X = np.column_stack([np.zeros(20), np.arange(20), np.zeros(20)])
    frame = dict(zip(("hum", "light", "tilt"), X.T, strict=True))
    model = id3gen.train(frame, np.arange(20) > 9, algorithm="cart", holdout=0)
    keys = ("flash", "cycles", "score", "trees", "splits", "chosen")
    model.about["frontier"] = {
        "board": "uno",
        "metric": "accuracy",
        "unit": "cycles",
        "limits": {"flash": 1024, "cycles": None, "min_score": None},
        "linked": True,
        "interrupted": False,
        "points": [dict(zip(keys, point, strict=True)) for point in points],
    } | changes
    return model


def test_the_frontier_marks_the_choice_and_names_unused_inputs():
    points = [(90, 80, 0.7, 1, 4, False), (1020, 2400, 0.9, 9, 250, True)]
    assert frontier_text(model_with([*points, (2040, 5000, 0.93, 20, 560, False)])) == (
        "On uno: 1,020 of 1,024 bytes of flash, linked with its code; at most 2,400 cycles by "
        "a count, not proven.\n"
        "At 16 MHz, that is 150.0 microseconds.\n"
        "             flash  worst cycles  trees  splits  validation accuracy\n"
        "                90            80      1       4               0.7000\n"
        "chosen       1,020         2,400      9     250               0.9000\n"
        "over budget  2,040         5,000     20     560               0.9300\n"
        "Inputs not used (2 of 3): hum, tilt."
    )


def test_a_bound_and_a_level_frontier_are_said():
    text = frontier_text(model_with([(300, 200, 1.0, 1, 4, True)], linked=False))
    assert "at most 300 of 1,024 bytes of flash (an upper bound" in text
    assert "No larger model that was tried scored better." in text
