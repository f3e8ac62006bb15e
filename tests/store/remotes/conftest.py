from tests.rig.stores import (  # noqa: F401
    azure_server,
    gcs_server,
    place,
    seaweedfs_server,
    sftp_server,
)
