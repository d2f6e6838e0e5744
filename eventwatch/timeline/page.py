"""`-o html`: one file with no script, which loads nothing. All text from the cluster goes through `_text`."""

import html
from collections.abc import Iterator
from pathlib import Path

from eventwatch.model.text import counted, printable
from eventwatch.model.times import format_duration
from eventwatch.timeline.axis import Axis, about, duration_of, state_of, trouble_first, verdict_of
from eventwatch.timeline.model import TROUBLE, Mark, Row, Span, Timeline

_STYLE = Path(__file__).with_name("page.css")
_COLOURS = 8
_MANY_PARTS = 60
"""With more, the rows are thinner and those in trouble come first."""
_TICKS = 8


def _text(value: object) -> str:
    # As ASCII, the page survives any locale that it is printed in.
    return html.escape(printable(str(value))).encode("ascii", "xmlcharrefreplace").decode()


def page(timeline: Timeline) -> str:
    return "\n".join(_Page(timeline).lines()) + "\n"


class _Page:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._axis = Axis(timeline)
        self._marks = timeline.marks_by_part()
        self._groups = timeline.marks_by_cause()
        self._anchors = {id(mark): f"finding-{n}" for n, marks in enumerate(self._groups, 1) for mark in marks}
        self._colours = {name: f"c{index}" for index, name in enumerate(timeline.main_steps(_COLOURS))}

    def lines(self) -> Iterator[str]:
        timeline = self._timeline
        yield '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">'
        yield """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
        yield f"<title>{_text(timeline.owner)}: timeline</title>\n<style>\n{_STYLE.read_text('utf-8')}</style>"
        verdict = f'<span class="{_text(timeline.verdict)}">{_text(verdict_of(timeline))}</span>'
        yield f"<h1>{_text(timeline.owner)} {verdict}</h1>"
        yield f'<p class="dim">{self._axis.period()}, from {_text(" and ".join(timeline.sources))}</p>'
        if len(timeline.parts) > 1:
            counts = (f'<b class="{state}">{count:,} {state}</b>' for state, count in timeline.counts.items())
            yield f"<p>{_text(counted(len(timeline.parts), timeline.noun))}: {', '.join(counts)}</p>"
        yield from self._chart()
        yield from self._findings()
        for title, sentences in (("Not known", timeline.limits), ("Could not be checked", timeline.unseen)):
            if sentences:
                yield f"<h2>{title}</h2>\n<ul>{''.join(f'<li>{_text(each)}</li>' for each in sentences)}</ul>"
        yield "</html>"

    def _chart(self) -> Iterator[str]:
        timeline, many = self._timeline, len(self._timeline.parts) > _MANY_PARTS
        if len(timeline.parts) > 1:
            yield '<input type="checkbox" id="trouble"><label for="trouble">Only parts with trouble</label>'
        legend = [f'<span><i class="{colour}"></i>{_text(name)}</span>' for name, colour in self._colours.items()]
        legend += ['<span><i class="plain"></i>other</span>'] * bool(legend)
        legend += ['<span><i class="mark"></i>finding</span><span><i class="mark resolved"></i>resolved</span>']
        yield f'<p class="legend">{"".join(legend)}</p>'
        ticks = [(f"left:{self._axis.share(time):.2%}", label) for time, label in self._axis.ticks(_TICKS)]
        yield f'<div class="chart{" many" * many}"><div class="rows">'
        labels = "".join(f'<span style="{left}">{label}</span>' for left, label in ticks)
        yield f'<div class="row ruler"><div>UTC</div><div class="bar">{labels}</div></div>'
        lines = "".join(f'<i style="{left}"></i>' for left, _ in ticks)
        yield f'<div class="row grid"><div></div><div class="bar">{lines}</div></div>'
        whole = Row(timeline.whole.name, timeline.whole.state, timeline.whole.start, timeline.whole.end)
        yield self._row(whole, self._marks.get("", []), "whole")
        yield from ["<h3>Phases</h3>"] if timeline.phases else []
        yield from (self._row(row, [], "phase") for row in timeline.phases)
        yield from [f"<h3>Parts{', those in trouble first' * many}</h3>"] if timeline.parts else []
        for part in trouble_first(timeline) if many else timeline.parts:
            marks = self._marks.get(part.name, [])
            yield self._row(part, marks, "part" if marks or part.state in TROUBLE else "part quiet")
        yield "</div></div>"

    def _row(self, row: Row, marks: list[Mark], kind: str) -> str:
        is_phase = kind == "phase"
        bars = (
            [self._span(Span(row.name, row.start, row.end or row.start), "plain")] if row.start and not is_phase else []
        )
        bars += [self._span(step, self._colours.get(step.name, "c6" if is_phase else "plain")) for step in row.steps]
        for mark in marks:
            if extent := self._axis.extent(mark):
                title = _text(f"{self._axis.clock(extent[0])} {mark.reason}: {mark.message[:300]}")
                where = f'href="#{self._anchors[id(mark)]}" style="{self._place(*extent)}"'
                bars.append(f'<a class="mark {mark.state}" {where} title="{title}"></a>')
        state = _text("" if is_phase else state_of(row))
        return (
            f'<div class="row {kind}"><div title="{_text(row.name)}">{_text(row.name)}</div>'
            f'<div class="bar">{"".join(bars)}</div><div class="time">{duration_of(row, is_phase=is_phase)}</div>'
            f'<div class="{row.state}" title="{state}">{state}</div></div>'
        )

    def _span(self, span: Span, colour: str) -> str:
        times = f"{self._axis.clock(span.start)} to {self._axis.clock(span.end)}"
        title = f"{_text(span.name)}: {times}, {format_duration(span.end - span.start)}"
        return f'<i class="{colour}" style="{self._place(span.start, span.end)}" title="{title}"></i>'

    def _place(self, start: float, end: float) -> str:
        left = self._axis.share(start)
        return f"left:{left:.2%};width:{max(0, self._axis.share(end) - left):.2%}"

    def _findings(self) -> Iterator[str]:
        if not self._groups:
            return
        yield "<h2>Findings</h2>\n<table>\n<tr><th>Began</th><th>Finding</th><th>On</th><th>Then</th></tr>"
        for marks in self._groups:
            first = marks[0]
            on = _text(about(marks, 5))
            if len(marks) > 5:
                on = f"<details><summary>{on}</summary>{_text(about(marks, len(marks)))}</details>"
            yield (
                f'<tr id="{self._anchors[id(first)]}">'
                f'<td class="time">{self._axis.clock(first.time) if first.time else "undated"}</td>'
                f'<td><b class="{first.state}">{_text(first.reason)}</b><p>{_text(first.message)}</p></td>'
                f"<td>{on}</td><td>{_text(self._axis.course(marks))}</td></tr>"
            )
        yield "</table>"
