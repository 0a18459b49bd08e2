"""What `floorcast study` prints of a finished run."""

from floorcast.report.dense import HORIZONS
from floorcast.report.results import Results
from floorcast.report.study_table import study_tables
from floorcast.report.tables import Table
from floorcast.report.wording import METRIC_NAMES, capital, with_interval


def result_tables(results: Results) -> list[Table]:
    """The study's own table, and its main comparison's onset and offset at each horizon."""
    metrics, tables = ("onset_ap", "offset_ap"), study_tables(results)[:1]
    for first, second in results.comparisons[:1]:
        rows = [
            [
                at,
                *(
                    with_interval(results.difference(first, second, m, at), sign="+")
                    for m in metrics
                ),
            ]
            for at in (*HORIZONS, "mean")
        ]
        header = ["Horizon (s)", *(capital(METRIC_NAMES[metric]) for metric in metrics)]
        title = f"{first} \N{MINUS SIGN} {second}"
        tables.append(Table(title, header, rows, "In points, with 95% intervals."))
    return tables
