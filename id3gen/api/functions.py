# Generated from docs/api/functions.py.j2 by `python -m docs.api.regenerate`. Do not edit.
# mypy: disable-error-code="empty-body"
"""The signature and docstring of each public function. Importing this loads no NumPy.

The examples run in the repository's root, after `import id3gen`.
"""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from id3gen.api.forwarding import implemented_by
from id3gen.common.files import StrPath

if TYPE_CHECKING:
    import numpy as np

    from id3gen.api.types import Finding, Flashed, Labels, Model, Recording, Rows, Scores, Verdict


def _train() -> Callable[..., "Model"]:
    from id3gen.training.train import train

    return train


@implemented_by(_train)
def train(
    data: "Rows | StrPath",
    y: "Labels | None" = None,
    *,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    label: str | int | None = None,
    label_from: Literal["folder", "top-folder", "name", "stem", "prefix", "first-word", "last-word"]
    | None = None,
    sensors: str | Collection[str] = (),
    task: Literal["classify", "regress", "anomaly"] | None = None,
    normal: str | bool | int | float | Collection[str | bool | int | float] = (),
    drop: str | int | Collection[str | int] = (),
    keep: str | int | Collection[str | int] = (),
    type: str | Collection[str] | Mapping[str, str] = (),
    spellings: Literal["merge", "keep"] | None = None,
    group: str | int | Collection[str | int] | None = None,
    weight: str | int | None = None,
    like: "Model | StrPath | None" = None,
    classes: str | int | float | bool | Collection[str | int | float | bool] = (),
    window: int | str | None = None,
    hop: int | str | None = None,
    smooth: int | None = None,
    events: bool | None = None,
    background: str | int | float | bool | None = None,
    features: str | Collection[str] | None = None,
    ram: int | None = None,
    algorithm: Literal["auto", "id3", "c45", "cart", "forest", "extra-trees", "boost"] = "auto",
    prune: Literal["none", "pessimistic", "reduced-error", "cost-complexity"] | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_samples_leaf: int | None = None,
    min_samples_split: int | None = None,
    min_weight_fraction_leaf: float | None = None,
    max_features: int | float | str | None = None,
    class_weight: str | Mapping[Any, float] | None = None,
    criterion: Literal["gini", "entropy"] | None = None,
    trees: int | None = None,
    learning_rate: float | None = None,
    l2: float | None = None,
    binning: Literal["width", "frequency", "entropy"] | None = None,
    bins: int | None = None,
    min_gain: float | None = None,
    gain_ratio: bool | None = None,
    confidence: float | None = None,
    subtree_raising: bool | None = None,
    alpha: float | None = None,
    surrogates: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    split: Literal["random", "time"] = "random",
    metric: str | None = None,
    board: str | None = None,
    cc: str | None = None,
    cflags: str | None = None,
    calls: str | Collection[str] | None = None,
    flash: int | None = None,
    cycles: int | None = None,
    min_score: float | None = None,
    false_alarms: float | None = None,
    unknown: float | None = None,
) -> "Model":
    """Train a decision tree, a forest or a boosted ensemble.

    With `flash`, `cycles` or `min_score`, search for the best model within that budget. With
    `window`, learn from raw sensor samples. With `task="anomaly"`, learn from normal data alone.

    Args:
        data: The path of a table, a data frame, an array, a dict of columns or a list of dicts.
            Raw samples may also be a list of recordings of any lengths.
        y: The label of each row or recording, if `data` has no label column.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: The device's samples a second; else those of the data's clock or files. Recordings
            at another rate are resampled. Above 0, at most 1,000,000,000.0.
        label: The column to predict, by name or number; else the last.
        label_from: In a folder, what gives a file's class: its folder, the outermost folder,
            its name, that without the last number, that up to the first number, or its first or
            last word.
        sensors: Of a phone's export, the sensors to read; else the motion sensors that all its
            recordings have.
        task: Predict a class or a number, or flag anomalies; else as the label says.
        normal: For anomalies, the labels of normal rows; the rest only test the model.
        drop: Leave a column out. One value or several.
        keep: Keep a column that looks like an ID, a time or a subject.
        type: The device type of a column, or of every numeric one: int8, uint8, int16, uint16,
            int32, uint32, float or category. One value or several.
        spellings: Whether classes or categories such as a and A, or 01 and 1, are one.
        group: Rows that share this column's value are held out together; else those of one
            subject or recording. In Python, also a value for each row or recording.
        weight: The column of row weights.
        like: Keep this earlier model's fields, types, class and category numbers and window,
            and append what is new.
        classes: Number these classes first, in this order.
        window: `data` is raw samples, or a folder of them: learn from windows of this many
            samples, or of a time such as 1.5s. At least 1, at most 16,384.
        hop: From one window to the next, in samples or as 250ms; else half of one. At least 1,
            at most 16,384.
        smooth: Answer with the commonest of the last N classes. At least 1, at most 32.
        events: Answer once for each event, such as a gesture, and not for every window. The hop
            is then 1/16 to 1/8 of a window.
        background: With `events`: the label of everything else.
        features: Use only these: statistics, shape, periodicity, spectrum, correlation.
        ram: The most that the window's state may take; else half the board's RAM. In bytes. At
            least 0.
        algorithm: auto takes the better pruned tree, c45 or cart.
        prune: By default pessimistic for c45, cost-complexity for cart, else none.
        max_depth: Most tests on a path. At least 1.
        max_leaves: Most leaves in a tree. The best splits come first. At least 2.
        min_samples_leaf: Fewest rows in a leaf. By default 2 for c45, else 1. At least 1.
        min_samples_split: Fewest rows in a node that may split. At least 2.
        min_weight_fraction_leaf: The least share of all the weight that a leaf may hold. At
            least 0, at most 0.5.
        max_features: Features tried at a node: a count, a share, sqrt, log2 or all.
        class_weight: balanced, or weights such as fault=10,ok=1.
        criterion: The impurity for cart, forest and extra-trees. By default gini.
        trees: Trees in a forest (by default 10), or rounds of boosting (30). At least 1, at
            most 100,000.
        learning_rate: boost: the step. By default 10 / trees, kept to 0.1-0.3. Above 0, at most
            1.
        l2: boost: the penalty on large leaf values. At least 0.
        binning: id3: equal-width, equal-frequency (the default) or MDL bins.
        bins: Most bins in a numeric column, for id3 (by default 4) and boost (255). At least 2,
            at most 255.
        min_gain: id3: the least information gain of a test, in bits. At least 0.
        gain_ratio: id3: choose tests by gain ratio.
        confidence: c45: lower prunes more. By default 0.25. At least 1e-09, at most 0.5.
        subtree_raising: c45: let a branch replace its parent. On by default.
        alpha: cart: the cost of a leaf. By default cross-validated. At least 0.
        surrogates: cart: most stand-in tests for a missing reading. By default 0. At least 0,
            at most 16.
        seed: Seeds every random choice. At least 0.
        jobs: Threads. By default one for each core. At least -1, at most 4,096.
        holdout: Rows held out to estimate the score: by default 0.3, and 0 for no score. The
            saved model learns from every row. At least 0, below 1.
        folds: Score by K-fold cross-validation. At least 2, at most 100,000.
        split: Hold out random rows (whole groups with `group`), or the latest ones.
        metric: What to make the best: accuracy (the default), mean-recall, f1, or one class's
            recall at a false-alarm rate, such as recall:fault@0.01.
        board: A name from `id3gen boards`, or FILE.toml. Default: microbit.
        cc: The compiler: a gcc or clang, or zig. Default: the model's or the board's.
        cflags: Your build's flags, as "-O3 -flto". Default: the model's or the board's.
        calls: The functions that your program calls, as predict,probabilities. Flash and RAM
            cover them all. Default: the model's, or predict.
        flash: Find the best model that fits this much flash, code included. In bytes. At least
            0.
        cycles: Find the best model that never takes longer than this to answer. At least 0.
        min_score: Find the smallest model that reaches this accuracy, R2, or F1 of events.
            Above 0, at most 1.
        false_alarms: With `task` anomaly, the share of new normal rows to flag: by default
            0.01. Above 0, at most 0.5.
        unknown: Answer unknown for input unlike the training data, and for about this share of
            familiar input. Above 0, at most 0.5.

    Returns:
        The model, trained on every row. Its held-out scores are in `model.about["holdout"]`.

    Raises:
        InputError: The data or an option cannot be used, or no model meets the budget.

    Example:
        >>> model = id3gen.train("host_data/penguins.csv", algorithm="cart", max_depth=3)
        >>> model.schema.classes
        ('Adelie', 'Chinstrap', 'Gentoo')
    """


