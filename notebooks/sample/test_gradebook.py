import unittest

from gradebook import summary
from stats import mean, median, spread


class GradeBookTest(unittest.TestCase):
    def test_mean(self) -> None:
        self.assertEqual(mean([60, 70, 95]), 75)

    def test_median_of_three_scores(self) -> None:
        self.assertEqual(median([90, 50, 70]), 70)

    def test_median_of_four_scores(self) -> None:
        self.assertEqual(median([90, 50, 80, 60]), 70)

    def test_median_leaves_the_scores_as_they_are(self) -> None:
        scores = [90, 50, 70]
        median(scores)
        self.assertEqual(scores, [90, 50, 70])

    def test_spread(self) -> None:
        self.assertEqual(spread([55, 90, 70]), 35)

    def test_summary(self) -> None:
        self.assertEqual(summary([60, 70, 95]), "mean 75, median 70, spread 35")
