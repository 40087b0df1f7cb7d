"""A stand-in identity provider. It signs the tokens that the broker's OAUTHBEARER listener verifies."""

import base64
import json
import time
from urllib.parse import parse_qs, quote_plus

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from .web import Reply, Request, basic_authorization

AUDIENCE, ISSUER = "kafka", "tests"
CLIENT_ID, CLIENT_SECRET = "rollhouse", "client-secret-77e2"


class Identity:
    def __init__(self) -> None:
        self._key = rsa.generate_private_key(public_exponent=65537, key_size=2048)

    def public_keys(self) -> str:
        """A JSON Web Key Set."""
        modulus = _encode(self._key.public_key().public_numbers().n.to_bytes(256, "big"))
        return json.dumps({"keys": [{"kty": "RSA", "use": "sig", "kid": "only", "n": modulus, "e": "AQAB"}]})

    def token(self, seconds: int = 3600) -> str:
        now = int(time.time())
        claims = {"sub": CLIENT_ID, "aud": AUDIENCE, "iss": ISSUER, "iat": now, "exp": now + seconds}
        signed = ".".join(_encode(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "only"}, claims))
        return f"{signed}.{_encode(self._key.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"

    @staticmethod
    def has_expired(token: str) -> bool:
        return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"] < time.time()

    def grant(self, request: Request, seconds: int) -> Reply:
        """The token endpoint, for the client credentials grant of RFC 6749."""
        form = parse_qs(request.body.decode())
        in_header = request.authorization == basic_authorization(CLIENT_ID, quote_plus(CLIENT_SECRET))
        in_form = (form.get("client_id"), form.get("client_secret")) == ([CLIENT_ID], [CLIENT_SECRET])
        if form.get("grant_type") != ["client_credentials"]:
            return Reply(400, {"error": "unsupported_grant_type"})
        if not (in_header or in_form):
            return Reply(401, {"error": "invalid_client"})
        return Reply(200, {"access_token": self.token(seconds), "token_type": "Bearer", "expires_in": seconds})


def _encode(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")
