"""The configuration of the node's registry, containerd, CNI plugin and kubelet."""

import json
from pathlib import Path

from tests.node import images
from tests.node.inside import ADDRESS, BRIDGE, PROGRAMS, SUBNET

FOLDER = Path("/run/configuration")
SOCKET = Path("/run/containerd/containerd.sock")

REGISTRY = {
    "version": "0.1",
    "storage": {"filesystem": {"rootdirectory": "/var/lib/registry"}},
    "http": {"addr": images.REGISTRY},
}

CONTAINERD = f"""
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{images.PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "{PROGRAMS}/usr/lib/cni", conf_dir = "{FOLDER}/cni" }}
"""

NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": BRIDGE,
            "ipam": {"type": "host-local", "ranges": [[{"subnet": SUBNET, "gateway": ADDRESS}]]},
        }
    ],
}

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    # Only the sandbox can reach its port.
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    # With this it stops rather than write a kernel setting.
    "protectKernelDefaults": True,
    "cgroupDriver": "cgroupfs",
    "failSwapOn": False,
    "oomScoreAdj": 0,
    "maxOpenFiles": 4096,
    "makeIPTablesUtilChains": False,
    "hairpinMode": "none",
    "resolvConf": f"{FOLDER}/resolv.conf",
    "volumePluginDir": "/var/lib/volume-plugins",
    # Nothing serves DNS there, but every pod gets a Warning if this is unset.
    "clusterDNS": [ADDRESS],
    # The disk is the machine's, and may be nearly full for other reasons.
    "evictionHard": {"nodefs.available": "1%", "imagefs.available": "1%"},
    "imageGCHighThresholdPercent": 100,
    # A volume over its limit is noticed in seconds, not after a minute or two.
    "volumeStatsAggPeriod": "10s",
}


def write() -> None:
    (FOLDER / "cni").mkdir(parents=True)
    (FOLDER / "resolv.conf").touch()
    (FOLDER / "containerd.toml").write_text(CONTAINERD)
    for name, content in {"registry.json": REGISTRY, "cni/pods.conflist": NETWORK, "kubelet.json": KUBELET}.items():
        (FOLDER / name).write_text(json.dumps(content))