def _tune() -> Callable[..., "Model"]:
    from id3gen.training.tuning import tune

    return tune


@implemented_by(_tune)
def tune(
    data: "Rows | StrPath",
    y: "Labels | None" = None,
    *,
    grid: Mapping[str, Any] | None = None,
    holdout: float | None = None,
    folds: int | None = None,
    split: Literal["random", "time"] = "random",
    metric: str | None = None,
    trials: int | None = None,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    label: str | int | None = None,
    label_from: Literal["folder", "top-folder", "name", "stem", "prefix", "first-word", "last-word"]
    | None = None,
    sensors: str | Collection[str] = (),
    task: Literal["classify", "regress", "anomaly"] | None = None,
    normal: str | bool | int | float | Collection[str | bool | int | float] = (),
    drop: str | int | Collection[str | int] = (),
    keep: str | int | Collection[str | int] = (),
    type: str | Collection[str] | Mapping[str, str] = (),
    spellings: Literal["merge", "keep"] | None = None,
    group: str | int | Collection[str | int] | None = None,
    weight: str | int | None = None,
    like: "Model | StrPath | None" = None,
    classes: str | int | float | bool | Collection[str | int | float | bool] = (),
    window: int | str | None = None,
    hop: int | str | None = None,
    smooth: int | None = None,
    events: bool | None = None,
    background: str | int | float | bool | None = None,
    features: str | Collection[str] | None = None,
    ram: int | None = None,
    algorithm: Literal["auto", "id3", "c45", "cart", "forest", "extra-trees", "boost"] = "auto",
    prune: Literal["none", "pessimistic", "reduced-error", "cost-complexity"] | None = None,
    max_depth: int | None = None,
    max_leaves: int | None = None,
    min_samples_leaf: int | None = None,
    min_samples_split: int | None = None,
    min_weight_fraction_leaf: float | None = None,
    max_features: int | float | str | None = None,
    class_weight: str | Mapping[Any, float] | None = None,
    criterion: Literal["gini", "entropy"] | None = None,
    trees: int | None = None,
    learning_rate: float | None = None,
    l2: float | None = None,
    binning: Literal["width", "frequency", "entropy"] | None = None,
    bins: int | None = None,
    min_gain: float | None = None,
    gain_ratio: bool | None = None,
    confidence: float | None = None,
    subtree_raising: bool | None = None,
    alpha: float | None = None,
    surrogates: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    board: str | None = None,
    cc: str | None = None,
    cflags: str | None = None,
    calls: str | Collection[str] | None = None,
) -> "Model":
    """Rank training options by cross-validation, and train with the best.

    Args:
        data: The path of a table, a data frame, an array, a dict of columns or a list of dicts.
            Raw samples may also be a list of recordings of any lengths.
        y: The label of each row or recording, if `data` has no label column.
        grid: For each option, the values to try: a list, or a range such as "2..12". By default
            a small grid that suits the algorithm.
        holdout: Rows held out to estimate the score: by default 0.3, and 0 for no score. The
            saved model learns from every row. At least 0, below 1.
        folds: Score by K-fold cross-validation. At least 2, at most 100,000.
        split: Hold out random rows (whole groups with `group`), or the latest ones.
        metric: What to make the best: accuracy (the default), mean-recall, f1, or one class's
            recall at a false-alarm rate, such as recall:fault@0.01.
        trials: Try this many settings at random, not the whole grid. At least 1.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: The device's samples a second; else those of the data's clock or files. Recordings
            at another rate are resampled. Above 0, at most 1,000,000,000.0.
        label: The column to predict, by name or number; else the last.
        label_from: In a folder, what gives a file's class: its folder, the outermost folder,
            its name, that without the last number, that up to the first number, or its first or
            last word.
        sensors: Of a phone's export, the sensors to read; else the motion sensors that all its
            recordings have.
        task: Predict a class or a number, or flag anomalies; else as the label says.
        normal: For anomalies, the labels of normal rows; the rest only test the model.
        drop: Leave a column out. One value or several.
        keep: Keep a column that looks like an ID, a time or a subject.
        type: The device type of a column, or of every numeric one: int8, uint8, int16, uint16,
            int32, uint32, float or category. One value or several.
        spellings: Whether classes or categories such as a and A, or 01 and 1, are one.
        group: Rows that share this column's value are held out together; else those of one
            subject or recording. In Python, also a value for each row or recording.
        weight: The column of row weights.
        like: Keep this earlier model's fields, types, class and category numbers and window,
            and append what is new.
        classes: Number these classes first, in this order.
        window: `data` is raw samples, or a folder of them: learn from windows of this many
            samples, or of a time such as 1.5s. At least 1, at most 16,384.
        hop: From one window to the next, in samples or as 250ms; else half of one. At least 1,
            at most 16,384.
        smooth: Answer with the commonest of the last N classes. At least 1, at most 32.
        events: Answer once for each event, such as a gesture, and not for every window. The hop
            is then 1/16 to 1/8 of a window.
        background: With `events`: the label of everything else.
        features: Use only these: statistics, shape, periodicity, spectrum, correlation.
        ram: The most that the window's state may take; else half the board's RAM. In bytes. At
            least 0.
        algorithm: auto takes the better pruned tree, c45 or cart.
        prune: By default pessimistic for c45, cost-complexity for cart, else none.
        max_depth: Most tests on a path. At least 1.
        max_leaves: Most leaves in a tree. The best splits come first. At least 2.
        min_samples_leaf: Fewest rows in a leaf. By default 2 for c45, else 1. At least 1.
        min_samples_split: Fewest rows in a node that may split. At least 2.
        min_weight_fraction_leaf: The least share of all the weight that a leaf may hold. At
            least 0, at most 0.5.
        max_features: Features tried at a node: a count, a share, sqrt, log2 or all.
        class_weight: balanced, or weights such as fault=10,ok=1.
        criterion: The impurity for cart, forest and extra-trees. By default gini.
        trees: Trees in a forest (by default 10), or rounds of boosting (30). At least 1, at
            most 100,000.
        learning_rate: boost: the step. By default 10 / trees, kept to 0.1-0.3. Above 0, at most
            1.
        l2: boost: the penalty on large leaf values. At least 0.
        binning: id3: equal-width, equal-frequency (the default) or MDL bins.
        bins: Most bins in a numeric column, for id3 (by default 4) and boost (255). At least 2,
            at most 255.
        min_gain: id3: the least information gain of a test, in bits. At least 0.
        gain_ratio: id3: choose tests by gain ratio.
        confidence: c45: lower prunes more. By default 0.25. At least 1e-09, at most 0.5.
        subtree_raising: c45: let a branch replace its parent. On by default.
        alpha: cart: the cost of a leaf. By default cross-validated. At least 0.
        surrogates: cart: most stand-in tests for a missing reading. By default 0. At least 0,
            at most 16.
        seed: Seeds every random choice. At least 0.
        jobs: Threads. By default one for each core. At least -1, at most 4,096.
        board: A name from `id3gen boards`, or FILE.toml. Default: microbit.
        cc: The compiler: a gcc or clang, or zig. Default: the model's or the board's.
        cflags: Your build's flags, as "-O3 -flto". Default: the model's or the board's.
        calls: The functions that your program calls, as predict,probabilities. Flash and RAM
            cover them all. Default: the model's, or predict.

    Returns:
        The model, with the ranking in `model.about["tuning"]`. The best of many scores is biased
        upwards, so `model.about["holdout"]` comes from rows that the search never saw.

    Example:
        >>> model = id3gen.tune("host_data/penguins.csv", grid={"max_depth": [1, 4]})
        >>> model.about["tuning"][0]["options"]
        {'max_depth': 4}
    """


