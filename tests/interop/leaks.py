"""Looks for a secret everywhere that rollhouse writes or shows anything."""

import base64
import json
from urllib.parse import quote

from servers.rollhouse import Rollhouse

PAGES = ("/v1/sources", "/v1/rollups", "/health", "/metrics")


def assert_never_shown(rollhouse: Rollhouse, *secrets: str, also: str = "") -> None:
    places = {page: rollhouse.request("GET", page)[1] for page in PAGES}
    for table in rollhouse.rows("SELECT database, name FROM system.tables"):
        name = f"{table['database']}.{table['name']}"
        query = f"SELECT * FROM {name}" if table["database"] == "system" else f"SHOW CREATE TABLE {name}"
        status, places[query] = rollhouse.request("POST", "/", query)
        assert status == 200 or "disk `" in places[query], places[
            query
        ]  # sizes cannot be read from a disk that is down
    checked = rollhouse.run("check", "--config", rollhouse.config)
    places |= {"check": checked.stdout + checked.stderr, "the log": rollhouse.log(), "an error": also}

    for secret in secrets:
        for form in {
            secret,
            quote(secret, safe=""),
            json.dumps(secret)[1:-1],
            base64.b64encode(secret.encode()).decode(),
        }:
            shown = {place: line for place, text in places.items() for line in text.splitlines() if form in line}
            assert not shown, shown
