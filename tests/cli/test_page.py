"""The HTML page in headless Chromium."""

import json
import sys
from pathlib import Path

import onnx
import pytest
import recordings
import small_models
from schemas import output
from test_import import island_runs
from test_report import FIRST_RELEASE

sys.path.append(str(Path(__file__).parents[2] / "tools"))
from browser import CHROMIUM, Browser

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")

MODEL = """<ir_version: 10, opset_import: ["": 18]> g (float[256, 256] x) => (y) {
  ["/net/first/MatMul"] a = MatMul(x, x)
  ["/net/second/Atan"] b = Atan(a)
  ["/net/second/Mul"] y = Mul(b, a)
}"""


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def page(chromium, ortdiag):
    """Whatever a test does, the page must raise no error, open no dialog and fetch nothing."""

    def show(*arguments, **options):
        output(ortdiag, *arguments, "--html=page.html")
        chromium.open(ortdiag.folder / "page.html", **options)
        return chromium

    yield show
    for trouble in ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"):
        assert chromium.seen(trouble) == []
    requests = [event["request"]["url"] for event in chromium.seen("Network.requestWillBeSent")]
    assert requests == [(ortdiag.folder / "page.html").as_uri()]
    assert "ortdiag" in texts(chromium, "footer")[0]


@pytest.fixture
def island(ortdiag, page):
    onnx.save(onnx.parser.parse_model(MODEL), ortdiag.folder / "model.onnx")
    return page("diagnose", "model.onnx")


def texts(browser, selector):
    return browser.evaluate(
        f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
    )


def tab_to(browser, selector):
    for _ in range(80):
        browser.press("Tab")
        if browser.evaluate(f"document.activeElement.matches({json.dumps(selector)})"):
            return
    pytest.fail(f"the keyboard does not reach {selector}")


def first_screen(browser):
    parts = "[...document.querySelectorAll('.verdict, .finding, .glance .bar-row')]"
    visible = ".filter(e => e.getBoundingClientRect().bottom <= innerHeight)"
    return " ".join(browser.evaluate(f"{parts}{visible}.map(e => e.innerText)"))


@pytest.mark.parametrize(
    ("sample", "flag", "answers"),
    [
        ("unet3d_groupnorm", "--dim=batch=1", ["Placement is not the problem", "GroupNorm"]),
        ("cnn_view", "--dim=batch=32", ["Placement is not the problem", "Gather"]),
        ("reid_tf_style", "--dim=batch=32", ["loop-sync", "CPU here is only waiting"]),
        ("denoiser_unet", "--dim=height=1080", ["ConvTranspose", "Resize"]),
    ],
)
def test_the_first_screen_answers_a_samples_complaint(page, samples, sample, flag, answers):
    text = first_screen(page("diagnose", samples / f"{sample}.onnx", flag))
    assert [answer for answer in answers if answer not in text] == []


def test_choosing_a_finding_by_keyboard_highlights_its_nodes_everywhere(island):
    def strip():
        return island.evaluate("document.querySelector('canvas').toDataURL()")

    plain = strip()
    tab_to(island, ".finding > button")
    assert "cpu-fallback" in island.evaluate("document.activeElement.textContent")
    island.press("Enter")
    assert texts(island, "#time .marked button.clip") == ["Atan (CPU)", "net", "second"]
    assert texts(island, ".box.marked text") == ["Atan", "/net/second/Atan"]
    assert (
        texts(island, "#nodes tbody tr.marked button")
        == texts(island, "#nodes tbody button")
        == ["/net/second/Atan"]
    )
    assert len(texts(island, ".plot .dimmed")) == 2
    assert strip() != plain

    island.press("Escape")
    assert texts(island, ".marked, .dimmed") == []
    assert strip() == plain


def test_an_island_is_drawn_with_its_neighbours_and_copies(island):
    assert texts(island, ".box.cuda text:not(.muted)") == ["MatMul", "Mul"]
    assert (
        island.evaluate("[...document.querySelectorAll('.size')].map(e => e.firstChild.data)")
        == ["262 kB"] * 2
    )


def test_the_table_sorts_and_searches_and_the_strip_steps(island):
    tab_to(island, "canvas")
    island.press("ArrowRight")
    assert "upload x" in texts(island, "#run .readout")[0]

    tab_to(island, "#nodes th.name button")
    island.press("Enter")
    island.press("Enter")
    assert texts(island, "#nodes tbody button") == [
        "/net/second/Mul",
        "/net/second/Atan",
        "/net/first/MatMul",
    ]
    for key in "/cpu":
        island.press(key)
    assert texts(island, "#nodes tbody button") == ["/net/second/Atan"]


def test_a_remedy_is_copied_as_code(island):
    island.evaluate("navigator.clipboard.writeText = async text => { window.copied = text }")
    island.evaluate("document.querySelector('.snippet button').click()")
    assert island.evaluate("copied") == texts(island, ".snippet pre")[0]
    assert any(
        "binding = session.io_binding()\nbinding" in text for text in texts(island, ".snippet pre")
    )


def test_the_theme_follows_the_system_and_the_button(page):
    browser = page("report", FIRST_RELEASE, theme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert browser.evaluate(background) == "rgb(20, 23, 28)"
    tab_to(browser, "#theme")
    browser.press("Enter")
    assert browser.evaluate(background) == "rgb(255, 255, 255)"
    assert "saved before" in texts(browser, "#run")[0]


def test_an_import_without_kernel_events_claims_no_gpu_time(page, ortdiag):
    (ortdiag.folder / "events.json").write_text(json.dumps(island_runs()))
    text = texts(page("import", "events.json"), "main")[0]
    assert "Launching CUDA nodes" in text
    assert "GPU compute" not in text


def test_names_stay_text(page, ortdiag):
    name = "</script><!--<img src=x onerror=alert(1)>{{report}}=cmd"
    model = onnx.parser.parse_model(MODEL)
    model.graph.node[1].name = name + "\x1b[31m\u202e"
    model.graph.input[0].name = model.graph.node[0].input[0] = model.graph.node[0].input[1] = name
    onnx.save(model, ortdiag.folder / "<b>.onnx")
    browser = page("diagnose", "<b>.onnx")
    assert name + r"\u{1b}[31m\u{202e}" in texts(browser, "#nodes tbody button")
    assert texts(browser, "h1") == ["<b>.onnx"]
    assert (len(texts(browser, "script")), texts(browser, "img, b")) == (3, [])


def test_the_page_opens_with_the_changes(ortdiag, page):
    model = small_models.perceptron(ortdiag.folder, "<b>.onnx")
    best = json.loads(output(ortdiag, "diagnose", model, "--json=-"))["changes"][0]
    shown = page("diagnose", model)
    assert best["title"] in texts(shown, ".change p")[0]
    assert texts(shown, ".change pre")[0] == best["command"]


def test_a_recordings_page_holds_each_models_page_and_keeps_names_as_text(ortdiag, page):
    name = small_models.convolution(ortdiag.folder, "<img src=x onerror=alert(1)>.onnx")
    recordings.record(ortdiag, f"ort.InferenceSession({name!r}, providers=CUDA).run(None, image())")
    browser = page("report", recordings.FOLDER)
    assert texts(browser, "section h2") == [name]
    assert "no-cuda-provider" in texts(browser, ".finding .code")
    shown = """new Promise((done) => {
      const frame = document.querySelector("iframe");
      frame.onload = () => done(frame.contentDocument.querySelector("h1").textContent);
      frame.parentElement.open = true;
    })"""
    assert browser.evaluate(shown) == name
