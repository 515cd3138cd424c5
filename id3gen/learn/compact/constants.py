"""The tuned values of the compact learner (part 1) and of the budget search (part 2).

Unless a reason is given, a value is empirical: `python -m benchmarks.budget` is the way to judge a
change. Sizes are in bytes. Work is a count of operations, weighted to be roughly nanoseconds, that
stands in for the clock so that results repeat.

A kernel must read a value as a plain int or float that its module imports by name. Only then does
`learn.kernels.jit` see a change, and compile the kernel again.
"""

import math
from dataclasses import replace

from id3gen.learn.compact.preset import Preset

# ==== Part 1: the learner, id3gen.learn.compact ====

# -- Size model: what the packer spends on average. The search corrects the sum by linking.
TREE_BYTES = 2.0  # for a tree, besides its splits
SPLIT_BYTES = 1.6  # for the child offset, and the leaf that a split adds
SHORT_FLOAT_BYTES = 2  # for a float threshold whose low 16 bits are zero
LONG_FLOAT_EXTRA_BYTES = 4  # more for any other

# -- Binning
MIN_BINS, ROWS_PER_BIN = 64, 16  # A feature has a bin for so many rows, and at least so many bins.
# Choosing the side for missing values takes code, and bits in every split. It pays only for a
# feature with more than this fraction missing.
MIN_MISSING_FRACTION = 0.03

# -- Leaf quantisation
LEAF_CODES = 128  # (class, value) pairs that a leaf chooses from, so that it packs into a byte
MAX_CLASS_LEVELS = 16  # values for one class
REGRESSION_LEVELS = 100  # values on either side of zero
MAX_BIAS_UNITS = 2**28  # keeps a regression's bias, and so its sums, inside 32 bits

# -- Log loss
PROBABILITY_FLOOR = 0.02  # added to that of the true class, so that few bytes go to outliers
LOG_LOSS_PARTS = 8  # One part in so many has no floor, so that a rare class is never given up.
# Importance sampling: a row whose best wrong class has lower odds than this, against the top class,
# is sampled in proportion to them and is reweighted.
ALWAYS_SAMPLED_ODDS, MIN_SAMPLING_RATE = 0.05, 0.05
NEWTON_STEPS, MAX_NEWTON_STEP = 2, 1.5  # that refine a leaf's value; the longest, in logits
MAX_LOGIT_GAP = 20  # the extent of the table of exp(-gap)

# -- A TAO pass
# A new split need only gain this fraction of its penalty, since its descendants may gain the rest.
NEW_SPLIT_DISCOUNT = 0.3
MIN_IMPROVEMENT = 1e-5  # to replace a split, which rounding error alone must not do
LEVELS_PER_PASS = 2  # that may grow below a leaf; a new tree gets one more
MAX_FAILED_TREES = 3  # With feature subsampling, a new tree may fail where the next succeeds.
PRUNING_PENALTY_STEP = 1.05  # raises the penalty until a tree fits the bytes that are left

# -- The work that each step counts
GRADIENT_WORK_PER_ROW, GRADIENT_WORK_PER_SCORE = 30, 2
LEAF_WORK_PER_ROW, LEAF_OUTPUTS_PER_WORK = 20, 4
HISTOGRAM_WORK_PER_ROW, HISTOGRAM_SUMS_PER_WORK = 4, 12
SCAN_WORK_PER_BIN, SCAN_WORK_PER_SUM = 10, 1.5
TAO_WORK_PER_ROW, TAO_WORK_PER_BIN = 40, 2
WORK_PER_TRAVERSAL, WORK_PER_PASS = 20, 2e5  # for one row through one tree; for Python's overhead

# -- The penalty: the loss that a byte must save
INITIAL_ROWS_PER_PENALTY = 100  # It starts at the number of rows over this.
MIN_PENALTY = 5e-4  # Below this there is nothing left to learn.
# Its factor after a pass that hit the size limit, that ended near it, and that ended far below.
PENALTY_STEP_FULL, PENALTY_STEP_NEAR, PENALTY_STEP_FAR = 1.05, 0.75, 0.5
NEAR_FRACTION = 0.8  # of the size limit
MAX_PENALTY_RISE = 2  # in one shrinking step

