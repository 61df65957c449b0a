"""Sessions, tokens and terms, against stand-ins for Google and Cesium ion on loopback."""

import json
import pickle
from contextlib import suppress
from dataclasses import replace

import cities
import pytest
import tile_services
from messages import assert_sentence
from tile_server import Server
from tile_services import KEY, TOKEN
from tile_views import QUICK, Opened, viewer

from octant import OctantError
from octant.core.tiles import services
from octant.core.tiles.fetching import Key
from octant.core.tiles.tile import File

FAR, NEAR = viewer((0, -10, 90_000), (0, 0, 0)), viewer((0, -10, 1400), (0, 0, 0))
GOOGLES = ["google", "ion:2275207"]


def bytes_in(cache):
    """The worker may still be closing SQLite, which then moves its log into the database."""
    stored = b""
    for each in sorted(cache.glob("**/*.*"), reverse=True):  # the log before the database
        with suppress(FileNotFoundError):
            stored += each.read_bytes()
    return stored


@pytest.fixture
def ion(tmp_path, monkeypatch):
    with tile_services.running(cities.city(tmp_path / "city", 2).parent, monkeypatch) as running:
        yield running


@pytest.fixture
def opened(ion, tmp_path):
    def opened(source, **changes):
        keys = (Key(ion.address, f"access_token={TOKEN}"),)
        keys += (Key(ion.google.address, f"key={KEY}"),) * (source == "google")
        network = replace(QUICK, keys=keys, cache_folder=tmp_path / "cache", cache_bytes=1 << 24)
        network = pickle.loads(pickle.dumps(replace(network, **changes)))
        return Opened(services.expanded(source), network)

    return opened


@pytest.mark.parametrize("status", [400, 403])
@pytest.mark.parametrize("source", GOOGLES)
def test_a_session_is_renewed_once_for_all_tiles(ion, opened, source, status):
    with opened(source) as tiles:
        assert tiles.settle(FAR) == ["0-0-0.glb"]
        ion.google.ended, ion.google.alive = status, set()
        assert len(tiles.settle(NEAR)) == 4 and not tiles.faults
    assert ion.google.sessions == 2 and TOKEN not in str(ion.google.requests)


def test_a_missing_tile_starts_no_session(ion, opened):
    (ion.folder / "1-0-0.glb").unlink()
    with opened("google") as tiles:
        tiles.settle(NEAR)
        assert tiles.faults[0].startswith("1-0-0.glb got error 404")
        assert ion.google.sessions == 1 and not tiles.loader.is_outdated


def test_a_renewal_that_fails_is_not_tried_for_every_tile(ion, opened):
    with opened("google") as tiles:
        tiles.settle(FAR)
        ion.google.key = "another"
        tiles.settle(NEAR)
        assert len(tiles.faults) == 4 and len(ion.google.times("root.json")) == 2
        assert "give an API key" in tiles.faults[0] and KEY not in tiles.faults[0]


@pytest.mark.parametrize("source", GOOGLES)
def test_nothing_of_google_is_cached_or_used_offline(ion, opened, source, tmp_path):
    for _ in range(2):
        with opened(source) as tiles:
            assert len(tiles.settle(NEAR)) == 4
            assert tiles.loader.terms.credits[0] == "Google Maps"
    assert ion.google.sessions == len(ion.google.times("1-0-0.glb")) == 2
    stored = bytes_in(tmp_path / "cache")
    assert stored and b"glTF" not in stored and b"geometricError" not in stored
    with pytest.raises(OctantError, match="Allow Online Access"):
        opened(source, online=False)


def test_ions_key_for_google_is_renewed_too(ion, opened):
    with opened("ion:2275207") as tiles:
        tiles.settle(FAR)
        ion.google.key = "rotated"
        assert len(tiles.settle(NEAR)) == 4 and not tiles.faults


def test_ions_token_is_renewed_and_each_stays_on_its_host(ion, opened, tmp_path):
    with Server(ion.folder) as other:
        source = ion.folder / "tileset.json"
        source.write_text(source.read_text().replace("1-0-0.glb", f"{other.address}/1-0-0.glb"))
        ion.assets.faults["1-0-1.glb"] = [f"{other.address}/1-0-1.glb"]
        with opened("ion:7") as tiles:
            tiles.settle(FAR)
            ion.assets.bearer = "expired"
            assert len(tiles.settle(NEAR)) == 4 and not tiles.faults
            assert tiles.loader.terms.credits == ("Cesium ion", "© Town Hall")
    assert len(ion.requests) == len(other.requests) == 2
    assert {query for _, query, _, _ in ion.assets.requests} == {"v=2"}
    assert TOKEN not in str([other.requests, ion.assets.requests])
    assert "lent-bearer" not in str([other.requests, ion.requests])
    stored = bytes_in(tmp_path / "cache")
    assert b"glTF" in stored and b"lent-bearer" not in stored and TOKEN.encode() not in stored


def test_ions_tiles_are_cached_across_tokens(ion, opened):
    for _ in range(2):
        with opened("ion:7") as tiles:
            assert len(tiles.settle(NEAR)) == 4
    assert len(ion.requests) == 2 and len(ion.assets.requests) == 6


@pytest.mark.parametrize(
    ("asset", "token", "cause"),
    [(1, TOKEN, "is TERRAIN"), (9, TOKEN, "error 404"), (7, "another", "error 401")],
)
def test_an_asset_that_cannot_be_had_is_named(ion, opened, asset, token, cause):
    ion.token = token
    with pytest.raises(OctantError, match=f"^Cesium ion asset {asset} .*{cause}") as caught:
        opened(f"ion:{asset}")
    assert_sentence(str(caught.value))
    assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(
    "about", [[], {}, {"url": "file:///a.json"}, {"externalType": "3DTILES"}, {"attributions": 1}]
)
def test_a_senseless_endpoint_is_refused(about):
    with pytest.raises(OctantError, match="Asset is damaged"):
        services.asset_in(File("", json.dumps(about).encode()), "Asset")


def test_credits_start_with_the_service_and_then_the_commonest():
    of_tiles = [{"Airbus", "Maxar"}, {"Maxar"}, {"Google Maps", "Landsat"}]
    ranked = services.ranked(services.Terms(("Google Maps",)), of_tiles)
    assert ranked == ["Google Maps", "Maxar", "Airbus", "Landsat"]
