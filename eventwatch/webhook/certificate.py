"""The serving certificate, which is renewed on disk while the webhook runs."""

import ssl
from pathlib import Path

from eventwatch.model.errors import UserError
from eventwatch.report.diagnostics import log


class Certificate:
    """`context` serves whichever pair was the last to load."""

    def __init__(self, certificate: Path, key: Path) -> None:
        self._files = certificate, key
        self._stamps = self._stamped()
        self.context = self._current = self._load()
        # Called at every handshake, whether or not the client names a server.
        self.context.sni_callback = self._choose

    def _choose(self, connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        if (stamps := self._stamped()) != self._stamps:
            self._stamps = stamps
            try:
                # A new context: a key that fails to load into the one in use would leave it with none.
                self._current = self._load()
                log.info("Loaded the renewed certificate")
            except UserError as error:
                log.warning("Keeping the former certificate", errorMessage=error)
        connection.context = self._current

    def _stamped(self) -> list[tuple[int, int, int]]:
        try:
            return [(stat.st_ino, stat.st_ctime_ns, stat.st_size) for stat in map(Path.stat, self._files)]
        except OSError:
            return []

    def _load(self) -> ssl.SSLContext:
        certificate, key = self._files
        for flag, path in (("--tls-cert", certificate), ("--tls-key", key)):
            try:
                path.open("rb").close()
            except OSError as error:
                raise UserError(f"{flag}: cannot read {path}: {error.strerror}") from None

        def no_password() -> str:
            raise UserError(f"--tls-key: {key} is encrypted; give a key that needs no password")

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            context.load_cert_chain(certificate, key, no_password)
        except OSError as error:
            reason = getattr(error, "reason", None)
            if reason in ("KEY_VALUES_MISMATCH", "KEY_TYPE_MISMATCH", "NO_CERTIFICATE_ASSIGNED"):
                raise UserError(f"--tls-key: {key} is not the key of the certificate {certificate}") from None
            detail = f" ({reason})" if reason else ""
            raise UserError(f"{certificate} and {key} are not a usable certificate and key in PEM{detail}") from None
        return context
