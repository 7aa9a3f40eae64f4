"""Usage: TOKEN=… with_pyartifactory.py WRITE_AT_URL READ_AT_URL"""

import hashlib
import os
import sys
from pathlib import Path

from expecting import arrives, refused
from pyartifactory import Artifactory
from pyartifactory import exception as errors
from pyartifactory.models.repository import FederatedMembers, FederatedRepository, LocalRepository

here_url, there_url = sys.argv[1:]
here = Artifactory(url=here_url, auth=("anyone", os.environ["TOKEN"]))
there = Artifactory(url=there_url, access_token=os.environ["TOKEN"])


def read_there(path: str) -> bytes:
    return b"".join(there.artifacts.stream(path))


def files_there() -> list[str]:
    return sorted(file.uri for file in there.artifacts.list("pyart", list_folders=False).files)


# Repositories
members = [FederatedMembers(url=f"{there_url}/pyart")]
created = here.repositories.create_repo(FederatedRepository(key="pyart", members=members))
assert {member.url for member in created.members} == {f"{here_url}/pyart", f"{there_url}/pyart"}
with refused(errors.RepositoryAlreadyExistsError):
    here.repositories.create_repo(LocalRepository(key="pyart"))
here.repositories.update_repo(FederatedRepository(key="pyart", description="Tour", members=members))
arrives(lambda: there.repositories.get_repo("pyart").description, "Tour")
here.repositories.create_repo(LocalRepository(key="pyart-scratch"))
types = {found.key: found.type for found in here.repositories.list()}
assert (types["pyart"], types["pyart-scratch"]) == ("FEDERATED", "LOCAL")

# Deploy and download
content = os.urandom(2_000_000)
Path("site/docs").mkdir(parents=True)
Path("site/app.bin").write_bytes(content)
Path("site/docs/read me.txt").write_text("Read me")
here.artifacts.deploy("site", "pyart/v1", properties={"os": ["linux", "mac"]})
twin = here.artifacts.deploy("site/app.bin", "pyart/twin.bin", checksum_enabled=True)
assert twin.checksums.sha256 == hashlib.sha256(content).hexdigest()
Path("unknown").write_text("never uploaded")
with refused(errors.ArtifactNotFoundError):
    here.artifacts.deploy("unknown", "pyart/unknown", checksum_enabled=True)

arrives(files_there, ["/twin.bin", "/v1/app.bin", "/v1/docs/read me.txt"])
Path("saved").mkdir()
saved = there.artifacts.download("pyart/v1", "saved")
assert (saved / "app.bin").read_bytes() == content
assert (saved / "docs/read me.txt").read_text() == "Read me"
info = there.artifacts.info("pyart/twin.bin")
assert (info.size, info.checksums, info.createdBy) == (len(content), twin.checksums, "tourist")
shallow = there.artifacts.list("pyart/v1", depth=1).files
assert sorted((file.uri, file.folder) for file in shallow) == [("/app.bin", False), ("/docs", True)]
arrives(lambda: there.artifacts.stats("pyart/v1/app.bin").downloadCount, 1)

# Properties
here.artifacts.set_properties("pyart/v1", {"stage": ["qa"], "owner": ["a", "b"]})
here.artifacts.update_properties("pyart/v1/app.bin", {"stage": ["live"]})
expected = {"os": ["linux", "mac"], "stage": ["live"], "owner": ["a", "b"]}
arrives(lambda: there.artifacts.properties("pyart/v1/app.bin").properties, expected)
assert there.artifacts.properties("pyart/v1/app.bin", ["stage"]).properties == {"stage": ["live"]}
with refused(errors.PropertyNotFoundError):
    there.artifacts.properties("pyart/twin.bin", ["stage"])
with refused(errors.BadPropertiesError):
    here.artifacts.set_properties("pyart/twin.bin", {"bad{name}": ["x"]})

# Copy, move and delete
assert here.artifacts.copy("pyart/v1", "pyart/v2").path == "/v2"
assert here.artifacts.move("pyart/twin.bin", "pyart-scratch/aside.bin").repo == "pyart-scratch"
here.artifacts.move("pyart/v2/app.bin", "pyart/v2/renamed.bin")
here.artifacts.delete("pyart/v1")
arrives(files_there, ["/v2/docs/read me.txt", "/v2/renamed.bin"])
assert read_there("pyart/v2/renamed.bin") == content
with refused(errors.ArtifactNotFoundError):
    there.artifacts.info("pyart/v1/app.bin")

# It leaves `;` and `+` unencoded in most requests.
Path("odd").write_text("odd")
here.artifacts.deploy("site/docs/read me.txt", "pyart-scratch/a")
here.artifacts.deploy("odd", "pyart-scratch/b c+d", properties={"version": ["1.0+build 5"]})
# In a deploy, the `;` would begin the properties.
here.artifacts.move("pyart-scratch/b c+d", "pyart-scratch/a;b c+d")
here.artifacts.set_properties("pyart-scratch/a;b c+d", {"note": ["x+y z=é"]})
odd_properties = {"version": ["1.0+build 5"], "note": ["x+y z=é"]}
assert here.artifacts.properties("pyart-scratch/a;b c+d").properties == odd_properties
assert here.artifacts.copy("pyart-scratch/a;b c+d", "pyart-scratch/e f+g").path == "/e f+g"
here.artifacts.delete("pyart-scratch/a;b c+d")
left = {file.uri: file.size for file in here.artifacts.list("pyart-scratch").files}
assert left == {"/a": len("Read me"), "/aside.bin": len(content), "/e f+g": len("odd")}, left

for key in ["pyart-scratch", "pyart"]:
    here.repositories.delete(key)
    with refused(errors.RepositoryNotFoundError):
        here.repositories.get_repo(key)
assert read_there("pyart/v2/docs/read me.txt") == b"Read me"
