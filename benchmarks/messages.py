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


def main() -> None:
    for function in (mask, substance):
        costs = {unit: [_seconds(function, unit, length) for length in (_SHORT, _LONG)] for unit in _UNITS}
        ratios = {unit: long / short for unit, (short, long) in costs.items()}
        worst, slowest = max(ratios, key=ratios.__getitem__), max(costs, key=lambda unit: costs[unit][1])
        print(f"{function.__name__}: ten times the text costs at most {ratios[worst]:.1f} times the CPU ({worst!r})")
        print(f"  slowest: {costs[slowest][1] / _LONG * 1e6:.2f} microseconds a character ({slowest!r})")


if __name__ == "__main__":
    main()