def _convert() -> Callable[..., "Model"]:
    from id3gen.importers.convert import convert

    return convert


@implemented_by(_convert)
def convert(
    estimator: object,
    X: "Rows | StrPath | None" = None,
    *,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    label: str | None = None,
    classes: str | int | Collection[str | int] = (),
    categories: str | Collection[str] = (),
    type: str | Collection[str] | Mapping[str, str] = (),
    features_of: "Model | StrPath | None" = None,
    iterations: int | None = None,
    leaf_bits: Literal[4, 6, 8, 10, 12, 16, 20, 24] | None = None,
) -> "Model":
    """Convert a fitted scikit-learn, XGBoost or LightGBM model.

    Args:
        estimator: The fitted estimator, pipeline or booster.
        X: Sample rows. They give the input types, and both models are compared on them.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.
        label: The name of what the model predicts.
        classes: Names for the classes, in the model's order.
        categories: A column's categories in the order of their codes, if the model does not
            say. One value or several.
        type: The device type of a feature, or of every numeric one: int8, uint8, int16, uint16,
            int32, uint32 or float. One value or several.
        features_of: A window model to whose features the source was fitted. The result takes
            its raw samples, and so does the sample.
        iterations: Boosting rounds to keep; else the best, or all. At least 1.
        leaf_bits: The width of leaf values; else the narrowest that is safe.

    Returns:
        The model. `model.about["conversion"]` says how closely it agrees with the estimator.

    Example:
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> X, y = [[0], [1], [8], [9]], ["low", "low", "high", "high"]
        >>> model = id3gen.convert(DecisionTreeClassifier().fit(X, y), X)
        >>> model.predict([[7]]).tolist()
        ['high']
    """


