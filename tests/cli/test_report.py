import json
import re
from pathlib import Path

import onnx
import pytest
from schemas import REPORTS, output, refusal, saved_again, valid

FIRST_RELEASE = Path(__file__).parent / "data" / "report_0.1.0.json"
ISLAND = "g (float[n, 6] x) => (y) { a = Neg(x) b = Atan(a) y = Neg(b) }"
JOBS = {
    "profile": ["profile", "--device=cpu", "--runs=2", "--warmup=1", "--dim=batch=1,2"],
    "diagnose": ["diagnose"],
}


@pytest.mark.parametrize("job", JOBS)
def test_a_saved_report_gives_every_format_again(ortdiag, samples, job):
    def flags(stem):
        return [f"--{kind}={stem}.{kind}" for kind in ("json", "html", "markdown", "trace")]

    first = output(ortdiag, *JOBS[job], samples / "reid_tf_style.onnx", *flags("first"))
    again = output(ortdiag, "report", "first.json", *flags("again"))

    def read(name):
        return (ortdiag.folder / name).read_text()

    def words(text):  # A saved time is rounded to the nanosecond, which can move a last digit.
        return re.sub(r"[\d.]+", "0", text).split()

    assert valid(read("first.json"))["spans"]
    assert read("again.json") == read("first.json")
    assert read("again.html") == read("first.html")
    assert words(read("again.markdown")) == words(read("first.markdown"))
    assert words(read("again.trace")) == words(read("first.trace"))
    assert sorted(words(again)) == sorted(words(first))
    assert output(ortdiag, "report", "first.html", "--json=-") == read("first.json")


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_a_report_of_the_first_release_opens_whole(ortdiag):
    old = valid(FIRST_RELEASE.read_text())
    assert holds(valid(output(ortdiag, "report", FIRST_RELEASE, "--json=-")), old)
    text = output(ortdiag, "report", FIRST_RELEASE, "--html=page.html", "--markdown=summary.md")
    assert all(finding["code"] in text for finding in old["findings"])
    assert "holds no run to trace" in refusal(
        ortdiag, "report", FIRST_RELEASE, "--trace=trace.json"
    )


def test_a_report_saved_again_by_an_editor(ortdiag):
    wanted = output(ortdiag, "report", FIRST_RELEASE, "--json=-")
    for form in saved_again(wanted):
        (ortdiag.folder / "saved.json").write_bytes(form)
        assert output(ortdiag, "report", "saved.json", "--json=-") == wanted
    (ortdiag.folder / "saved.json").write_text(wanted, encoding="utf-16")
    assert "UTF-16" in refusal(ortdiag, "report", "saved.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"schema_version": 2}, "use a newer ortdiag"),
        ({"schema_version": None}, "no schema_version"),
        ({"nodes": [{"name": 5}]}, "`nodes[0].name` has the wrong type"),
        (
            {"estimate": {"gpu": "", "split": {"total_us": 1e308}}},
            "`estimate.split.total_us` is too large",
        ),
        ({"timing": None, "estimate": None}, "`timing` is missing"),
        ({"islands": [{"nodes": [99]}]}, "`islands[0].nodes[0]` points past"),
    ],
)
def test_a_damaged_report_is_refused_with_the_cause(ortdiag, change, cause):
    (ortdiag.folder / "saved.json").write_text(
        json.dumps(json.loads(FIRST_RELEASE.read_text()) | change)
    )
    assert cause in refusal(ortdiag, "report", "saved.json")


def numbers(value, path=""):
    """The path, holder and key of each number in the document."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        here = f"{path}[{key}]" if isinstance(key, int) else f"{path}.{key}".lstrip(".")
        if isinstance(item, dict | list):
            yield from numbers(item, here)
        elif type(item) in (int, float):
            yield here, value, key


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        (-1.0, "is negative"),
        (0.5, "is not a whole"),
        (2**63, "is too large"),
        (True, "has the wrong"),
    ],
)
def test_no_whole_number_is_rounded_or_wrapped(ortdiag, odd, cause):
    saved = json.loads((REPORTS / "examples" / "reid_tf_style.json").read_text())
    fields = {re.sub(r"\d+", "", path): (path, holder, key) for path, holder, key in numbers(saved)}
    whole = [
        field
        for field in fields.values()
        if type(field[1][field[2]]) is int and field[0] != "schema_version"
    ]
    assert len(whole) > 10
    for path, holder, key in whole:
        holder[key], kept = odd, holder[key]
        (ortdiag.folder / "saved.json").write_text(json.dumps(saved))
        assert f"`{path}` {cause}" in refusal(ortdiag, "report", "saved.json")
        holder[key] = kept


def test_whole_numbers_saved_with_a_point_are_the_same(ortdiag):
    (ortdiag.folder / "saved.json").write_text(
        json.dumps(json.loads(FIRST_RELEASE.read_text(), parse_int=float))
    )
    assert output(ortdiag, "report", "saved.json", "--json=-") == output(
        ortdiag, "report", FIRST_RELEASE, "--json=-"
    )


def test_the_bytes_of_absurd_copies_add_up_without_wrapping(ortdiag):
    saved = json.loads(output(ortdiag, "diagnose", ortdiag.write_model(ISLAND), "--json=-"))
    saved["copies"] = [
        copy | {"kind": "internal", "total_bytes": 10**18} for copy in saved["copies"] * 3
    ]
    (ortdiag.folder / "saved.json").write_text(json.dumps(saved))
    assert "1000000 TB" in output(ortdiag, "compare", "saved.json", "saved.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"schema_version": 1, "mod', "not valid JSON"),
        ("[{}]", "ortdiag import"),
        ('{"a":' * 100_000, "not valid"),
    ],
    ids=["cut", "profile", "deep"],
)
def test_another_file_is_refused(ortdiag, text, cause):
    (ortdiag.folder / "saved.json").write_text(text)
    assert cause in refusal(ortdiag, "report", "saved.json")


def test_no_output_replaces_the_report_or_another_output(ortdiag):
    (ortdiag.folder / "saved.json").write_text(FIRST_RELEASE.read_text())
    assert "replace an input" in refusal(ortdiag, "report", "saved.json", "--html=saved.json")
    assert "same place" in refusal(ortdiag, "report", "saved.json", "--html=-", "--markdown=-")


@pytest.mark.parametrize(
    "name", ["<img src=x> [a](b) **c** | \x1b[31m\n# d", "``<img src=x>`", "`a``<img src=x>`"]
)
def test_names_stay_text_in_markdown(ortdiag, name):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 18]>' + ISLAND)
    model.graph.node[1].name = model.graph.input[0].name = model.graph.node[0].input[0] = name
    onnx.save(model, ortdiag.folder / "model.onnx")
    text = output(ortdiag, "diagnose", "model.onnx", "--markdown=-")
    assert "img src" in text
    assert "\x1b" not in text
    assert "\n# d" not in text
    outside_code = re.sub(r"(?ms)^(```+)\n.*?^\1$", "", text)
    assert not re.search(r"<img|\[a\]|\*\*c", re.sub(r"\\.", "", outside_code))


@pytest.mark.parametrize(
    "example", sorted((REPORTS / "examples").glob("*.json")), ids=lambda path: path.stem
)
def test_the_examples_are_valid_and_open(ortdiag, example):
    saved = valid(example.read_text())
    assert holds(json.loads(output(ortdiag, "report", example, "--json=-")), saved)
