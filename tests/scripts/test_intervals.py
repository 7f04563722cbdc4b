import math
import random

import pytest

from overlap_tools.intervals import Estimate, estimate_median


@pytest.mark.parametrize("count, interval", [
    (5, None), (6, (1, 6)), (8, (1, 8)), (9, (2, 8)), (20, (6, 15)), (100, (40, 61))])
def test_the_interval_is_the_sign_tests(count, interval):
    values = list(range(1, count + 1))
    random.Random(count).shuffle(values)
    assert estimate_median(values) == ((count + 1) / 2, interval)


def test_the_interval_covers_a_skewed_median_95_times_in_100():
    draw = random.Random(1).expovariate
    intervals = [estimate_median([draw(1) for _ in range(17)]).interval for _ in range(4000)]
    assert 0.94 < sum(low < math.log(2) < high for low, high in intervals) / 4000 < 0.965


def test_a_ratio_takes_a_side_only_with_its_whole_interval():
    ratio = Estimate(12, (11, 15)).over(Estimate(8, (5, 10)))
    assert ratio == (1.5, (1.1, 3))
    assert (ratio.side(0.05), ratio.side(0.15), Estimate(0.5, (0.4, 0.9)).side(0.05)) == (1, 0, -1)
    assert Estimate(12).over(Estimate(8, (5, 10))).side() == 0
    assert [Estimate(1.1, (low, 1.2)).side() for low in (1.015, 1.025)] == [0, 1]
