"""Holds every request of the test suite against GitHub's description of its API.

usage: python3 tests/rigs/openapi.py api.github.com.json
(The file is in npm's @octokit/openapi. Needs `pip install jsonschema`)
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import jsonschema


def main() -> None:
    description = json.loads(Path(sys.argv[1]).read_text())
    with tempfile.NamedTemporaryFile("r") as log:
        environment = {**os.environ, "REQUEST_LOG": log.name}
        subprocess.run(["cargo", "test", "--quiet", "--", "action::", "posting::"], env=environment, check=True)
        requests = [json.loads(line) for line in log]
    for request in requests:
        path, method = request["path"].split("?")[0], request["method"].lower()
        matching = [t for t in description["paths"] if re.fullmatch(re.sub(r"{.*?}", "[^/]+", t), path)]
        operation = description["paths"][min(matching, key=lambda template: template.count("{"))][method]
        if request["body"] is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.Draft4Validator({**schema, "components": description["components"]}).validate(request["body"])
            assert set(request["body"]) <= set(schema["properties"]), request
    print(f"{len(requests)} requests are valid")


if __name__ == "__main__":
    main()
