from floorcast.report import verdicts


def test_without_a_study_each_comparison_is_judged_alone(results):
    found = results({"a": 2, "b": 1, "c": 2}, comparisons=[("a", "b"), ("a", "c")])
    assert verdicts.conclude(found).conclusion.endswith("a gain in mean mAP for a over b.")
