import json

import pytest
from schemas import output, refusal, valid

CLEAN = "g (float[n, 64] x) => (y) { a = Neg(x) b = Tanh(a) y = Abs(b) }"
FALLBACK = CLEAN.replace("Tanh", "Atan")
QUICK = ["--device=cpu", "--runs=12", "--warmup=1"]


def compare(ortdiag, *arguments):
    result = ortdiag.run("compare", *arguments, "--fail-on=regression", "--json=-")
    comparison = valid(result.stdout, "comparison")
    assert result.returncode == (1 if comparison["regressions"] else 0), result.stderr
    return comparison


@pytest.fixture
def models(ortdiag):
    return ortdiag.write_model(CLEAN, "clean.onnxtxt"), ortdiag.write_model(
        FALLBACK, "fallback.onnxtxt"
    )


def test_a_new_fallback_is_a_regression_and_its_removal_is_not(ortdiag, models):
    worse = compare(ortdiag, *models, *QUICK)
    assert (worse["cpu_fallbacks"], worse["memcpy_nodes"]) == ({"a": 0, "b": 1}, {"a": 0, "b": 2})
    assert "has 2 Memcpy nodes in place of 0" in worse["regressions"]
    assert {"code": "cpu-fallback", "severity": {"a": None, "b": "warning"}} in worse["findings"]
    assert {copy["tensor"] for copy in worse["copies"]} == {"a", "b"}
    assert worse["interleaved_runs"] == 12
    assert worse["basis"]["a"].startswith("estimated")

    better = compare(ortdiag, *reversed(models), "--no-run")
    assert (better["regressions"], better["time"]["outcome"], better["host_time"]) == (
        [],
        "faster",
        None,
    )
    assert ortdiag.run("compare", *models, "--no-run").returncode == 0
    assert "| Atan (CPU) | 0 | 1 |" in output(
        ortdiag, "compare", *models, "--no-run", "--markdown=-"
    )


def test_a_model_is_no_different_from_itself(ortdiag, models):
    same = compare(ortdiag, models[1], models[1], *QUICK)
    assert (same["regressions"], same["time"]["outcome"], same["copies"]) == ([], "same", [])


def test_two_releases_of_one_model(ortdiag):
    (ortdiag.folder / "new.onnxtxt").write_text(
        '<ir_version: 10, opset_import: ["": 21]> g (float[2, 3] x) => (y) { a = Neg(x) b = Transpose(a) y = Abs(b) }'
    )
    comparison = compare(ortdiag, "new.onnxtxt", "--ort=1.22,1.30", "--level=none", *QUICK)
    assert comparison["cpu_fallbacks"] == {"a": 1, "b": 0}
    assert comparison["compared"]["a"].endswith("1.22")


def test_a_pinned_copy_is_compared_only_at_its_own_size(ortdiag, models):
    pinned = ortdiag.write_model(CLEAN.replace("[n,", "[100000,"), "pinned.onnxtxt")
    assert (
        compare(ortdiag, models[0], pinned, "--no-run", "--dim=n=100000")["time"]["outcome"]
        == "same"
    )
    assert (
        compare(ortdiag, models[0], pinned, "--no-run", "--dim=batch=100000")["time"]["outcome"]
        == "same"
    )
    unlike = compare(ortdiag, models[0], pinned, "--no-run")
    assert (unlike["time"]["outcome"], unlike["regressions"]) == ("unknown", [])


def save_with_latency(ortdiag, report, name, median, spread, **changes):
    latency = {
        "runs": 50,
        "median_us": median,
        "p10_us": median - spread,
        "p90_us": median + spread,
    }
    timing = report["timing"] | latency | changes
    estimate = None if timing["engine"] == "cuda" else report["estimate"]
    (ortdiag.folder / name).write_text(
        json.dumps(report | {"timing": timing, "estimate": estimate})
    )
    return name


@pytest.mark.parametrize(
    ("median", "spread", "changes", "outcome"),
    [
        (1200, 10, {}, "slower"),
        (800, 10, {}, "faster"),
        (1200, 150, {}, "same"),
        (1030, 1, {}, "same"),
        (2000, 10, {"runs": 2}, "unknown"),
        (2000, 10, {"gpu": "another card"}, "unknown"),
    ],
)
def test_a_difference_within_the_noise_is_none(ortdiag, models, median, spread, changes, outcome):
    report = ortdiag.report(models[0])
    on_gpu = {"engine": "cuda", "gpu": "a card"}
    before = save_with_latency(ortdiag, report, "a.json", 1000, spread, **on_gpu)
    comparison = compare(
        ortdiag,
        before,
        save_with_latency(ortdiag, report, "b.json", median, spread, **on_gpu | changes),
    )
    assert (comparison["time"]["outcome"], bool(comparison["regressions"])) == (
        outcome,
        outcome == "slower",
    )


def test_a_slower_host_is_no_regression(ortdiag, models):
    report = ortdiag.report(models[0])
    saved = [
        save_with_latency(ortdiag, report, f"{median}.json", median, 1) for median in (1000, 9000)
    ]
    comparison = compare(ortdiag, *saved)
    assert (comparison["host_time"]["outcome"], comparison["regressions"]) == ("slower", [])


def test_bad_usage_is_refused(ortdiag, models):
    (ortdiag.folder / "a.json").write_text(json.dumps(ortdiag.report(models[0])))
    assert "second model" in refusal(ortdiag, "compare", models[0])
    assert "two saved reports or two models" in refusal(ortdiag, "compare", models[0], "a.json")
    assert "--level cannot change" in refusal(
        ortdiag, "compare", "a.json", "a.json", "--level=none"
    )
    assert "one size" in refusal(ortdiag, "compare", *models, "--dim=n=1,2")
    assert "replace an input" in refusal(ortdiag, "compare", *models, "--json", models[1])


def test_a_fallback_that_does_far_more_work_is_a_regression(ortdiag):
    graph = "g (float[1, 4, 128, 128] x) => (y) {{ a = Neg(x) y = LpPool<kernel_shape = [{0}, {0}]>(a) }}"
    small, large = (ortdiag.write_model(graph.format(size), f"{size}.onnxtxt") for size in (2, 31))
    before, after = ortdiag.report(small), ortdiag.report(large)
    for name, report, cpu_time in (("a.json", before, 100), ("b.json", after, 10000)):
        report["estimate"]["split"] |= {"cpu_nodes_us": cpu_time, "total_us": cpu_time + 100}
        (ortdiag.folder / name).write_text(json.dumps(report))
    assert compare(ortdiag, "a.json", "b.json")["time"]["outcome"] == "slower"


def test_estimates_that_leave_out_different_nodes_are_not_compared(ortdiag):
    a = ortdiag.write_model("g (float[9] x) => (y) { i = NonZero(x)  y = Neg(i) }", "a.onnxtxt")
    b = ortdiag.write_model(
        "g (float[9] x) => (y) { i = NonZero(x)  j = Neg(i)  y = Abs(j) }", "b.onnxtxt"
    )
    assert compare(ortdiag, a, a, "--no-run")["time"]["outcome"] == "same"
    assert compare(ortdiag, a, b, "--no-run")["time"]["outcome"] == "unknown"
