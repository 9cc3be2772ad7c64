"""As much of the Hub's HTTP API as downloading and uploading use, on loopback."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_stand_in"


def digest(content):
    return hashlib.sha1(content).hexdigest()


@dataclass
class Repo:
    private: bool = False
    commits: dict[str, dict[str, bytes]] = field(default_factory=dict)
    refs: dict[str, str] = field(default_factory=dict)

    @property
    def files(self):
        return self.commits.get(self.refs.get("main"), {})

    def commit(self, files):
        files = self.files | files
        sha = digest(b"".join(name.encode() + content for name, content in files.items()))
        self.commits[sha], self.refs["main"] = files, sha
        return sha


class Refusal(Exception):
    def __init__(self, status, code=""):
        self.status, self.code = status, code


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def reset(self):
        self.repos = {}
        self.large_files = {}
        self.received = []
        self.reachable = True

    def add(self, name, files, private=False):
        return self.repos.setdefault(name, Repo(private)).commit(files)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        if not self.server.reachable:
            return
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.received.append(self.path.encode() + self.body)
        self.status, self.extra = 200, {}
        try:
            content = self.route(urlsplit(self.path).path)
        except Refusal as refusal:
            self.status, self.extra, content = refusal.status, {"X-Error-Code": refusal.code}, {}
        if not isinstance(content, bytes):
            content = json.dumps(content).encode()
        self.send_response(self.status)
        for name, value in {**self.extra, "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = answer

    def log_message(self, *_):
        pass

    def route(self, path):
        repo = "([^/]+/[^/]+)"
        routes = {
            "/api/repos/create": self.create,
            "/api/validate-yaml": dict,
            f"/api/models/{repo}(?:/revision/(.+))?": self.info,
            f"/api/models/{repo}/tree/(.+)": self.tree,
            f"/api/models/{repo}/preupload/main": self.preupload,
            f"/api/models/{repo}/commit/main": self.commit,
            f"/{repo}/resolve/([^/]+)/(.+)": self.resolve,
            f"/{repo}.git/info/lfs/objects/batch": self.batch,
            "/large/(.+)": self.store,
        }
        for pattern, respond in routes.items():
            if match := re.fullmatch(pattern, path):
                return respond(*(unquote(group) for group in match.groups() if group))
        raise Refusal(404)

    @property
    def logged_in(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def find(self, name, revision):
        repo = self.server.repos.get(name)
        if repo is None or (repo.private and not self.logged_in):
            raise Refusal(401, "RepoNotFound")
        sha = repo.refs.get(revision, revision)
        if sha not in repo.commits:
            raise Refusal(404, "RevisionNotFound")
        return repo, sha, repo.commits[sha]

    def info(self, name, revision="main"):
        repo, sha, files = self.find(name, revision)
        siblings = [{"rfilename": path, "size": len(content)} for path, content in files.items()]
        return {"id": name, "sha": sha, "private": repo.private, "siblings": siblings}

    def tree(self, name, revision):
        *_, files = self.find(name, revision)
        return [
            {"type": "file", "path": path, "size": len(content), "oid": digest(content)}
            for path, content in files.items()
        ]

    def resolve(self, name, revision, path):
        _, sha, files = self.find(name, revision)
        self.extra = {"X-Repo-Commit": sha, "ETag": f'"{digest(files[path])}"'}
        return files[path]

    def create(self):
        if not self.logged_in:
            raise Refusal(401)
        request = json.loads(self.body)
        name = f"{request['organization']}/{request['name']}"
        if name in self.server.repos:
            self.status = 409
        else:
            self.server.add(name, {}, private=request.get("visibility") == "private")
        return {"url": f"{self.server.url}/{name}"}

    def preupload(self, _):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        return {
            "files": [{"path": p, "uploadMode": modes[p], "shouldIgnore": False} for p in paths]
        }

    def batch(self, _):
        return {
            "objects": [
                each | {"actions": {"upload": {"href": f"{self.server.url}/large/{each['oid']}"}}}
                for each in json.loads(self.body)["objects"]
            ]
        }

    def store(self, oid):
        self.server.large_files[oid] = self.body
        return {}

    def commit(self, name):
        files = {}
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
        sha = self.server.add(name, files)
        return {"commitOid": sha, "commitUrl": f"{self.server.url}/{name}/commit/{sha}"}
