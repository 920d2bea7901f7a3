"""A Hugging Face Hub in memory, behind the real client. It opens no socket."""

import base64
import hashlib
import json
import re

import httpx2


class Hub:
    def __init__(self):
        self.files, self.private, self.requests = {}, {}, []
        self.is_reachable = True

    def client(self):
        return httpx2.Client(transport=httpx2.MockTransport(self._answer))

    def _answer(self, request):
        if not self.is_reachable:
            raise httpx2.ConnectError("unreachable")
        self.requests.append(request)
        path, body = request.url.path, request.read()
        if path == "/api/repos/create":
            return self._create(json.loads(body))
        if match := re.fullmatch(r"/api/models/([^/]+/[^/]+)(?:/(\w+)/main)?", path):
            return httpx2.Response(200, json=self._call(*match.groups(), body))
        if match := re.fullmatch(r"/([^/]+/[^/]+)/resolve/\w+/(.+)", path):
            return self._download(*match.groups())
        return httpx2.Response(200, json={})

    def _create(self, fields):
        name = f"{fields['organization']}/{fields['name']}"
        status = 409 if name in self.files else 200
        self.files.setdefault(name, {".gitattributes": b""})
        self.private.setdefault(name, fields.get("visibility") == "private")
        return httpx2.Response(status, json={"url": f"https://huggingface.co/{name}"})

    def _call(self, name, action, body):
        if action == "preupload":
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            return {"files": [each | plain for each in json.loads(body)["files"]]}
        if action == "commit":
            for line in map(json.loads, body.splitlines()[1:]):
                self.files[name][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            return {"commitUrl": f"https://huggingface.co/{name}/commit/0", "commitOid": "0"}
        siblings = [{"rfilename": file} for file in self.files[name]]
        return {"id": name, "private": self.private[name], "siblings": siblings}

    def _download(self, name, file):
        if file not in self.files.get(name, {}):
            code = "EntryNotFound" if name in self.files else "RepoNotFound"
            return httpx2.Response(404, headers={"X-Error-Code": code})
        content = self.files[name][file]
        commit = hashlib.sha1(repr(self.files[name]).encode()).hexdigest()
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()}
        return httpx2.Response(200, content=content, headers=headers)