def _import_model() -> Callable[..., "Model"]:
    from id3gen.importers.convert import import_model

    return import_model


@implemented_by(_import_model)
def import_model(
    path: StrPath,
    X: "Rows | StrPath | None" = None,
    *,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    label: str | None = None,
    classes: str | int | Collection[str | int] = (),
    categories: str | Collection[str] = (),
    type: str | Collection[str] | Mapping[str, str] = (),
    features_of: "Model | StrPath | None" = None,
    iterations: int | None = None,
    leaf_bits: Literal[4, 6, 8, 10, 12, 16, 20, 24] | None = None,
) -> "Model":
    """Read an XGBoost, LightGBM or ONNX model file. Only ONNX needs its library.

    Args:
        path: An XGBoost JSON or UBJSON, LightGBM text, or ONNX model.
        X: Sample rows. They give the input types, and both models are compared on them.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.
        label: The name of what the model predicts.
        classes: Names for the classes, in the model's order.
        categories: A column's categories in the order of their codes, if the model does not
            say. One value or several.
        type: The device type of a feature, or of every numeric one: int8, uint8, int16, uint16,
            int32, uint32 or float. One value or several.
        features_of: A window model to whose features the source was fitted. The result takes
            its raw samples, and so does the sample.
        iterations: Boosting rounds to keep; else the best, or all. At least 1.
        leaf_bits: The width of leaf values; else the narrowest that is safe.

    Returns:
        The model. `model.about["conversion"]` says how closely it agrees with the file.

    Example:
        >>> from xgboost import XGBClassifier
        >>> X, y = [[0], [1], [8], [9]] * 10, [0, 0, 1, 1] * 10
        >>> XGBClassifier(n_estimators=3).fit(X, y).save_model("booster.json")
        >>> model = id3gen.import_model("booster.json", X, classes=["low", "high"])
        >>> model.predict([[9]]).tolist()
        ['high']
    """


def _load() -> Callable[..., "Model"]:
    from id3gen.model.load import load

    return load


@implemented_by(_load)
def load(
    path: StrPath,
) -> "Model":
    """Read a model file.

    Args:
        path: A file that `Model.save` or the command line wrote.

    Raises:
        InputError: The file is missing, cut short, edited or from a newer release.

    Example:
        >>> id3gen.train("host_data/play_tennis.csv").save("tennis.json")
        >>> id3gen.load("tennis.json").schema.label
        'play'
    """


def _predict() -> Callable[..., "np.ndarray"]:
    from id3gen.training.predict import predict

    return predict


