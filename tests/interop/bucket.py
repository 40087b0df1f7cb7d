"""Runs an S3 server on loopback for one command, whose `{config}` becomes a config with the policy `tiered`."""

import subprocess
import sys
import tempfile
from pathlib import Path

from servers.s3 import ACCESS_KEY, REGION, S3, SECRET_KEY

CONFIG = """
[[disk]]
name = "s3"
url = "s3://{bucket}"
endpoint = "http://127.0.0.1:{port}"
region = "{region}"
access_key_id = "{key}"
secret_access_key = "{secret}"

[[policy]]
name = "tiered"
volumes = {{ hot = "default", cold = "s3" }}
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="s3-") as scratch:
        s3, config = S3(Path(scratch)), Path(scratch, "rollhouse.toml")
        try:
            s3.start()
            keys = {"region": REGION, "key": ACCESS_KEY, "secret": SECRET_KEY}
            config.write_text(CONFIG.format(bucket=s3.new_bucket(), port=s3.port, **keys))
            sys.exit(subprocess.run([word.replace("{config}", str(config)) for word in sys.argv[1:]]).returncode)
        finally:
            s3.kill()
