from tests.rig.bundles import offer  # noqa: F401
from tests.rig.moving import store  # noqa: F401
from tests.rig.stores import place, seaweedfs_server, sftp_server  # noqa: F401
