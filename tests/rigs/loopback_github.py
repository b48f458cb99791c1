"""Just enough of GitHub for act.sh: one pull request's comments, check runs, and a release. usage: PORT BINARY"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

comments: list[dict[str, Any]] = []
conclusions: list[str] = []
edits: list[str] = []


class Handler(BaseHTTPRequestHandler):
    def reply(self, status: int, content: object) -> None:
        self.send_response(status)
        self.end_headers()
        self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    def body(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers["content-length"])))

    def do_GET(self) -> None:
        if self.path == "/state":
            self.reply(200, {"checks": conclusions, "comments": len(comments), "edits": len(edits)})
        elif self.path.endswith("evalgate-Linux-X64"):
            self.reply(200, Path(sys.argv[2]).read_bytes())
        else:
            self.reply(*((200, comments) if "/comments" in self.path else (404, {"message": "Not Found"})))

    def do_POST(self) -> None:
        body = self.body()
        if "read-only" in self.headers["authorization"]:
            self.reply(403, {"message": "Resource not accessible by integration"})
        elif self.path.endswith("/check-runs"):
            conclusions.append(body["conclusion"])
            self.reply(201, {"app": {"slug": "github-actions"}})
        elif self.command == "PATCH":
            edits.append(self.path)
            comments[0].update(body)
            self.reply(200, comments[0])
        else:
            comments.append({"id": len(comments) + 1, "user": {"login": "github-actions[bot]"}, **body})
            self.reply(201, comments[-1])

    do_PATCH = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """The scenarios print what matters."""


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