@implemented_by(_predict)
def predict(
    model: "Model | StrPath",
    data: "Rows | StrPath",
    *,
    force: bool = False,
    probabilities: bool = False,
    output: StrPath | None = None,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
) -> "np.ndarray":
    """Predict each row exactly as the device would. Rows unlike the training rows log a warning.

    Args:
        model: A model, or the path of a model file.
        data: The path of a table, a data frame, an array, a dict of columns or a list of dicts.
            Raw samples may also be a list of recordings of any lengths.
        force: Replace a file even if id3gen did not write it.
        probabilities: Give each class's probability after the prediction.
        output: Write a CSV file with a header instead.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.

    Returns:
        The label or value of each row or, with `probabilities`, a [rows, classes] array.

    Example:
        >>> model = id3gen.train("host_data/play_tennis.csv", algorithm="id3")
        >>> id3gen.predict(model, "host_data/play_tennis.csv")[:3].tolist()
        ['no', 'no', 'yes']
    """


def _evaluate() -> Callable[..., "Scores"]:
    from id3gen.training.score_gate import evaluate

    return evaluate


@implemented_by(_evaluate)
def evaluate(
    model: "Model | StrPath",
    data: "Rows | StrPath | None" = None,
    y: "Labels | None" = None,
    *,
    force: bool = False,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    importance: bool = False,
    label: str | int | None = None,
    weight: str | int | None = None,
    normal: str | bool | int | float | Collection[str | bool | int | float] = (),
    min_score: float | None = None,
    junit: StrPath | None = None,
) -> "Scores":
    """Score a model on labelled rows or, without them, return its held-out scores from training.

    Args:
        model: A model, or the path of a model file.
        data: The path of a table, a data frame, an array, a dict of columns or a list of dicts.
            Raw samples may also be a list of recordings of any lengths.
        y: The label of each row or recording, if `data` has no label column.
        force: Replace a file even if id3gen did not write it.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.
        importance: Also measure what the score loses when each feature is shuffled.
        label: The true answers, if named otherwise.
        weight: The column of row weights.
        normal: For anomalies, the normal labels; else training's.
        min_score: Fail under this accuracy, R2, or F1 of events. Above 0, at most 1.
        junit: Also write the outcome of `min_score` as JUnit XML.

    Raises:
        LowScoreError: The score is under `min_score`. Its `scores` has the metrics.

    Example:
        >>> model = id3gen.train("host_data/play_tennis.csv", algorithm="id3")
        >>> scores = id3gen.evaluate(model, "host_data/play_tennis.csv")
        >>> scores.rows, scores.accuracy
        (14, 1.0)
    """


def _diagnose() -> Callable[..., "list[Finding]"]:
    from id3gen.report.diagnosis.diagnosis import diagnose

    return diagnose


@implemented_by(_diagnose)
def diagnose(
    model: "Model | StrPath",
    data: "Rows | StrPath | None" = None,
    y: "Labels | None" = None,
    *,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    label: str | int | None = None,
    label_from: Literal["folder", "top-folder", "name", "stem", "prefix", "first-word", "last-word"]
    | None = None,
    sensors: str | Collection[str] = (),
    task: Literal["classify", "regress", "anomaly"] | None = None,
    normal: str | bool | int | float | Collection[str | bool | int | float] = (),
    drop: str | int | Collection[str | int] = (),
    keep: str | int | Collection[str | int] = (),
    type: str | Collection[str] | Mapping[str, str] = (),
    spellings: Literal["merge", "keep"] | None = None,
    group: str | int | Collection[str | int] | None = None,
    weight: str | int | None = None,
) -> "list[Finding]":
    """Look for leaks, overfitting and other faults in a model and its training table.

    Args:
        model: A model, or the path of a model file.
        data: The training table. Without it, the result is what was found in training, or else
            what the model alone shows.
        y: The label of each row or recording, if `data` has no label column.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.
        label: The column to predict, by name or number; else the last.
        label_from: In a folder, what gives a file's class: its folder, the outermost folder,
            its name, that without the last number, that up to the first number, or its first or
            last word.
        sensors: Of a phone's export, the sensors to read; else the motion sensors that all its
            recordings have.
        task: Predict a class or a number, or flag anomalies; else as the label says.
        normal: For anomalies, the labels of normal rows; the rest only test the model.
        drop: Leave a column out. One value or several.
        keep: Keep a column that looks like an ID, a time or a subject.
        type: The device type of a column, or of every numeric one: int8, uint8, int16, uint16,
            int32, uint32, float or category. One value or several.
        spellings: Whether classes or categories such as a and A, or 01 and 1, are one.
        group: Rows that share this column's value are held out together; else those of one
            subject or recording. In Python, also a value for each row or recording.
        weight: The column of row weights.

    Returns:
        The findings, the most serious first.

    Example:
        >>> model = id3gen.train("host_data/penguins.csv", max_depth=1, algorithm="cart")
        >>> findings = id3gen.diagnose(model, "host_data/penguins.csv")
        >>> "never-predicted" in [finding.kind for finding in findings]
        True
    """


def _explain() -> Callable[..., str]:
    from id3gen.report.explain.explanation import explain

    return explain


