"""The README and docs/: their links lead somewhere, their examples print what they show, and no flag is left out."""

import re
from pathlib import Path

import pytest

from tests.support.daemon import eventwatch
from tests.support.world import catalog

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
READMES = [ROOT / "examples" / "README.md", ROOT / "tests" / "recordings" / "README.md", ROOT / "CHANGELOG.md"]
EXAMPLES = [
    pytest.param(command, shown, id=f"{page.stem}: {command.split(' --from')[0]}")
    for page in PAGES
    for command, shown in re.findall(
        r"^\$ eventwatch (.* --from (?:examples|tests)/.*)\n((?:.*\n)*?)```", page.read_text(), re.MULTILINE
    )
]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        yield link, (page.parent / path).resolve() if path else page, anchor


def test_every_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {link}"
        for page in [*PAGES, *READMES]
        for link, target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(PAGES[1:]) - {target for _, target, _ in links(PAGES[0])} == set()


def test_every_page_that_the_code_and_the_chart_name_exists():
    files = [path for folder in ("eventwatch", "deploy", "benchmarks", "tests") for path in (ROOT / folder).rglob("*")]
    texts = (path.read_text() for path in files if path.suffix in (".py", ".yaml", ".txt", ".mk"))
    named = {name for text in texts for name in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", text)}
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_command_and_flag_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    commands = re.findall(r"^  (\w+)  ", eventwatch("--help").stdout.partition("Commands:")[2], re.MULTILINE)
    helps = "".join(eventwatch(*command, "--help").stdout for command in [[], *([name] for name in commands)])
    flags = set(re.findall(r"--[a-z][a-z-]+[a-z]", helps))
    assert {"--patience", "--tls-key"} < flags
    assert [name for name in commands if f"eventwatch {name}" not in manual] == []
    assert [flag for flag in flags if not re.search(rf"{flag}(?![\w-])", manual)] == []


@pytest.mark.parametrize("page", sorted((ROOT / "docs/operators").iterdir()), ids=lambda page: page.stem)
def test_an_operators_page_names_every_phase_and_reason(page):
    owners = [owner for owners in catalog().by_kind.values() for owner in owners]
    specs = [owner.spec for owner in owners if page.stem in (owner.name, f"{owner.name}s")]
    names = {rule.reason for spec in specs for rule in spec.findings}
    names |= {phase.name for spec in specs for phase in spec.phases}
    assert specs
    assert [name for name in names if name and "$" not in name and f"`{name}`" not in page.read_text()] == []


@pytest.mark.parametrize(("command", "shown"), EXAMPLES)
def test_an_example_prints_what_it_shows(command, shown, monkeypatch):
    """`...` stands for anything."""
    monkeypatch.chdir(ROOT)
    result = eventwatch(*command.split(), env={"COLUMNS": "110"})
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    assert re.match(pattern, " ".join(result.stdout.split())), result.stdout + result.stderr


def test_each_guide_for_the_person_on_call_has_an_example():
    assert {example.id.partition(":")[0] for example in EXAMPLES} >= {"README", "paged", "monday", "wave"}
