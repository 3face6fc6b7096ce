"""The minimum and target speed ratios, and the cases measured for each."""

import statistics
from collections import defaultdict

from benchmarks.timing import print_header, print_row

#: Job: (minimum, target), both for the median case. A ratio is of speeds, so higher is better.
GOALS = {
    "10 characters → surfaces": (0.6, 1),
    "sentence → surfaces": (0.9, 1.5),
    "sentence → tokens with POS": (1.2, 2),
    "sentence → all features": (1.2, 2),
    "2,000 characters → surfaces": (1.4, 2),
    "2,000 characters → tokens with POS": (1.6, 2),
    "jieba sentence → surfaces": (0.3, 1),
    "jieba sentence → tokens with POS": (0.3, 1),
    "NFKC and three filters → surfaces": (0.7, 1.5),
    "NFKC and three filters → tokens": (0.7, 1.5),
    "sudachipy preset": (0.5, 1.5),
    "10-best": (0.5, 1.5),
    "marginals": (0.5, 1.5),
    "partial parsing": (0.3, 0.7),
    "corpus → surfaces, one thread": (1.5, 2),
    "corpus → surfaces": (2.2, 3),
    "corpus → tagged": (2, 3),
    "jieba corpus → surfaces": (1, 1.5),
    "kugiri segment, 30 MB": (1.2, 2),
    "corpus through other interfaces": (1, 2),
    "one long text": (None, 1 / 1.1),
    "ten times the input": (10 / 12, None),
}
_ratios = defaultdict(dict)


def record_ratio(job, case, ratio):
    """Store the `ratio` of one `case` of `job` for the summary, and return it formatted."""
    _ratios[job][case] = ratio
    return f"{ratio:.2f}"


def print_summary():
    print_header("Job", "Median", "Worst", "Best", "Minimum", "Target")
    for job, ratios in _ratios.items():
        median, worst = statistics.median(ratios.values()), min(ratios, key=ratios.get)
        verdicts = (
            "" if limit is None else f"{limit:.2g}, {'met' if median >= limit else 'missed'}"
            for limit in GOALS.get(job, (None, None))
        )
        extremes = f"{ratios[worst]:.2f} ({worst})", f"{max(ratios.values()):.2f}"
        print_row(job, f"{median:.2f}", *extremes, *verdicts)
