"""What the functions return: the program's JSON, with its text and its page."""

from __future__ import annotations

from .schema import comparison, recording, report, rewrite, tune

FRAME_STYLE = "width: 100%; height: 720px; border: 1px solid #8884; border-radius: 6px"


class Shown:
    """`print` gives the text, and a notebook shows the page if there is one."""

    text = ""
    html = ""

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        from html import escape

        if not self.html:
            return f"<pre>{escape(self.text)}</pre>"
        return (
            f'<iframe title="ortdiag" style="{FRAME_STYLE}" srcdoc="{escape(self.html)}"></iframe>'
        )


class Report(Shown, report.Document):
    pass


class Comparison(Shown, comparison.Document):
    pass


class Rewrite(Shown, rewrite.Document):
    # The new model, if the old one was given in memory and no `output` was named.
    model_bytes: bytes | None = None


class Tuning(Shown, tune.Document):
    # As for a rewrite. It is also None if no new model gains.
    model_bytes: bytes | None = None
    # What the file `script` holds.
    code = ""


class Recording(Shown, recording.Document):
    # Each model's own report, by the name of its session.
    reports: dict[str, Report]
