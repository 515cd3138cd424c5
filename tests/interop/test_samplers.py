"""imbalanced-learn's samplers, which act only while a model is fitted."""

from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.importers.agreement import converted, numbers


def test_samplers_in_a_pipeline_and_in_each_member_are_left_out():
    X, y = numbers(200)
    bagging = BalancedBaggingClassifier(n_estimators=3, random_state=0)
    converted(make_pipeline(StandardScaler(), SMOTE(random_state=0), bagging), X, y > 1)
