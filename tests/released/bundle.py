"""A bundle of the first release is undone whole, and is renewed with all that was asked of it."""

import json
import os
import shutil

import facts
from sandbox import RECORDED, Sandbox, expect

TEXTS = RECORDED / "bundle"
NUMBERS = RECORDED / "bundle_generations.txt"
MANIFEST = ".cudnn-shim/manifest.json"
# Backends are named by version and are not found, which keeps this machine's paths out.
REQUEST = (
    "--backend 8.4.1 --cublas-backend 12.0.0 --report-version 7.0.2 --report-cc 5.2 --math tf32 "
    "--generation 5 --cublas 9.2 --program hosts/opening_host"
)
CUBLAS = "6.5 7.0 7.5 8.0 9.0 9.1 9.2 10.0 10 11 12".split()


def placeholder(source):
    """Takes the place of one of the release's libraries, which a bundle only copies and hashes."""
    return f"the release's {source}\n".encode()


def manifest_in(folder):
    return json.loads((folder / MANIFEST).read_text())


def release_with_placeholders(box):
    (box.root / "release/bin").mkdir(parents=True)
    shutil.copy(box.build / "bin/shimcheck", box.root / "release/bin")
    for library in (box.build / "lib/cudnn-shim").rglob("*.so*"):
        source = library.relative_to(box.build / "lib/cudnn-shim")
        file = box.root / "release/lib/cudnn-shim" / source
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(placeholder(source))
    return "release/bin/shimcheck"


def record_texts(box):
    box.output_of(f"{release_with_placeholders(box)} bundle app {REQUEST}")
    shutil.rmtree(TEXTS, ignore_errors=True)
    written = [file["path"] for file in manifest_in(box.app)["files"] if not file["source"]]
    for path in (MANIFEST, *written):
        (TEXTS / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(box.app / path, TEXTS / path)


def record_numbers(box):
    numbers = {}
    for flag in [f"--generation {n}" for n in range(2, 10)] + [f"--cublas {n}" for n in CUBLAS]:
        box.output_of(f"shimcheck bundle app {flag} --program hosts/opening_host")
        manifest = manifest_in(box.app)
        (number,) = manifest["generations"]
        folder = flag.replace("--generation ", "cudnn").replace("--cublas ", "cublas")
        sources = {file["source"] for file in manifest["files"]}
        numbers[str(number)] = {source for source in sources if source.startswith(folder + "/")}
    facts.write(NUMBERS, "What each number in a manifest's `generations` asks for.", numbers)


def record(build):
    for step in (record_texts, record_numbers):
        with Sandbox(build) as box:
            step(box)


def snapshot(folder):
    def content(path):
        return os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path: (path.lstat().st_mode, content(path)) for path in folder.rglob("*")}


def bundle_as_the_release_did(app):
    manifest = manifest_in(TEXTS)
    for folder in (".cudnn-shim", *manifest["folders"]):
        (app / folder).mkdir()
    shutil.copy(TEXTS / MANIFEST, app / MANIFEST)
    for file in manifest["files"]:
        if file["original"]:
            (app / file["path"]).rename(app / file["original"])
        if file["source"]:
            (app / file["path"]).write_bytes(placeholder(file["source"]))
        else:
            shutil.copy(TEXTS / file["path"], app / file["path"])


def undo(box, original):
    box.output_of("shimcheck bundle app --undo")
    now = snapshot(box.app)
    unlike = sorted(str(path) for path in now | original if now.get(path) != original.get(path))
    expect(not unlike, f"after --undo, these are not as before the bundle: {unlike}")


def renew(box):
    box.output_of("shimcheck bundle app")
    for file in manifest_in(TEXTS)["files"]:
        path, source = box.app / file["path"], box.root / "shims" / file["source"]
        expect(path.exists(), f"the renewed bundle lacks {file['path']}")
        is_renewed = not file["source"] or path.read_bytes() == source.read_bytes()
        expect(is_renewed, f"{file['path']} is not today's {file['source']}")
    settings = (box.app / "fake-cudnn7/cudnn-shim.toml").read_text()
    for value in manifest_in(TEXTS)["settings"].values():
        expect(value in settings, f"the renewed settings lack {value}:\n{settings}")

    unnamed = {"CUDNN_SHIM_BACKEND": "", "CUDNN_SHIM_CUBLAS_BACKEND": ""}
    for line, wanted in {
        "linked_host": "version 7002\ndescriptor CUDNN_STATUS_SUCCESS",
        "opening_host libcudnn.so.5 cudnnGetVersion": "/.cudnn-shim/cudnn5/",
        "opening_host libcublas.so.9.2 cublasGetError": "/.cudnn-shim/cublas9.2/",
    }.items():
        said = box.output_of(f"app/hosts/{line}", CUDNN_SHIM_SEARCH="fakes/fake-cudnn8", **unnamed)
        expect(wanted in said, f"in the renewed bundle, {line} says:\n{said}")


def sources_for_number(build, number):
    """Renews a bundle that asks for this generation alone."""
    with Sandbox(build, with_app=False) as box:
        (box.app / "hosts").mkdir(parents=True)
        shutil.copy(build / "tests/hosts/opening_host", box.app / "hosts")
        alone = {"settings": {}, "generations": [int(number)], "folders": [], "files": []}
        (box.app / MANIFEST).parent.mkdir()
        (box.app / MANIFEST).write_text(json.dumps(manifest_in(TEXTS) | alone))
        box.output_of("shimcheck bundle app --math tf32")
        own = box.app / ".cudnn-shim"
        return [str(file.relative_to(own)) for file in own.glob("*/*")]


def check(build):
    for is_renewed in (False, True):
        with Sandbox(build) as box:
            original = snapshot(box.app)
            bundle_as_the_release_did(box.app)
            if is_renewed:
                renew(box)
            undo(box, original)
    facts.hold(NUMBERS, lambda number: sources_for_number(build, number))
