import pytest
import small_models
from schemas import output, refusal, valid


def status(ortdiag, model, limits):
    return ortdiag.run("diagnose", model, "--limit", limits).returncode


def test_each_limit_passes_at_its_figure_and_fails_below(ortdiag):
    model = small_models.chain(ortdiag.folder, last="Atanh")
    report = valid(output(ortdiag, "diagnose", model, "--json=-"))
    time = report["estimate"]["split"]["total_us"]
    memory = report["memory"]["peak_bytes"]
    assert (
        status(ortdiag, model, f"copies=1,fallbacks=1,time={time / 999}ms,memory={memory / 999}kB")
        == 0
    )
    for limit in ("copies=0", "fallbacks=0", f"time={time - 1}us", f"memory={memory / 1001}kB"):
        assert status(ortdiag, model, f"time=1s,{limit}") == 1


def test_a_time_that_is_only_a_lower_bound_does_not_pass(ortdiag):
    model = ortdiag.write_model("g (float[8] x) => (y) { n = NonZero(x)  y = Neg(n) }")
    result = ortdiag.run("diagnose", model, "--limit=time=1s")
    assert result.returncode == 1
    assert "only `ortdiag profile` can tell" in result.stderr
    assert ortdiag.run("profile", model, "--runs=1", "--limit=time=1s").returncode == 0


@pytest.mark.parametrize(
    "limit", ["time=5", "time=ms", "time", "speed=3", "copies=-1", "copies=nan", "memory=4"]
)
def test_a_limit_that_cannot_be_read_is_refused(ortdiag, limit):
    assert "write it like" in refusal(
        ortdiag, "diagnose", small_models.chain(ortdiag.folder), f"--limit={limit}"
    )
