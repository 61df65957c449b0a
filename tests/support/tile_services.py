"""Google's Map Tiles API and Cesium ion on loopback, as their documentation describes them."""

import json
from contextlib import ExitStack, contextmanager

import cities
from tile_server import Server

from octant.core.tiles import services

PLACE = 48.8, 2.3
KEY, TOKEN = "AIza-g00gle-key", "eyJ.user-t0ken"
FILES = "/v1/3dtiles/datasets/CgA/files/"


class Google(Server):
    """Each root starts a session. With `renames`, a file's path holds only in its own session."""

    def __init__(self, folder):
        super().__init__(folder)
        self.key, self.sessions, self.alive, self.renames = KEY, 0, set(), False
        self.headers = {"Cache-Control": "private, max-age=86400, must-revalidate"}
        self.ended = 400  # what a session that has ended gets

    def special(self, path, query, headers):
        if query.get("key") != self.key:
            return 403, b""
        if path == "/v1/3dtiles/root.json":
            self.sessions += 1
            self.alive.add(session := f"CIqh{self.sessions}sess")
            globe = {"boundingVolume": cities.box((0, 0, 0), (7.6e6,) * 3), "geometricError": 1e100}
            link = {"content": {"uri": f"{self._folder(session)}tileset.json?session={session}"}}
            root = globe | {"refine": "REPLACE", "children": [globe | {"children": [globe | link]}]}
            return 200, json.dumps({"asset": {"version": "1.0"}, "root": root}).encode()
        if query.get("session") not in self.alive:
            return self.ended, b""
        file = self.folder / path.removeprefix(self._folder(query["session"])).lstrip("/")
        return (200, file.read_bytes()) if file.is_file() else (404, b"")

    def _folder(self, session):
        return FILES + f"{session[4:-4]}/" * self.renames


class Assets(Server):
    bearer = None

    def special(self, path, query, headers):
        if headers["Authorization"] != f"Bearer {self.bearer}":
            return 401, b'{"code": "InvalidCredentials"}'


class Ion(Server):
    """Asset 1 is terrain, 7 is a city on `assets`, and 2275207 is Google's."""

    def __init__(self, assets, google):
        super().__init__(assets.folder)
        self.assets, self.google, self.token = assets, google, TOKEN
        self.headers = {"Cache-Control": "max-age=86400"}

    def special(self, path, query, headers):
        if query.get("access_token") != self.token:
            return 401, b""
        about = {
            "type": "3DTILES",
            "attributions": [
                {
                    "html": '<a href="#"><img alt="Cesium ion" src="a.png"></a>',
                    "collapsible": False,
                },
                {"html": "<span>&copy; Town <b>Hall</b></span>", "collapsible": True},
            ],
        }
        if path == "/v1/assets/1/endpoint":
            about |= {"type": "TERRAIN", "url": self.assets.address}
        elif path == "/v1/assets/7/endpoint":
            self.assets.bearer = f"lent-bearer-{len(self.requests)}"
            about["url"] = f"{self.assets.address}/tileset.json?v=2"
            about["accessToken"] = self.assets.bearer
        elif path == "/v1/assets/2275207/endpoint":
            url = f"{self.google.address}/v1/3dtiles/root.json?key={self.google.key}"
            about |= {"externalType": "3DTILES", "options": {"url": url}}
        else:
            return 404, b""
        return 200, json.dumps(about).encode()


@contextmanager
def running(folder, monkeypatch):
    """Gives ion, with its `google` and `assets`. Octant's own addresses lead to them meanwhile."""
    with ExitStack() as stack:
        google, assets = (stack.enter_context(kind(folder)) for kind in (Google, Assets))
        ion = stack.enter_context(Ion(assets, google))
        for service, server in zip(services.Service, (google, ion), strict=True):
            monkeypatch.setitem(services.HOSTS, service, server.address)
            monkeypatch.delenv(services.VARIABLES[service], raising=False)
        yield ion
