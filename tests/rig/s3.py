"""An S3 server (moto) on the loopback interface."""

import logging
import uuid


class S3Server:
    def __enter__(self):
        from moto.server import ThreadedMotoServer  # slow to import, and few tests need it

        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        self._server.start()
        self.endpoint = "http://{}:{}".format(*self._server.get_host_and_port())
        return self

    def __exit__(self, *_):
        self._server.stop()

    def new_bucket(self):
        return Bucket(self.endpoint)


class Bucket:
    def __init__(self, endpoint):
        import botocore.session

        self.endpoint = endpoint
        self.name = f"bucket-{uuid.uuid4().hex[:12]}"
        self.url = f"s3://{self.name}"
        self.env = {"AWS_ENDPOINT_URL": endpoint, "AWS_DEFAULT_REGION": "us-east-1"}
        self.client = botocore.session.Session().create_client(
            "s3",
            region_name="us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id="dummy",
            aws_secret_access_key="dummy",
        )
        self.client.create_bucket(Bucket=self.name)

    def connect(self, home):
        home.env |= self.env

    def keys(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=self.name)
        return [entry["Key"] for page in pages for entry in page.get("Contents", [])]

    def read(self, key):
        return self.client.get_object(Bucket=self.name, Key=key)["Body"].read()