@implemented_by(_explain)
def explain(
    model: "Model | StrPath",
    data: "Rows | StrPath | None" = None,
    y: "Labels | None" = None,
    *,
    node: int | None = None,
    splits: bool = False,
    row: int | None = None,
    drop_each: bool = False,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    label: str | int | None = None,
    label_from: Literal["folder", "top-folder", "name", "stem", "prefix", "first-word", "last-word"]
    | None = None,
    sensors: str | Collection[str] = (),
    task: Literal["classify", "regress", "anomaly"] | None = None,
    normal: str | bool | int | float | Collection[str | bool | int | float] = (),
    drop: str | int | Collection[str | int] = (),
    keep: str | int | Collection[str | int] = (),
    type: str | Collection[str] | Mapping[str, str] = (),
    spellings: Literal["merge", "keep"] | None = None,
    group: str | int | Collection[str | int] | None = None,
    weight: str | int | None = None,
) -> str:
    """Describe the arithmetic of a split, the path of a row, or each feature's worth.

    With no option, compare the candidate splits at the root or, without data, list the splits.

    Args:
        model: A model, or the path of a model file.
        data: The training table or, for `row`, any table.
        y: The label of each row or recording, if `data` has no label column.
        node: Compare the candidate tests at this node. Default: the root, 0. At least 0.
        splits: List each split, with its node number.
        row: Follow this row of `data`, from 1, to its answer. At least 1.
        drop_each: Train and score again without each feature in turn.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.
        label: The column to predict, by name or number; else the last.
        label_from: In a folder, what gives a file's class: its folder, the outermost folder,
            its name, that without the last number, that up to the first number, or its first or
            last word.
        sensors: Of a phone's export, the sensors to read; else the motion sensors that all its
            recordings have.
        task: Predict a class or a number, or flag anomalies; else as the label says.
        normal: For anomalies, the labels of normal rows; the rest only test the model.
        drop: Leave a column out. One value or several.
        keep: Keep a column that looks like an ID, a time or a subject.
        type: The device type of a column, or of every numeric one: int8, uint8, int16, uint16,
            int32, uint32, float or category. One value or several.
        spellings: Whether classes or categories such as a and A, or 01 and 1, are one.
        group: Rows that share this column's value are held out together; else those of one
            subject or recording. In Python, also a value for each row or recording.
        weight: The column of row weights.

    Example:
        >>> model = id3gen.train("host_data/play_tennis.csv", algorithm="id3")
        >>> "outlook" in id3gen.explain(model, "host_data/play_tennis.csv", row=1)
        True
    """


def _show() -> Callable[..., str]:
    from id3gen.report.views.views import show

    return show


@implemented_by(_show)
def show(
    model: "Model | StrPath",
    *,
    force: bool = False,
    format: Literal["text", "rules", "svg", "dot"] | None = None,
    tree: int | None = None,
    max_depth: int | None = None,
    output: StrPath | None = None,
) -> str:
    """Return the model as an indented tree, if-then rules, SVG or DOT.

    Args:
        model: A model, or the path of a model file.
        force: Replace a file even if id3gen did not write it.
        format: The view. Default: by the file's suffix, or text.
        tree: One tree of an ensemble, from 0. Default: all as text, 0 as a picture. At least 0.
        max_depth: Show this many levels of tests. At least 1.
        output: Write to this file.

    Example:
        >>> model = id3gen.train("host_data/play_tennis.csv", algorithm="id3")
        >>> id3gen.show(model, format="dot").startswith("digraph")
        True
    """


def _write_report() -> Callable[..., "Verdict | None"]:
    from id3gen.report.html.page import write_report

    return write_report


@implemented_by(_write_report)
def write_report(
    model: "Model | StrPath",
    path: StrPath,
    data: "Rows | StrPath | None" = None,
    y: "Labels | None" = None,
    *,
    verdict: "Verdict | None" = None,
    force: bool = False,
    optimize: Literal["size", "speed"] = "size",
    verify: bool = True,
    board: str | None = None,
    cc: str | None = None,
    cflags: str | None = None,
    emulator: Literal["unicorn", "qemu", "simavr"] | None = None,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
    label: str | int | None = None,
    label_from: Literal["folder", "top-folder", "name", "stem", "prefix", "first-word", "last-word"]
    | None = None,
    sensors: str | Collection[str] = (),
    task: Literal["classify", "regress", "anomaly"] | None = None,
    normal: str | bool | int | float | Collection[str | bool | int | float] = (),
    drop: str | int | Collection[str | int] = (),
    keep: str | int | Collection[str | int] = (),
    type: str | Collection[str] | Mapping[str, str] = (),
    spellings: Literal["merge", "keep"] | None = None,
    group: str | int | Collection[str | int] | None = None,
    weight: str | int | None = None,
) -> "Verdict | None":
    """Write one HTML page: the tree, its scores and diagnosis, footprint and device verdict.

    Args:
        model: A model, or the path of a model file.
        path: The page to write.
        data: The training table, or new rows.
        y: The label of each row or recording, if `data` has no label column.
        verdict: A result of `verify`, to show in place of a new run on an emulator.
        force: Replace a file even if id3gen did not write it.
        optimize: A table and a loop (size), or straight-line comparisons (speed).
        verify: Build and check the model on an emulator, as by default.
        board: The board to check it on: see id3gen boards.
        cc: The compiler: a gcc or clang, or zig. Default: the model's or the board's.
        cflags: Your build's flags, as "-O3 -flto". Default: the model's or the board's.
        emulator: By default the board's first that is installed.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.
        label: The column to predict, by name or number; else the last.
        label_from: In a folder, what gives a file's class: its folder, the outermost folder,
            its name, that without the last number, that up to the first number, or its first or
            last word.
        sensors: Of a phone's export, the sensors to read; else the motion sensors that all its
            recordings have.
        task: Predict a class or a number, or flag anomalies; else as the label says.
        normal: For anomalies, the labels of normal rows; the rest only test the model.
        drop: Leave a column out. One value or several.
        keep: Keep a column that looks like an ID, a time or a subject.
        type: The device type of a column, or of every numeric one: int8, uint8, int16, uint16,
            int32, uint32, float or category. One value or several.
        spellings: Whether classes or categories such as a and A, or 01 and 1, are one.
        group: Rows that share this column's value are held out together; else those of one
            subject or recording. In Python, also a value for each row or recording.
        weight: The column of row weights.

    Returns:
        The verdict on the page, if it has one.

    Example:
        >>> model = id3gen.train("host_data/penguins.csv")
        >>> id3gen.write_report(model, "report.html", "host_data/penguins.csv", verify=False)
    """


