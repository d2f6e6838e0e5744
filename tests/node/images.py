"""Builds the node's two images from Debian's static busybox, and pushes them to the sandbox's registry."""

import gzip
import hashlib
import io
import json
import platform
import tarfile
import urllib.request
from pathlib import Path

from tests.deploy.tools import run

REGISTRY = "127.0.0.1:5000"
PAUSE = f"{REGISTRY}/pause:1"
SHELL = f"{REGISTRY}/tools/shell:1"
MEDIA = "application/vnd.oci.image"


def push_all(busybox: Path) -> None:
    layer = _layer(busybox)
    _push(PAUSE, layer, ["sleep", "2147483647"])
    _push(SHELL, layer, ["sh"])


def _layer(busybox: Path) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        archive.add(busybox, "bin/busybox")
        for applet in sorted(set(run(busybox, "--list").split()) - {"busybox"}):
            link = tarfile.TarInfo(f"bin/{applet}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            archive.addfile(link)
    return buffer.getvalue()


def _push(image: str, layer: bytes, command: list[str]) -> None:
    name, tag = image.removeprefix(f"{REGISTRY}/").split(":")
    repository = f"http://{REGISTRY}/v2/{name}"
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Cmd": command, "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [_digest(layer)]},
    }
    manifest = {
        "schemaVersion": 2,
        "config": _upload(repository, json.dumps(config).encode(), "config.v1+json"),
        "layers": [_upload(repository, gzip.compress(layer, 1), "layer.v1.tar+gzip")],
    }
    _send("PUT", f"{repository}/manifests/{tag}", json.dumps(manifest).encode(), f"{MEDIA}.manifest.v1+json")


def _upload(repository: str, blob: bytes, kind: str) -> dict:
    location = _send("POST", f"{repository}/blobs/uploads/")
    _send("PUT", f"{location}&digest={_digest(blob)}", blob)
    return {"mediaType": f"{MEDIA}.{kind}", "digest": _digest(blob), "size": len(blob)}


def _send(method: str, url: str, body: bytes = b"", content_type: str = "application/octet-stream") -> str:
    request = urllib.request.Request(url, body, {"Content-Type": content_type}, method=method)
    with urllib.request.urlopen(request, timeout=60) as answer:
        return answer.headers["Location"]


def _digest(blob: bytes) -> str:
    return f"sha256:{hashlib.sha256(blob).hexdigest()}"
