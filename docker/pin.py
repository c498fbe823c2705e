"""Turns pip's report of an installation, on standard input, into the images' constraints. `make pins` runs it."""

import json
import sys

packages = [entry["metadata"] for entry in json.load(sys.stdin)["install"]]
versions = {package["name"].lower().replace("_", "-"): package["version"] for package in packages}
print("# The versions in both images. `make pins` writes this file.")
for name in sorted(versions.keys() - {"gpusos"}):
    print(f"{name}=={versions[name]}")
