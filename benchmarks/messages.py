"""How the cost of masking and comparing a message grows with its length. Needs no cluster."""

import time
from collections.abc import Callable

from eventwatch.model.text import mask, substance

# Each is repeated without end, to make a search that starts again at every repeat show as quadratic.
_UNITS = (
    *(
        "password=",
        "password: ",
        'token="a ',
        "key=a&",
        "key:a,",
        "key:",
        "secret key: password ",
        "--token ",
        "a_key ",
    ),
    *("://a:", "a:b@", "@", "https://a/b ", "curl -u a ", "mysql -p-", "+ echo a\n", "Authorization:[", "<key>"),
    *(
        "-----BEGIN PRIVATE KEY-----",
        "eyJ",
        "eyJaaaaaaaaa.",
        "password=\\",
        '"',
        "\\",
        " ",
        "a",
        "a1",
        "1.",
        "a:",
        "a-",
    ),
    *("passphrase: a b ", "password=a ", "a:5432:b:c:", "ab:1234:"),
    *("aB", "a.b/", "image a", "id=", "Error 503: failed to fetch token: Unauthorized. "),
)
_SHORT, _LONG = 20_000, 200_000


def _seconds(function: Callable[[str], str], unit: str, length: int) -> float:
    text = "token=" + unit * (length // len(unit))
    times = []
    for _ in range(3):
        start = time.process_time()
        function(text)
        times.append(time.process_time() - start)
    return min(times)


def messages() -> dict[str, float]:
    figures = {}
    for function in (mask, substance):
        costs = [[_seconds(function, unit, length) for length in (_SHORT, _LONG)] for unit in _UNITS]
        name, slowest = function.__name__, max(long for _, long in costs)
        figures[f"{name}: ten times the text, CPU grows at most by"] = max(long / short for short, long in costs)
        figures[f"{name}: the slowest fragment (µs a character)"] = slowest / _LONG * 1e6
    return figures