def _generate() -> Callable[..., list[Path]]:
    from id3gen.device.generate import generate

    return generate


@implemented_by(_generate)
def generate(
    model: "Model | StrPath",
    path: StrPath,
    *,
    force: bool = False,
    name: str | None = None,
    format: Literal["header", "pair", "arduino", "cmake"] = "header",
    counts: str | Collection[str] | Mapping[str, str] = (),
    check: bool = False,
    optimize: Literal["size", "speed"] = "size",
    portable: bool = False,
    board: str | None = None,
    flash: int | None = None,
    cc: str | None = None,
    cflags: str | None = None,
    calls: str | Collection[str] | None = None,
) -> list[Path]:
    """Write a model as C.

    Args:
        model: A model, or the path of a model file.
        path: The header or, for a library or component, its folder.
        force: Replace a file even if id3gen did not write it.
        name: The prefix of every C name. Default: the output's name.
        format: One header, a .c/.h pair, an Arduino and PlatformIO library, or a CMake
            component for ESP-IDF, Zephyr and the Pico SDK.
        counts: Take an input as raw counts, whose reading is count * SCALE + OFFSET. End with
            :missing to reserve a count for that. One value or several.
        check: Write nothing, and fail if the output is out of date. Options that are not given
            are those that its header states.
        optimize: A table and a loop (size), or straight-line comparisons (speed).
        portable: Plain C99: no assembly, attributes or branches for particular chips.
        board: Write only this board's branch of the code. Default: every chip's.
        flash: The most flash to take. With `optimize` speed, write the fastest code that fits.
            Default: as trained. In bytes. At least 0.
        cc: The compiler: a gcc or clang, or zig. Default: the model's or the board's.
        cflags: Your build's flags, as "-O3 -flto". Default: the model's or the board's.
        calls: The functions that your program calls, as predict,probabilities. Flash and RAM
            cover them all. Default: the model's, or predict.

    Returns:
        The paths of the files.

    Raises:
        OutOfDateError: With `check`, a file is missing or would change.

    Example:
        >>> model = id3gen.train("host_data/penguins.csv")
        >>> sorted(file.name for file in id3gen.generate(model, "penguins.h", format="pair"))
        ['penguins.c', 'penguins.h']
    """


def _verify() -> Callable[..., "Verdict"]:
    from id3gen.device.verify.verification import verify

    return verify


