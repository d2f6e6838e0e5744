"""What stands between a user and a cluster, on loopback: proxies, and an OIDC provider that rotates its tokens."""

import base64
import contextlib
import json
import secrets
import select
import socket
import socketserver
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler, pair=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        if pair:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(pair.certificate, pair.key)
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """A client that distrusts the certificate hangs up."""


class Proxy(_Server):
    """Whatever host is asked for, it connects to `target_port` on loopback. `asked` has each HOST:PORT."""

    def __init__(self, scheme, target_port, *, pair=None, login=""):
        super().__init__(_Socks if scheme == "socks5" else _Connect, pair if scheme == "https" else None)
        self.target_port, self.login, self.asked = target_port, login, []
        self.url = f"{scheme}://{login}{'@' if login else ''}127.0.0.1:{self.port}"

    def tunnel(self, client):
        with socket.create_connection(("127.0.0.1", self.target_port)) as server, contextlib.suppress(OSError):
            while ready := select.select([client, server], [], [], 60)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    return
                (server if ready[0] is client else client).sendall(data)


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def basic(self, header):
        return base64.b64decode(self.headers.get(header, "").removeprefix("Basic ")).decode()


class _Connect(_Quiet):
    def do_CONNECT(self):
        self.server.asked.append(self.path)
        allowed = self.basic("Proxy-Authorization") == self.server.login
        self.send_response(200 if allowed else 403)
        self.end_headers()
        if allowed:
            self.server.tunnel(self.connection)


class _Socks(socketserver.StreamRequestHandler):
    def counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def handle(self):
        self.rfile.read(1)
        self.counted()
        self.wfile.write(b"\x05\x02" if self.server.login else b"\x05\x00")
        if self.server.login:
            self.rfile.read(1)
            allowed = b":".join([self.counted(), self.counted()]).decode() == self.server.login
            self.wfile.write(b"\x01\x00" if allowed else b"\x01\x01")
            if not allowed:
                return
        by_name = self.rfile.read(4)[3] == 3
        host = self.counted().decode() if by_name else socket.inet_ntoa(self.rfile.read(4))
        self.server.asked.append(f"{host}:{int.from_bytes(self.rfile.read(2))}")
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        self.server.tunnel(self.connection)


def _encoded(data):
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


class IdentityProvider(_Server):
    """Accepts each refresh token once. `posts` has the form of every request to its token endpoint."""

    def __init__(self, pair):
        super().__init__(_Oidc, pair)
        self.url = f"https://127.0.0.1:{self.port}"
        self.key = rsa.generate_private_key(65537, 2048)
        self.reset()

    def reset(self):
        self.refresh_token, self.posts = secrets.token_hex(8), []
        self.token_endpoint, self.secret_in_form, self.rotates, self.lifetime = f"{self.url}/token", False, True, 3600

    def id_token(self, seconds):
        # The name puts both characters that only base64url has into the token.
        claims = {"iss": self.url, "aud": "cli", "sub": "ada", "name": "???>>>", "exp": int(time.time() + seconds)}
        signed = ".".join(_encoded(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
        return f"{signed}.{_encoded(self.key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"


class _Oidc(_Quiet):
    def answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        idp = self.server
        modulus = _encoded(idp.key.public_key().public_numbers().n.to_bytes(256))
        keys = {"keys": [{"kty": "RSA", "kid": "1", "alg": "RS256", "n": modulus, "e": "AQAB"}]}
        metadata = {"issuer": idp.url, "jwks_uri": f"{idp.url}/keys", "token_endpoint": idp.token_endpoint}
        self.answer(200, {"/keys": keys, "/.well-known/openid-configuration": metadata}[self.path])

    def do_POST(self):
        idp = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        idp.posts.append(form)
        in_form = f"{form.get('client_id')}:{form.get('client_secret')}"
        if (in_form if idp.secret_in_form else self.basic("Authorization")) != "cli:hunter2":
            return self.answer(401, {"error": "invalid_client"})
        if form["refresh_token"] != idp.refresh_token:
            return self.answer(400, {"error": "invalid_grant"})
        tokens = {"access_token": "unused", "token_type": "Bearer", "id_token": idp.id_token(idp.lifetime)}
        if idp.rotates:
            tokens["refresh_token"] = idp.refresh_token = secrets.token_hex(8)
        return self.answer(200, tokens)
