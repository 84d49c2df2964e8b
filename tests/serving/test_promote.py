"""deploy/promote.py, against a stand-in that reports whichever versions the config names and the disk can load."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from deploy import promote


class Site(HTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Status)
        self.config, self.models = Path(shutil.copy(promote.HERE / "models.config", root)), root / "models"
        self.seen = []  # The config at each request.
        for version in ("a/1", "a/2", "a/3", "b/1"):
            (self.models / version).mkdir(parents=True)
            (self.models / version / "saved_model.pb").write_text("torn" if version == "a/3" else "whole")

    def listed(self):
        entries = text_format.Parse(self.config.read_text(), ModelServerConfig()).model_config_list.config
        return {entry.name: list(entry.model_version_policy.specific.versions) for entry in entries}

    def state(self, name, version):
        """A version takes one request to load, and a torn one never does."""
        if (self.models / name / str(version) / "saved_model.pb").read_text() == "torn":
            return "END"
        return "AVAILABLE" if len(self.seen) > 1 and version in self.seen[-2].get(name, []) else "LOADING"

    def run(self, command):
        places = f"--config={self.config}", f"--models={self.models}", f"--server=http://127.0.0.1:{self.server_port}"
        return promote.main([*command.split(), *places])


class Status(BaseHTTPRequestHandler):
    def do_GET(self):
        site, name = self.server, self.path.removeprefix("/v1/models/")
        site.seen.append(listed := site.listed())
        statuses = [{"version": str(number), "state": site.state(name, number)} for number in listed.get(name, [])]
        self.send_response(200 if statuses else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"model_version_status": statuses}).encode())


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Version 1 of the models a and b is live."""
    monkeypatch.setattr(promote, "POLL_SECONDS", 0)
    with Site(tmp_path) as site:
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        assert site.listed() == {} and site.run("a 1") == site.run("b 1") == 0
        yield site
        site.shutdown()


def test_the_live_version_stays_listed_until_the_new_one_is_available(site):
    for old, new in ((1, 2), (2, 1)):
        start = len(site.seen)
        assert site.run(f"a {new}") == 0
        assert [config["a"] for config in site.seen[start:]] == [[old], [1, 2], [1, 2]]
        assert site.listed() == {"a": [new], "b": [1]}
    assert 'base_path: "/models/a"' in site.config.read_text()


@pytest.mark.parametrize(("command", "missing"), [("a 9", "a/9"), ("a 2 9", "a/9"), ("c 1", "models/c")])
def test_what_does_not_exist_never_reaches_the_config(site, capsys, command, missing):
    before = site.config.read_text(), len(site.seen)
    assert site.run(command) == 2 and missing in capsys.readouterr().err
    assert (site.config.read_text(), len(site.seen)) == before


def test_a_version_that_does_not_load_leaves_the_live_one(site, capsys):
    assert site.run("a 3 --timeout 0.05") == 2 and "did not load version 3" in capsys.readouterr().err
    assert all(1 in config["a"] for config in site.seen[1:]) and site.listed() == {"a": [1], "b": [1]}


def test_ctrl_c_puts_the_config_back(site, monkeypatch):
    def interrupt(*_):
        assert site.listed()["a"] == [1, 2]
        raise KeyboardInterrupt

    monkeypatch.setattr(promote.Deployment, "_wait", interrupt)
    assert site.run("a 2") == 130 and site.listed()["a"] == [1]


def test_another_models_lost_folder_is_named_and_can_be_removed(site, capsys):
    shutil.rmtree(site.models / "b")
    assert site.run("a 2") == 2 and "'b' is served and its files are gone" in capsys.readouterr().err
    assert site.run("b --remove") == site.run("a 2") == 0 and site.listed() == {"a": [2]}
    assert site.run("a --remove") == 0 and site.config.read_text() == (promote.HERE / "models.config").read_text()


def test_nothing_changes_while_the_server_fails(site, monkeypatch, capsys):
    monkeypatch.setattr(Status, "do_GET", lambda self: self.send_error(503))
    assert site.run("a 2") == 2 and "does not answer" in capsys.readouterr().err and site.listed()["a"] == [1]


def test_two_versions_are_served_only_if_both_load(site):
    assert site.run("a 1 3 --timeout 0.05") == 2 and site.listed()["a"] == [1]
    assert site.run("a 1 2") == 0 and site.listed()["a"] == [1, 2]


@pytest.mark.parametrize("command", ["a", "a 2 --remove"])
def test_it_takes_either_a_version_or_remove(site, command):
    with pytest.raises(SystemExit, match="2"):
        site.run(command)
    assert site.listed()["a"] == [1]
