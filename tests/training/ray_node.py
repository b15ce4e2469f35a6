"""Run one Ray node of two cores until it is killed: ray_node.py OWN_IP HEAD_IP:PORT

`ray start` would add the dashboard's server, which asks cloud metadata services, so this does without it.
"""

import signal
import sys
from unittest.mock import patch

from ray._private.node import Node
from ray._private.parameter import RayParams

own, address = sys.argv[1:]
host, port = address.split(":")
parameters = RayParams(
    node_ip_address=own,
    num_cpus=2,
    num_gpus=0,
    resources={"TPU": 0},  # a count that is given is not detected
    object_store_memory=200_000_000,
    include_dashboard=False,
    include_log_monitor=False,
    no_monitor=True,
    **({"gcs_server_port": int(port)} if own == host else {"gcs_address": address}),
)
with patch.object(Node, "start_api_server"):
    node = Node(parameters, head=own == host)
print("ready", flush=True)
signal.pause()