# -- Resizing, in steps that are small enough for the trees to adapt
INITIAL_SIZE = 8.0
GROWTH_FACTOR, SHRINK_FACTOR = 1.4, 0.85
FAST_GROWTH_FRACTION = 1 / 8  # Below this fraction of the target, each step grows twice.
STEP_FILL, FINAL_FILL = 0.8, 0.97  # the fraction of its size that ends a step, and the last step
SHRUNK_FILL = 0.9  # An ensemble that shrinks to less of the target than this grows again.
BULKY_SPLIT_BYTES = 10  # Larger splits are barred for a pass if they keep small ones out.
# Many splits of a single tree gain the same, so one penalty keeps all or none. It grows to this
# multiple of the limit, and pruning then keeps some.
SINGLE_TREE_OVERSHOOT = 2
PRUNING_BATCHES = 16  # Prune one in so many prunable splits at once: their parents may be weaker.
REFINE_OVERSHOOT = 1.25  # A refining cycle grows to this multiple of the size, and shrinks back.

# -- The work limit
MAX_SPENT_TO_REFINE = 0.75  # No refining cycle starts after this fraction of it.
MAX_SPENT = 2.2  # Past 1, trees are only added, as in plain boosting. Past this, growth ends.
BOOSTING_DEPTH = 8  # of those trees
BATCH_ROWS, MAX_BATCHES = 50_000, 8  # A long table is cut into batches, and each pass takes one.
# Past so many rows * features, a node tries fewer features, down to the minimum. If that is still
# too many cells, the work limit grows in proportion.
TYPICAL_CELLS, MIN_FEATURES_OF_WIDE_TABLE = 500_000, 64
MIN_FEATURES_PER_NODE = 2  # on average, whatever `max_features` is

# -- Bagging
BAG_SUBSAMPLE = 0.8  # the fraction of the rows for each member, drawn without replacement
BAG_MAX_CELLS = 5_000_000  # for each member, which keeps a copy of its rows
BAG_MAX_REFINE_CYCLES = 2  # A closer fit of each member gains the bag nothing.
# A member does best with about so many bytes times the square root of the bag's bytes, or times
# that of the rows, whichever is less.
MEMBER_BYTES_BY_SIZE, MEMBER_BYTES_BY_ROWS = 13, 10
MAX_MEMBERS, MIN_TREES_PER_MEMBER = 16, 3
GREEDY_MEMBERS = 8  # Any more use random thresholds, which makes their errors less correlated.

# -- Distillation
# On a larger table a bag does as well, and sooner.
DISTIL_MAX_ROWS, DISTIL_MAX_FEATURES, DISTIL_MAX_CELLS = 6000, 300, 250_000
MAX_SYNTHETIC_ROWS, MAX_SYNTHETIC_CELLS, MAX_SYNTHETIC_PER_ROW = 20_000, 1_200_000, 50
WORK_PER_LANDMARK = 4e5
# A small bag gives the teacher its feature importances. It is also blended into the teacher's
# predictions, since it finds the sharp boundaries that a smooth kernel blurs.
TEACHER_BAG = Preset("teacher_bag", max_leaf_value=2, l2=1, max_features=0.4, members=4)
TEACHER_BAG_BYTES, TEACHER_BAG_WORK = 28, 1e9  # The bytes are times the square root of the rows.
TEACHER_BAG_BLEND = (300, 3000), (0.1, 0.35)  # numbers of rows, and its weight at each
IMPORTANCE_SMOOTHING = 0.3  # of the mean importance, added to every feature's
NEIGHBOURS = 20  # of a real row, that its synthetic rows move towards
DIFFERENCE_STEP = 0.4  # of the difference between two neighbours, added to a synthetic row
NOISE_SCALE = 0.15  # Gaussian noise, in standard deviations of a feature's bin numbers
CATEGORY_SWAP_RATE = 0.3  # the probability that a category is taken from a neighbour
# A row weighs in proportion to the teacher's margin, up to this multiple of the mean margin.
FULL_WEIGHT_MARGIN, MIN_MARGIN_WEIGHT = 1.5, 1e-3

