"""Credentials with no name beside them: in URLs and DSNs, after a tool's short flag, and those of a known form."""

import re
from collections.abc import Iterator

from eventwatch.model.masking.values import Span, Values, excerpt, is_opaque
from eventwatch.model.patterns import lazy_pattern
from eventwatch.model.words import is_name

PRIVATE_KEY = lazy_pattern(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----((?s:.*?))(?=-----END|\Z)")
_KNOWN_FORM = lazy_pattern(
    r"""
    (?<![\w-])( eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+
      | (?:gh[opsur]_|github_pat_|glpat-|xox[abprs]-|ya29\.|AIza|hv[sb]\.|sha256~|AGE-SECRET-KEY-|dckr_pat_|[sr]k_live_)
        [\w.-]{20,}+ )
    | hooks\.slack\.com/services/([\w/]++)
    """,
    re.VERBOSE | re.ASCII,
)

_WORD_WITH_AT = lazy_pattern(r"(?<!\S)[^\s@]*+@\S++")
_JSON_BREAK = lazy_pattern(r"""["'],\\*["'](?=[\w.-]{2,40}\\*["']?:)|,(?=[a-z]{2,12}://)""")
_BEFORE_HOST = lazy_pattern(r"@(?!sha\d{3}:)(?=[\w\[/(])")
_USER = lazy_pattern(r"(?<![\w.%+-])[\w.%+-]++:")
_ORACLE_USER = lazy_pattern(r"(?:jdbc:oracle:\w+:|userid=)?\w{1,30}/")
_PLAIN_USER = lazy_pattern(r"[a-z]{2,12}\d[a-z]{2,12}|\w{1,15}(?:%40|@|\+)[\w.-]{1,40}")
_PORT_AND_PATH = lazy_pattern(r"\d{2,5}(?:/[a-z\d._/-]*+(?:[?:][\w=&%.:/-]*+)?|\?[\w=&%.-]*+)")

# host:port:database:user:password
_PGPASS = lazy_pattern(
    r"(?<![\w.:*/-])(?:[\w./-]{1,253}+|\*):(?P<port>\d{4,5}|\*):(?P<names>(?:(?:[A-Za-z_][\w.@$-]{0,62}+|\*):){2})(?=\S)"
)
_PGPASS_HINT = lazy_pattern(r":(?:\d{4,5}|\*):")
_POSTGRES_PORT = lazy_pattern(r"\*|\d?[56]43\d")

_SHORT_FLAGS = {
    r"mysql\w*|mariadb[\w-]*|mydumper|xtrabackup|7za?": ("-p",),
    r"mongo\w*|sshpass|cqlsh|kopia|login|clickhouse-client": ("-p", "-p "),
    r"(?:redis|valkey|keydb)-cli": ("-a ",),
    r"curl|etcdctl": ("-u", "-u ", "-U ", "--user ", "--user=", "--proxy-user "),
    r"sqlcmd|bcp|(?:un)?zip": ("-P", "-P "),
    r"ldap[a-z]+": ("-w ",),
    r"openssl": ("-k ", "-K "),
    r"smbclient|lftp": ("-U ", "-u "),
}
_TOOLS = "|".join(f"({tools})" for tools in _SHORT_FLAGS)
_FLAGS_OF = list(_SHORT_FLAGS.values())
_COMMAND = lazy_pattern(
    rf"""(?<![\w.-])(?:{_TOOLS})(?=[\s"'\\])|(?P<end>\n|\ (?:\||&&|;)\ )"""
    r"""|(?<=[\s"'\[])(?P<flag>-[sSfLkv]{1,5}u(?=\ )|-[A-Za-z]|--(?:proxy-)?user=?)"""
    r"""(?P<gap>\ |\\*["'](?:,\ ?|\ )(?=\\*["']))?"""
)
_FLAG = lazy_pattern(r"""-(?<=[\s"'\[]-)""")
_USER_FIRST = lazy_pattern(r"""\\*["']?[^\s:%,"']{0,200}+[:%,]""")
_TRACED = lazy_pattern(
    r"""(?m)^\++ (?:(?:'\['|\[\[|test) (?:! )?-[zn]|echo(?: -n)?|printf %s) |\brclone (?:obscure|reveal) """
    r"""|\bvault login |\becho (?=\S{1,2100}+ \| [^|\n]{0,200}-stdin)"""
    r"""|\bmc (?:alias set|config host add) \S{1,80} \S{1,200} \S{1,200} |\bhtpasswd -\w*b\w* (?:\S{1,200} ){1,2}"""
)


def find(text: str) -> Iterator[Span]:
    if "PRIVATE KEY" in text:
        yield from (key.span(1) for key in PRIVATE_KEY.finditer(text))
    yield from (found.span(found.lastindex or 0) for found in _KNOWN_FORM.finditer(text))
    if "@" in text:
        for word in _WORD_WITH_AT.finditer(text):
            start = word.start()
            for end in (*(found.end() for found in _JSON_BREAK.finditer(text, start, word.end())), word.end()):
                yield from _in_address(text, start, end)
                start = end
    if _PGPASS_HINT.search(text):
        yield from _in_pgpass(text)
    if _FLAG.search(text):
        yield from _in_commands(text)
    if any(hint in text for hint in ("+ ", "rclone ", "mc ", "htpasswd ", "vault ", "-stdin")):
        yield from _in_traces(text)


def _in_pgpass(text: str) -> Iterator[Span]:
    """IPv6 addresses and `file:line:LEVEL:logger:text` have this form too, so an unusual port needs another sign."""
    values, named, position = Values(text), "pgpass" in text.lower(), 0
    while line := _PGPASS.search(text, position):
        start, position = values.bare(line.end())
        value = excerpt(text, (start, position))
        if re.fullmatch(r"(?:[\da-f]{0,4}:){2,}[\da-f]{0,4}(?:[]/].*)?", line["names"] + value):
            continue
        likely = named or _POSTGRES_PORT.fullmatch(line["port"]) or (line["names"].islower() and is_opaque(value))
        if value and likely and not re.fullmatch(r"\$\{?[A-Z_]+", value):
            yield start, position


def _in_traces(text: str) -> Iterator[Span]:
    """An argument with no flag, where scripts test a credential or hand it on."""
    values = Values(text)
    for traced in _TRACED.finditer(text):
        value = excerpt(text, span := values.at(traced.end()))
        if is_opaque(value) and " " not in value and not any(_in_pgpass(value)):
            yield span


def _in_address(text: str, start: int, end: int) -> Iterator[Span]:
    """`scheme://user:password@host`, or a DSN without the scheme. The password may hold `@` and `/`."""
    at = max((found.start() for found in _BEFORE_HOST.finditer(text, start, end)), default=0)
    if not at:
        return
    if (scheme := text.find("://", start, at)) < 0 or not is_name(text[max(start, scheme - 2) : scheme]):
        if user := _ORACLE_USER.match(text, start, at) or _USER.search(text, start, at):
            password = excerpt(text, (user.end(), at))
            if text.startswith(("@tcp(", "@unix(", "@("), at) or (is_opaque(password) and password[0] != '"'):
                yield user.end(), at
        return
    name, colon, password = text[scheme + 3 : at].partition(":")
    if "/" in name or name.startswith("[") or _PORT_AND_PATH.fullmatch(password):
        return
    if not (is_name(name) or _PLAIN_USER.fullmatch(name)) or (not colon and name.isalnum() and not name.isalpha()):
        yield scheme + 3, at
    elif password:
        yield at - len(password), at


def _in_commands(text: str) -> Iterator[Span]:
    """A short flag means a password only to some tools: `-p` is a port to psql, and `-a` is nothing to rsync."""
    values, position = Values(text), 0
    flags: tuple[str, ...] = ()
    while found := _COMMAND.search(text, position):
        position = found.end()
        if not found["flag"]:
            tool = () if found["end"] else _FLAGS_OF[(found.lastindex or 0) - 1]
            # A host or a database may be named like a tool: mysqldump -h mongo -pPASSWORD
            flags = tuple({*flags, *tool}) if tool else ()
            continue
        flag = found["flag"] if found["flag"].startswith("--") else "-" + found["flag"][-1]
        if flag + (" " if found["gap"] else "") not in flags:
            continue
        start, end = values.at(position)
        if "u" in flag.lower():
            user = _USER_FIRST.match(text, start, end)
            start = user.end() if user else end
        value = excerpt(text, (start, end))
        if value and not re.fullmatch(r"--?[a-z-]{1,13}|\d{1,5}|\$\{?[A-Z_]+", value):
            yield start, end
            position = end