@implemented_by(_verify)
def verify(
    model: "Model | StrPath",
    data: "Rows | StrPath | None" = None,
    *,
    force: bool = False,
    board: str | None = None,
    cc: str | None = None,
    cflags: str | None = None,
    calls: str | Collection[str] | None = None,
    port: str | None = None,
    emulator: Literal["unicorn", "qemu", "simavr"] | None = None,
    optimize: Literal["size", "speed"] | None = None,
    portable: bool = False,
    sketch: bool = False,
    code: str | None = None,
    baud: int | None = None,
    vectors: int | None = None,
    worst_case: bool = False,
    flash: int | None = None,
    ram: int | None = None,
    cycles: int | None = None,
    junit: StrPath | None = None,
    missing: str | int | float | Collection[str | int | float] = (),
    header: bool | None = None,
    skip: int | None = None,
    separator: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    rate: float | None = None,
) -> "Verdict":
    """Check that an emulated or real board gives the same answers as the host.

    Args:
        model: A model, or the path of a model file.
        data: Rows to check as well as the test vectors that are derived from the model.
        force: Replace a file even if id3gen did not write it.
        board: A name from `id3gen boards`, or FILE.toml. Default: the model's, or microbit.
        cc: The compiler: a gcc or clang, or zig. Default: the model's or the board's.
        cflags: Your build's flags, as "-O3 -flto". Default: the model's or the board's.
        calls: The functions that your program calls, as predict,probabilities. Flash and RAM
            cover them all. Default: the model's, or predict.
        port: Check the firmware that is already on this serial port or pyserial URL.
        emulator: Where to run it. Default: the board's first that is installed.
        optimize: The back end to check. Default: size, or what `port` has.
        portable: Plain C99: no assembly, attributes or branches for particular chips.
        sketch: Build it as an Arduino sketch, on the real core.
        code: The code that you ship, not a fresh copy: a header, its .c file or its folder.
        baud: The speed of `port`. Default: 115200. Above 0, at most 20,000,000.
        vectors: Derive at most this many vectors from the model. At least 1.
        worst_case: Also prove the longest time, from the linked machine code.
        flash: Fail above this flash. With `optimize` speed, check the fastest code that fits.
            Default: as trained. In bytes. At least 0.
        ram: Fail above this static RAM and stack together. In bytes. At least 0.
        cycles: Fail if an answer takes longer. Default: as trained. At least 0.
        junit: Also write the verdict as JUnit XML.
        missing: A value that means missing, such as -200. One value or several.
        header: Whether the first row holds names.
        skip: Lines to skip above the table. At least 0.
        separator: Between cells: a character, tab or space.
        decimal: The decimal mark of numbers.
        encoding: The text encoding, such as cp1252 or gbk.
        sheet: The worksheet of a spreadsheet.
        rate: Samples a second of raw samples that have no clock; else the model's. Above 0, at
            most 1,000,000,000.0.

    Returns:
        The verdict, if every answer agrees.

    Raises:
        MismatchError: An answer differs. The error's `verdict` says where.
        DeviceError: A toolchain, emulator, port or board failed, so there is no verdict.

    Example:
        >>> model = id3gen.train("host_data/play_tennis.csv", algorithm="id3")
        >>> id3gen.verify(model, board="microbit").ok
        True
    """


def _flash() -> Callable[..., "Flashed"]:
    from id3gen.device.flashing import flash

    return flash


@implemented_by(_flash)
def flash(
    model: "Model | StrPath",
    *,
    force: bool = False,
    optimize: Literal["size", "speed"] = "size",
    board: str | None = None,
    cc: str | None = None,
    cflags: str | None = None,
    port: str | None = None,
    fqbn: str | None = None,
    sketch: bool = False,
    export: StrPath | None = None,
    code: str | None = None,
) -> "Flashed":
    """Overwrite a board with the model and the test harness that `verify` talks to.

    Neither the board nor the port is ever guessed.

    Args:
        model: A model, or the path of a model file.
        force: Replace a file even if id3gen did not write it.
        optimize: A table and a loop (size), or straight-line comparisons (speed).
        board: esp32-c3, mega, microbit, microbit-v2, nano, nucleo-f401re, pico, uno or
            FILE.toml.
        cc: The compiler: a gcc or clang, or zig. Default: the model's or the board's.
        cflags: Your build's flags, as "-O3 -flto". Default: the model's or the board's.
        port: The board's port: see `id3gen boards`.
        fqbn: In place of `board`: any board that arduino-cli knows, as esp32:esp32:esp32.
        sketch: Build it as an Arduino sketch, on the real core.
        export: Flash nothing: write a harness for `code` as C, or with `sketch` as a sketch.
        code: The code that you ship, not a fresh copy: a header, its .c file or its folder.

    Returns:
        A summary, and the port on which to verify the board.

    Raises:
        DeviceError: The build or the upload failed.

    Example:
        >>> model = id3gen.train("host_data/penguins.csv")
        >>> flashed = id3gen.flash(model, board="uno", port="COM3")  # doctest: +SKIP

        For any other chip, export the harness and build it yourself:

        >>> files = id3gen.generate(model, "penguins.h")
        >>> flashed = id3gen.flash(model, code="penguins.h", export="harness")
    """


def _record() -> Callable[..., "Recording"]:
    from id3gen.device.record.recording import record

    return record


@implemented_by(_record)
def record(
    port: str,
    label: str | int | float,
    output: StrPath,
    *,
    watch: "Callable[[Recording], None] | None" = None,
    force: bool = False,
    baud: int = 115200,
    seconds: float | None = None,
    samples: int | None = None,
    channels: str | Collection[str] = (),
) -> "Recording":
    """Append the readings that a sketch prints to a table, until Ctrl-C or a limit is reached.

    Args:
        port: The board's serial port, or a pyserial URL.
        label: What is being recorded, such as "walking".
        output: The table to append to. Rows are written as they arrive.
        watch: Called a few times a second with the recording so far.
        force: Replace a file even if id3gen did not write it.
        baud: The speed in the sketch's Serial.begin. Above 0, at most 20,000,000.
        seconds: Stop this long after the first sample. Default: on Ctrl-C. Above 0.
        samples: Stop after this many samples. At least 1.
        channels: Names for the values of a line, as ax,ay,az. Default: the sketch's, or ch1....

    Returns:
        The recording's channels, sample count and sample rate.

    Raises:
        DeviceError: The port failed, or sent no readings.

    Example:
        >>> recording = id3gen.record("COM3", "walking", "motion.csv", seconds=30)  # doctest: +SKIP
    """