# -- The teacher: kernel ridge regression
GAMMAS, ALPHAS = (0.25, 1, 4), (0.003, 0.03, 0.3, 3)  # the grid, for each of the two metrics
KERNEL_POWER = 8  # The higher it is, the closer the rational kernel is to an exponential.
BLENDED_SETTINGS = 4  # So many, of least leave-one-out error, are averaged.
LEAVE_ONE_OUT_ROWS = 500  # Its time grows with the cube of this.
MAX_Z_SCORE = 4  # clips outliers
CATEGORY_DISTANCE = 1.7  # between two unordered categories, in standard deviations
MEAN_ABSOLUTE_DIFFERENCE = 1.1  # of two standardised values, roughly
MIN_ROWS_PER_CATEGORY = 20  # With fewer on average, target encoding would leak the labels.
CATEGORY_PRIOR_ROWS = 10  # shrinks a rare category's encoding towards the mean
KERNEL_CHUNK_ROWS = 512  # of the kernel matrix, in memory at once
DIAGONAL_JITTER = 1e-5  # keeps the equations solvable where landmarks coincide

# -- The linear term
LINEAR_INPUT_BYTES = (
    2.5  # for an input's scaling and, unless it is the next field, its place, besides its weights
)
LINEAR_ROWS = 20_000  # A longer table is sampled.
LINEAR_CANDIDATES = 512  # Of more inputs, those most correlated with the label are ranked.
ELIMINATION_L2 = 0.1  # of the ridge fit that ranks them
LINEAR_WORK_PER_CELL, LINEAR_WORK_PER_WEIGHT, LINEAR_WORK_PER_OUTPUT = 24, 4, 400  # for each row

# -- Export
MIN_UNSMOOTHED = 0.1  # of a single tree's leaf, so that calibration leaves its classes in order
COUNTING_TRAVERSALS = 200_000  # An ensemble's rows per node are estimated from about so many.

# ==== Part 2: the search, id3gen.training.budget ====

# -- Presets: from those that pack the most into few bytes, to those that overfit least with bytes
# to spare. The first is also the quickest, which gives an early Ctrl-C something to keep.
SINGLE_TREE = Preset("tree", max_leaf_value=4, l2=0.3, max_trees=1)
LINEAR = Preset("linear", max_trees=0, linear_shares=(1,))
BAGGED = Preset("bagged", max_leaf_value=2, max_features=0.5, allows_bagging=True, timed_depth=4)
TABLE_PRESETS = (
    SINGLE_TREE,
    LINEAR,
    Preset("low_l2", max_leaf_value=4, l2=0.3, timed_depth=10),
    Preset("moderate", max_leaf_value=2, max_features=0.4, timed_depth=6, linear_shares=(0, 0.5)),
    BAGGED,
    replace(BAGGED, name="bagged_high_l2", l2=20, timed_depth=3, linear_shares=(0, 0.5)),
    Preset(
        "distilled",
        max_leaf_value=4,
        l2=3,
        max_features=0.3,
        max_depth=8,
        distilled=True,
        timed_depth=4,
        trial_work=0.2e9,
        final_work=4e9,
        linear_shares=(0, 0.5),
    ),
)
# Overlapping windows are near copies, which those would learn by heart.
WINDOW_PRESETS = (replace(SINGLE_TREE, trial_work=0.15e9, final_work=1e9), LINEAR)
# For windows, and for a table with groups. Many weak splits carry over to a new group.
GROUP_PRESETS = (
    Preset("broad", l2=3, max_features=0.1, max_depth=4, trial_work=0.5e9, final_work=1e9),
    Preset(
        "random",
        l2=3,
        max_features=0.15,
        random_thresholds=True,
        boosts_linear=False,
        linear_shares=(0.5,),
        timed_depth=5,
        trial_work=0.5e9,
        final_work=1e9,
    ),
)
LINEAR_L2S = (0.1, 0.01, 0.001, 0.0001)  # the penalties that are tried on the linear term

# -- Calibration: the factors that are tried on the logits
SCALES = (1 / 32, 1 / 16, 3 / 32, 1 / 8, 3 / 16, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1.0, 1.5, 2.0)
LINEAR_RATIOS = (0.25, 0.5, 1.0, 2.0)  # of the linear term's to the trees', if trained apart

