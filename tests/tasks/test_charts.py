import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from embedlab.tasks.charts import describe_roc, describe_values


@pytest.mark.parametrize("decimals", [0, 6])
def test_a_roc_curve_encloses_the_auc_with_ties_and_blanks(decimals):
    rng = np.random.default_rng(0)
    truth = np.stack([np.ones(5000), rng.choice([0, 0, 0, 1, np.nan], 5000)], 1)
    scores = (np.nan_to_num(truth) + rng.normal(size=truth.shape)).round(decimals)
    (curve,) = describe_roc(scores, truth)["roc"]  # the first target has one answer only
    known = ~np.isnan(truth[:, 1])
    expected = roc_auc_score(truth[known, 1], scores[known, 1])
    x, y = curve["false_positive_rate"], curve["true_positive_rate"]
    assert curve["target"] == 1 and curve["auc"] == pytest.approx(expected) and len(x) <= 400
    assert np.trapezoid(y, x) == pytest.approx(expected, abs=1e-3)


def test_sampled_values_stay_in_pairs():
    truth = np.where(np.arange(3000) % 2, np.arange(3000), np.nan)
    (sample,) = describe_values(-np.arange(3000), truth)["predicted_values"]
    assert sample["size"] == 1500 and len(set(sample["true"])) == 1000
    assert sample["predicted"] == [-value for value in sample["true"]]
