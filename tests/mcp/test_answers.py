import re

import pytest

from eventwatch.mcp.answers import PAGE, overview, paged
from eventwatch.model.errors import UserError


def test_pages_are_short_and_lose_nothing():
    text = "\n".join(["x" * (2 * PAGE + 5), *(f"line{number}" for number in range(2000))])
    count = int(re.search(r"Page 1 of (\d+)", paged(text, 1))[1])
    pages = [paged(text, number) for number in range(1, count + 1)]
    assert max(map(len, pages)) < PAGE + 100
    assert re.sub(r"\[Page.*|\n", "", "\n".join(pages)) == text.replace("\n", "")
    with pytest.raises(UserError, match=f"the answer has {count}"):
        paged(text, count + 1)


def test_what_could_not_be_checked_comes_before_an_empty_list():
    text = overview({"operations": [], "causes": [], "unseen": ["may not list pods"]})
    assert text.splitlines()[:2] == ["Not everything could be checked, so this is no all-clear:", "  may not list pods"]
