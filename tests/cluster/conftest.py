from tests.cluster.rig import launch

__all__ = ["launch"]
