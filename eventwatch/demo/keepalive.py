"""A client for the local control plane that keeps its connection. A TLS handshake costs more than most requests."""

import http.client
import select
import ssl
import threading
import urllib.request

from eventwatch.demo.api import Api


class KeepAliveApi(Api):
    def __init__(self, server: str, tls: ssl.SSLContext, authorization: str) -> None:
        super().__init__(server, tls, authorization)
        self._opener = urllib.request.build_opener(_Handler(tls), urllib.request.ProxyHandler({}))


class _Handler(urllib.request.HTTPSHandler):
    def __init__(self, tls: ssl.SSLContext) -> None:
        super().__init__(context=tls)
        self._tls = tls
        self._thread = threading.local()

    def https_open(self, req: urllib.request.Request) -> http.client.HTTPResponse:
        if not hasattr(self._thread, "connection"):
            self._thread.connection = http.client.HTTPSConnection(req.host, timeout=req.timeout, context=self._tls)
        connection: http.client.HTTPSConnection = self._thread.connection
        # Between requests, a socket is readable only if the server has closed it. The next request opens a new one.
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        try:
            connection.request(req.get_method(), req.selector, req.data, dict(req.header_items()))
            return connection.getresponse()
        except BaseException:
            # Also on Ctrl-C: the clean-up that follows must not read this request's answer.
            connection.close()
            raise