# -- The sizes that are tried
MIN_SIZE = 6.0  # about one tree of one split
SIZE_RATIO = math.sqrt(2)  # between one size and the next
LINEAR_SIZE_RATIO = 2  # for a linear term alone, which is fitted afresh at each
FINE_SIZE_RATIO = 2 ** (1 / 8)  # just under the first size that reaches --min-score
FINE_SIZE_SPAN = 2  # Those go down to that size over this.
# There is nothing left to learn past so many bytes for each row, plus the base.
MAX_BYTES_PER_ROW, MAX_DISTILLED_BYTES_PER_ROW, MAX_BYTES_BASE = 4, 16, 1024
FEW_MEMBERS = 4  # With --min-score a bag is also tried with so many, which need fewer bytes.

# -- Pilot models, which calibrate the estimates of flash and time
PILOT_ROWS, PILOT_WORK = 2048, 0.5e9
PILOT_BYTES, LARGE_PILOT_BYTES = 300, 1500  # The second is larger: a larger table is slower.
PILOT_FLASH_FRACTION = 0.5  # of the budget, at most
TIGHT_FLASH = 400  # Under this, check before the search that any model fits.
SMALLEST_MODEL_SLACK = range(1, 64, 2)  # bytes over the cheapest split, tried until a tree grows

# -- Cross-validation
FOLDS, REPEATS = 5, 2
# Racing: a candidate runs on while so many standard errors, over the root of the number of folds so
# far, would make it the choice. The choice itself runs on enough folds to be calibrated.
RACE_MARGIN, MIN_RACE_FOLDS = 1.75, 3
HELD_OUT_GROUP_FOLDS = 3  # separate searches that give the held-out score, if groups are few
VALIDATION_WORK = 7e9  # for all folds, though the first always runs
LINEAR_VALIDATION_WORK = 2e9  # to choose among LINEAR_L2S
VALIDATION_PROGRESS = 0.6  # its part of the progress bar
TRIAL_SYNTHETIC_ROWS, TRIAL_LANDMARKS = 2000, 600
TRIAL_REFINE_CYCLES = 1  # at the size that takes the whole budget
# Early stopping: at this multiple of the first size that clearly reached --min-score, or else of
# the best size so far, which counts as at least so many bytes.
PATIENCE, MIN_PATIENCE_SIZE = 3, 150
# A bag is skipped if one ensemble of a member's size has more than ratio * error + slack, where
# the error is that of one ensemble of the whole size.
BAG_ERROR_RATIO, BAG_ERROR_SLACK = 2, 0.02
MAX_VALIDATION_CELLS = 200_000  # rows times classes that are scored in a fold
SCORED_CELLS = 20_000  # Several scales are scored in one array, while it stays in the cache.
ROW_BLOCKS, TIME_BLOCKS = 100, 20  # whose losses give standard errors, where there are no groups
FINE_SEARCHES, FINE_SEARCH_WORK = 2, 4e9  # to confirm a candidate that reaches --min-score
CLOSE_MARGIN = 1.5  # standard errors within which validation cannot tell two candidates apart
# The groups that a model meets in use differ more than those that it is validated on, and either
# part alone can then lose ten points. So the sum of both is chosen even if it trails by this much.
DRIFT_ALLOWANCE = 0.02
MAX_ERROR_RATIO = 1.2  # the most that breadth may multiply a regression's squared error by
CLEAR_MARGIN = 3  # standard errors by which one fold must beat --min-score to stop early

# -- The final fit, on every row
SYNTHETIC_ROWS_PER_BYTE, MIN_SYNTHETIC_ROWS, FINAL_LANDMARKS = 5, 6000, 1600
FINAL_REFINE_CYCLES = 10
SIZE_CORRECTIONS = 3  # rounds of linking and resizing
FILLED_FRACTION = 0.99  # of the flash budget, which ends those rounds
MAX_SIZE_CORRECTION = 1.5  # times the validated size
# A model that is too large loses at most one part in so many at once, since code may go too.
PRUNING_PARTS = 3

# -- The frontier that is reported
FRONTIER_POINTS_BELOW, FRONTIER_POINTS_ABOVE = 5, 4
FRONTIER_MIN_RATIO = 1.3  # between the flash of two points
# It also tries the budget plus so many bytes, and plus this fraction of itself.
FRONTIER_EXTRA_BYTES, FRONTIER_EXTRA_FRACTION = 1024, 0.5
