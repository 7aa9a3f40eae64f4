"""Usage: TOKEN=… with_dohq.py WRITE_AT_URL READ_AT_URL"""

import hashlib
import io
import os
import sys
from pathlib import Path

from artifactory import ArtifactoryPath
from dohq_artifactory import ArtifactoryException, RepositoryFederated, RepositoryLocal
from expecting import arrives, refused

here_url, there_url = sys.argv[1:]
token = os.environ["TOKEN"]
hub = ArtifactoryPath(here_url, token=token)
here = ArtifactoryPath(f"{here_url}/dohq", auth=("anyone", token))
there = ArtifactoryPath(f"{there_url}/dohq", apikey=token)

# Repositories
assert hub.find_repository_federated("dohq") is None
repository = RepositoryFederated(hub, "dohq")
repository.additional_params = {
    "rclass": "federated",
    "members": [{"url": f"{there_url}/dohq", "enabled": True}],
}
repository.create()
repository.description = "On tour"
repository.update()
arrives(lambda: there.find_repository_federated("dohq").description, "On tour")
scratch = RepositoryLocal(hub, "dohq-scratch")
scratch.create()
assert {"dohq", "dohq-scratch"} <= {found.name for found in hub.get_repositories(lazy=True)}

# Deploy and download
content = os.urandom(2_000_000)
Path("app 1.0.bin").write_bytes(content)
(here / "builds").mkdir()
properties = {"os": ["linux", "mac"], "note": "a;b=c"}
(here / "builds").deploy_file("app 1.0.bin", parameters=properties, quote_parameters=True)
app = there / "builds/app 1.0.bin"
arrives(app.read_bytes, content)
assert app.properties == {"os": ["linux", "mac"], "note": ["a;b=c"]}
saved = io.BytesIO()
app.writeto(saved, chunk_size=65536, progress_func=None)
assert saved.getvalue() == content
stat = app.stat()
assert (stat.size, stat.created_by, stat.is_dir) == (len(content), "tourist", False)
for algorithm in ["md5", "sha1", "sha256"]:
    assert getattr(stat, algorithm) == hashlib.new(algorithm, content).hexdigest()
arrives(lambda: app.download_stats().download_count >= 2, True)

(here / "builds/notes/read me.txt").write_text("Read me")
(here / "builds/empty").touch()
(here / "builds/twin.bin").deploy_by_checksum(sha1=stat.sha1)
arrives((there / "builds/notes/read me.txt").read_text, "Read me")
arrives((there / "builds/empty").read_bytes, b"")
arrives((there / "builds/twin.bin").read_bytes, content)
with refused(ArtifactoryException, "checksum"):
    (here / "wrong").deploy(io.BytesIO(b"other"), sha256=stat.sha256)
with refused(ArtifactoryException):
    (here / "unknown").deploy_by_checksum(sha256="0" * 64)
assert not (here / "wrong").exists()

# Walking
names = sorted(child.name for child in there / "builds")
assert names == ["app 1.0.bin", "empty", "notes", "twin.bin"], names
assert [found.name for found in there.glob("**/*.txt")] == ["read me.txt"]
assert (there / "builds/notes").is_dir() and app.is_file()

# Properties
(here / "builds").set_properties({"stage": "qa"}, recursive=True)
(here / "builds/app 1.0.bin").del_properties(["note", "os"])
arrives(lambda: app.properties, {"stage": ["qa"]})
(here / "builds/empty").properties = {}
(here / "builds/twin.bin").properties = {"only": ["this", "that"]}
arrives(lambda: (there / "builds/twin.bin").properties, {"only": ["this", "that"]})
arrives(lambda: (there / "builds/empty").properties, {})

# Copy, move and delete
(here / "builds/notes").copy(here / "manual")
(here / "builds/twin.bin").move(here / "released.bin")
(here / "released.bin").copy(hub / "dohq-scratch/aside.bin")
assert (hub / "dohq-scratch/aside.bin").read_bytes() == content
arrives((there / "manual/read me.txt").read_text, "Read me")
arrives((there / "released.bin").read_bytes, content)
arrives((there / "builds/twin.bin").exists, False)
(here / "released.bin").unlink()
(here / "builds").rmdir()
arrives(lambda: [child.name for child in there], ["manual"])

# Odd characters
odd, value = "a b+c;d=e,f%g%41#h?i&é", "a b+c;d=e,f%g%41|h\\i/é"
source = hub / "dohq-scratch" / odd
source.deploy(io.BytesIO(b"odd"), parameters={"k": value}, quote_parameters=True)
source.move(hub / "dohq-scratch/moved" / odd)
assert (hub / "dohq-scratch/moved" / odd).properties == {"k": [value]}
assert (hub / "dohq-scratch/moved" / odd).read_bytes() == b"odd"

# AQL
found = hub.aql("items.find", {"repo": "dohq"})
assert [(item["path"], item["name"]) for item in found] == [("manual", "read me.txt")]
with refused(ArtifactoryException, "builds"):
    hub.aql("builds.find", {"name": "any"})
with refused(ArtifactoryException):
    ArtifactoryPath(f"{there_url}/dohq/manual", apikey="wrong").stat()

scratch.delete()
repository.delete()
assert hub.find_repository_federated("dohq") is None
assert (there / "manual/read me.txt").read_text() == "Read me"
