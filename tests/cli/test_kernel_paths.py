"""Whether `diagnose` takes each probe down the path whose counts the oracle recorded for it."""

import sys
from pathlib import Path

import pytest
from schemas import output, valid

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tools"))

from add_release import read_spans  # noqa: E402
from kernel_paths.probes import all_probes  # noqa: E402


def recorded(path, release):
    for line in (ROOT / "src/placement/tables/paths.tsv").read_text().splitlines():
        spans, name, state, *counts = line.split("\t")
        if name == path and release in read_spans(spans):
            return state, [int(count) for count in counts]
    raise AssertionError(f"release 1.{release} has no row for {path}")


def diagnose(ortdiag, probe, release):
    (ortdiag.folder / "m.onnxtxt").write_text(probe.text(probe.units[-1]))
    return valid(output(ortdiag, "diagnose", "m.onnxtxt", f"--ort=1.{release}", "--json=-"))


@pytest.mark.parametrize("probe", all_probes(), ids=lambda probe: probe.path)
def test_the_probe_has_its_rows_counts(ortdiag, probe):
    state, counts = recorded(probe.path, 30)
    report = diagnose(ortdiag, probe, 30)
    assert ("cuda-kernel-fails" in [finding["code"] for finding in report["findings"]]) == (
        state == "fails"
    )
    if state == "fails":
        return
    launches, uploads, _, waits = (
        fixed + each * probe.units[-1]
        for fixed, each in zip(counts[::2], counts[1::2], strict=True)
    )
    (node,) = (node for node in report["nodes"] if node["name"] == "probe")
    assert (node["launches"], node["uploads"], node["waits"]) == (launches, uploads, waits)


def test_a_failure_names_the_release_that_mends_it(ortdiag):
    (probe,) = (probe for probe in all_probes() if probe.path == "grouped-attention-bias")
    finding = diagnose(ortdiag, probe, 24)["findings"][0]
    assert finding["severity"] == "error"
    assert finding["remedy"].startswith("Upgrade to ONNX Runtime 1.29")
