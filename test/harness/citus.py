"""A Citus cluster on throwaway servers."""

from .checks import wait_until
from .installation import Installation
from .server import Server
from .system import Unavailable

HOST = "127.0.0.1"
PASSWORD = "between nodes"
SETTINGS = {
    "shared_preload_libraries": "citus",
    "wal_level": "logical",  # for shard moves
    "citus.node_conninfo": "sslmode=disable",
    "citus.shard_count": 4,
    "citus.local_hostname": HOST,
    "citus.metadata_sync_retry_interval": "200ms",
    "citus.distributed_deadlock_detection_factor": 1,
}
# Nodes reach each other over TCP, where a superuser needs a password. Tests use the sockets.
ACCESS = f"""
local all all trust
local replication all trust
host all postgres {HOST}/32 scram-sha-256
host all all {HOST}/32 trust
"""


class Cluster:
    """A coordinator and two workers, with pg_idgen in database "postgres"."""

    def __init__(self, installation: Installation) -> None:
        if not (installation.directory("sharedir") / "extension/citus.control").exists():
            raise Unavailable(f"Citus is not installed in PostgreSQL {installation.major}")
        self.installation = installation
        self.servers: list[Server] = []
        self.workers: list[Server] = []
        self.coordinator = self.new_node()
        self.coordinator.execute(
            "SELECT citus_set_coordinator_host(%s, %s)", HOST, self.coordinator.port
        )
        self.add_worker()
        self.add_worker()
        self.coordinator.execute("CREATE EXTENSION pg_idgen")

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *exception: object) -> None:
        for server in self.servers:
            server.destroy()

    @property
    def nodes(self) -> list[Server]:
        return [self.coordinator, *self.workers]

    def new_node(self) -> Server:
        server = Server(self.installation, SETTINGS, tcp=True)
        self.servers.append(server)
        (server.data / "pg_hba.conf").write_text(ACCESS)
        server.start()
        server.execute(f"ALTER ROLE postgres PASSWORD '{PASSWORD}'")
        server.execute("CREATE EXTENSION citus")
        server.execute(
            "INSERT INTO pg_dist_authinfo VALUES (0, 'postgres', %s)", f"password='{PASSWORD}'"
        )
        return server

    def add_worker(self) -> Server:
        worker = self.new_node()
        self.coordinator.execute("SELECT citus_add_node(%s, %s)", HOST, worker.port)
        self.workers.append(worker)
        return worker

    def fail_over(self, node: Server, standby: Server) -> None:
        """Crash a node, promote its standby, and give the others its address, as Patroni does."""
        node.crash()
        standby.promote()
        if node is self.coordinator:
            self.coordinator = standby
        else:
            self.workers[self.workers.index(node)] = standby
        self.coordinator.execute(
            "SELECT citus_update_node(nodeid, %s, %s) FROM pg_dist_node WHERE nodeport = %s",
            HOST,
            standby.port,
            node.port,
        )
        knows = "SELECT bool_and(metadatasynced AND nodeport <> %s) FROM pg_dist_node"
        wait_until(lambda: all(one.value(knows, node.port) for one in self.nodes), "the metadata")
