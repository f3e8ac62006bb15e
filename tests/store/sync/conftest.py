from tests.rig.stores import place, seaweedfs_server, sftp_server  # noqa: F401
