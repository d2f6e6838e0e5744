"""`eventwatch webhook`."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated

from eventwatch.cli import options
from eventwatch.cli.loop import run_loop
from eventwatch.cli.options import flag


def webhook(
    tls_cert: Annotated[Path, flag("tls-cert", "The certificate, in PEM; read again when it changes.", metavar="PATH")],
    tls_key: Annotated[Path, flag("tls-key", "Its private key, in PEM.", metavar="PATH")],
    listen: Annotated[str, flag("listen", "Serve /validate, /readyz and /healthz.", metavar="HOST:PORT")] = ":8443",
    deny: Annotated[bool, flag("deny", "Reject what can never work, rather than warn of it.")] = False,
    kubeconfig: options.Kubeconfig = None,
    profile: options.Profiles = None,
    only: options.Only = None,
) -> None:
    """Check each owner's configuration as it is applied, and answer with warnings that kubectl prints."""
    # Until the loop runs there is nothing to tidy up.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))
    address = options.address(listen)

    from eventwatch.diagnosis.settings import Settings
    from eventwatch.report.diagnostics import start_diagnostics
    from eventwatch.webhook.certificate import Certificate
    from eventwatch.webhook.server import serve

    certificate = Certificate(tls_cert, tls_key)
    settings = Settings(options.catalog(profile, only), check_idle=True, examine_operator=False)
    stderr = start_diagnostics()
    try:
        code = run_loop(serve(options.reach(kubeconfig, None), settings, address, certificate, deny=deny))
    finally:
        stderr.flush(0.5)
    sys.exit(code)
