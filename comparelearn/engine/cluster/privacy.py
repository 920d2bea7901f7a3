"""Import Ray so that it talks to its own cluster and to nobody else."""

import os
from typing import Any

from comparelearn.utils.extras import import_extra

# Ray reads these as it is imported, and the processes that it starts inherit them.
_ENVIRONMENT = {
    # Also stops Ray Data from querying whatever listens on Prometheus's port.
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this is what keeps Ray on every system from connecting a socket to a public
    # DNS server to learn its own address, and from taking 127.0.0.1 to mean that address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def import_ray(module: str = "ray") -> Any:
    os.environ.update(_ENVIRONMENT)
    return import_extra(module, "A cluster", "ray")
