"""A report as one HTML file that needs nothing else. It is built as a tree, so that text cannot become markup."""

import base64
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from matplotlib.figure import Figure

from baselines_repro.reproduction import figures, verdict, wording
from baselines_repro.reproduction.report import Report
from baselines_repro.reproduction.suite import METRICS

_CURVE_NOTE = (
    "The line is the mean over seeds, in its 95% interval. The dashed line is the published figure, and the dotted one "
    "random play. Beside each curve are the seeds' scores, over the range of means that would match."
)


def as_html(report: Report) -> str:
    title, rows = report["title"], report["rows"]
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", title),
        _tag("style", Path(__file__).with_name("page.css").read_text(encoding="utf-8")),
    )
    has_scores = any(row["scores"] for row in rows)
    body = _tag(
        "main",
        _tag("p", f"baselines-repro · {report['suite']}", css="kicker"),
        _tag("h1", title),
        _tag("p", report["description"], css="note"),
        _tag("p", _tag("strong", wording.headline(rows)), " ", wording.overall(report), css="summary"),
        _table(report),
        _tag("p", " ".join([wording.COLUMNS, wording.scaling(rows), wording.exactness(rows)]), css="note"),
        report["not_run"] and _tag("p", f"Not run: {', '.join(report['not_run'])}.", css="note"),
        has_scores and _tag("div", _picture(figures.overview, [report], "Each row's share of the gain"), css="wide"),
        _tag("h2", "Rows"),
        _tag("p", _CURVE_NOTE, css="note"),
        _tag("div", *(_card(row, index) for index, row in enumerate(rows)), css="cards"),
        _tag("h2", "The rule"),
        _tag("p", verdict.RULE),
        has_scores and _tag("section", _tag("h2", "Behind these figures"), _provenance(report)),
    )
    return f"<!doctype html>\n{tostring(_tag('html', head, _tag('body', body), lang='en'), 'unicode', method='html')}\n"


def _table(report: Report) -> Element:
    lines = []
    for index, row in enumerate(report["rows"]):
        name, *figures, _ = wording.cells(row)
        theirs = row["published"]["env"]
        versions = theirs not in (None, row["env"]) and _tag("small", f"source: {theirs}")
        cells = [_tag("td", _tag("a", name, href=f"#row{index}"), versions), *(_tag("td", cell) for cell in figures)]
        lines.append(_tag("tr", *cells, _tag("td", _badge(row))))
    headings = _tag("thead", _tag("tr", *(_tag("th", heading) for heading in wording.HEADINGS)))
    return _tag("div", _tag("table", headings, _tag("tbody", *lines)), css="wide")


def _card(row: Mapping[str, Any], index: int) -> Element:
    published, seeds = row["published"], zip(row["seeds"], row["scores"], strict=True)
    played = f", over {row['episodes']} {'stochastic' if row['stochastic'] else 'deterministic'} episodes"
    budget = f", shortened from {row['full_timesteps']:,}" if row["shortened"] else ""
    spread = published["run_std_source"] and f"{wording.score(row, published['run_std'] or 0)}, from "
    facts = {
        "Scores": "; ".join(f"{wording.score(row, score)} (seed\xa0{seed})" for seed, score in seeds),
        "Cloning": "; ".join(wording.score(row, score) for score in row["cloning_scores"]),
        "Experts' returns": "; ".join(wording.score(row, score) for score in row["expert_scores"]),
        "Training": f"{row['alg']} on {row['env']} for {wording.count(row['timesteps'], 'step')}{budget}",
        "Metric": METRICS[row["metric"]] + (played if row["metric"] == "eval_return" else ""),
        "Source": f"{published['source']}; {wording.count(published['seeds'], 'run')}",
        "Spread": spread and spread + published["run_std_source"],
        "Differs": wording.difference(row),
        "Time": "; ".join(map(wording.duration, row["seconds"])),
    }
    settings = ", ".join(f"{name}={value}" for name, value in row["all_settings"].items())
    return _tag(
        "article",
        _tag("header", _tag("h3", row["name"]), _badge(row)),
        row["scores"] and _picture(figures.learning_curve, row, f"The learning curve of {row['name']}"),
        *(_tag("p", trouble, css="trouble") for trouble in wording.troubles(row)),
        _facts(facts),
        settings and _tag("details", _tag("summary", "Settings"), _tag("code", settings)),
        id=f"row{index}",
    )


def _provenance(report: Report) -> Element:
    seconds, cpu_seconds = (wording.duration(report[key]) for key in ("seconds", "cpu_seconds"))
    return _facts(
        {
            "Time": f"{seconds} summed over the jobs, with {cpu_seconds} of processor time",
            "Finished": ", ".join(report["dates"]),
            "Machines": "; ".join(report["machines"]),
            "Versions": ", ".join(f"{name}\xa0{' and '.join(own)}" for name, own in report["versions"].items()),
        }
    )


def _facts(facts: Mapping[str, Any]) -> Element:
    return _tag("dl", *(part for name, fact in facts.items() if fact for part in (_tag("dt", name), _tag("dd", fact))))


def _badge(row: Mapping[str, Any]) -> Element:
    return _tag("span", wording.standing(row), css=f"badge {wording.standing(row)}")


def _picture(draw: Callable[[figures.T], Figure], data: figures.T, description: str) -> Element:
    encoded = base64.b64encode(figures.render(draw, data)).decode()
    return _tag("img", src=f"data:image/svg+xml;base64,{encoded}", alt=description)


def _tag(kind: str, *children: Any, css: str = "", **attributes: str) -> Element:
    """`children` are elements and text. Anything false among them is left out."""
    element = Element(kind, {**attributes, **({"class": css} if css else {})})
    for child in children:
        if isinstance(child, Element):
            element.append(child)
        elif child and len(element):
            element[-1].tail = (element[-1].tail or "") + child
        elif child:
            element.text = (element.text or "") + child
    return element
