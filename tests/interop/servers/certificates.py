"""A certificate authority for one run, and the PEM files that servers and clients need from it."""

from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

KEY_PASSWORD = "key-passphrase-4c1d"


class Certificates:
    def __init__(self, folder: Path) -> None:
        def write(name: str, content: bytes) -> Path:
            (folder / name).write_bytes(content)
            return folder / name

        authority = trustme.CA()
        server, client = authority.issue_cert("127.0.0.1"), authority.issue_cert("localhost", common_name="rollhouse")
        self.ca = write("ca.pem", authority.cert_pem.bytes())
        self.unrelated_ca = write("unrelated-ca.pem", trustme.CA().cert_pem.bytes())
        self.server_key_and_cert = write("server.pem", _pkcs8(server) + server.cert_chain_pems[0].bytes())
        self.client_cert = write("client.pem", client.cert_chain_pems[0].bytes())
        self.client_key = write("client.key", _pkcs8(client))
        self.encrypted_client_key = write("encrypted.key", _pkcs8(client, KEY_PASSWORD.encode()))


def _pkcs8(leaf: trustme.LeafCert, password: bytes | None = None) -> bytes:
    """The one form of a private key that Java reads."""
    key = serialization.load_pem_private_key(leaf.private_key_pem.bytes(), None)
    encryption = serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    return key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption)
