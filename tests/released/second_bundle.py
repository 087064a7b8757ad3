"""A bundle that the second release made is undone whole, and is renewed with all that it had.

Unlike the first release's, it has relinked programs, labelled shims, further libraries, and a
folder of the machine that made it.
"""

import json
import os
import shutil
from pathlib import Path

from bundle import MANIFEST, manifest_in, placeholder, release_with_placeholders, snapshot, undo
from sandbox import RECORDED, Sandbox, expect

TEXTS = RECORDED / "second_bundle"
REQUEST = (
    "--report-version 7.0.2 --report-cc 5.2 --math tf32 --kernels off --generation 5 --cublas 9.2 "
    "--curand 8.0 --cudart 10.0 --program hosts/opening_host"
)
MAKER = "@MAKER@"  # stands for the folder of the backend that the release chose
EDIT = "fast = false  # the user's own\n"


def digest_of(content):
    fnv = 0xCBF29CE484222325
    for byte in content:
        fnv = (fnv ^ byte) * 0x100000001B3 % 2**64
    return f"{len(content)}-{fnv}"


def prepare(box):
    """Adds another build of cuDNN 7, so that a shim gets a label, and the maker's own backend."""
    (box.app / "second").mkdir()
    first = (box.app / "fake-cudnn7/libcudnn.so.7.6.5").read_bytes()
    (box.app / "second/libcudnn.so.7.6.5").write_bytes(first + b"another build")
    shutil.copytree(box.build / "tests/fake-cudnn9", box.root / "maker")
    box.variables["CUDNN_SHIM_BACKEND"] = str(box.root / "maker")
    box.variables["CUDNN_SHIM_CUBLAS_BACKEND"] = "99"
    box.variables["CUDNN_SHIM_CURAND_BACKEND"] = str(box.root / "fakes/fake-curand101")


def is_relinked(file):
    return file["original"] and not file["source"]


def record(build):
    with Sandbox(build) as box:
        prepare(box)
        box.run(f"{release_with_placeholders(box)} bundle app {REQUEST}")
        manifest = manifest_in(box.app)
        shutil.rmtree(TEXTS, ignore_errors=True)
        for file in manifest["files"]:
            if not file["source"] and not is_relinked(file):
                text = (box.app / file["path"]).read_text().replace(f"{box.root}/maker", MAKER)
                (TEXTS / file["path"]).parent.mkdir(parents=True, exist_ok=True)
                (TEXTS / file["path"]).write_text(text)
        shutil.copy(box.app / MANIFEST, TEXTS / MANIFEST)


def content_of(box, file):
    if is_relinked(file):
        return (box.root / "twin" / file["path"]).read_bytes()
    if not file["source"]:
        return (TEXTS / file["path"]).read_text().replace(MAKER, f"{box.root}/maker").encode()
    plain = placeholder(file["source"])
    label = f"\ncudnn-shim bundled this as {file['path']}\n".encode()
    return plain if digest_of(plain) == file["digest"] else plain + label


def bundle_as_the_release_did(box):
    if release := os.environ.get("RELEASE_BUILD"):
        box.run(f'"$RELEASE" bundle app {REQUEST}', RELEASE=Path(release) / "bin/shimcheck")
        return
    box.run(f"cp -a app twin && shimcheck bundle twin {REQUEST}")
    manifest = manifest_in(TEXTS)
    for folder in (".cudnn-shim", *manifest["folders"]):
        (box.app / folder).mkdir()
    for file in manifest["files"]:
        content, path = content_of(box, file), box.app / file["path"]
        if file["original"]:
            path.rename(box.app / file["original"])
        path.write_bytes(content)
        path.chmod(0o755)
        if not file["source"]:
            file["digest"] = digest_of(content)
    (box.app / MANIFEST).write_text(json.dumps(manifest))


def renew(box):
    earlier = manifest_in(box.app)
    box.variables["CUDNN_SHIM_CUBLAS_BACKEND"] = str(box.root / "fakes/fake-cublas120")
    said = box.output_of("shimcheck bundle app")
    expect(f"no longer searches {box.root}/maker" in said, f"it hides what it drops:\n{said}")
    now = manifest_in(box.app)
    for key in ("settings", "programs", "generations"):
        expect(now[key] == earlier[key], f"its {key} were {earlier[key]}, and are {now[key]}")
    for file in earlier["files"]:
        content = (box.app / file["path"]).read_bytes()
        expect(bytes(box.root) not in content, f"{file['path']} still has a path of its maker")
        today = (box.root / "shims" / file["source"]).read_bytes() if file["source"] else b""
        expect(content.startswith(today), f"{file['path']} is not today's {file['source']}")
    for line, wanted in {
        "linked_host": "version 7002\ndescriptor CUDNN_STATUS_SUCCESS",
        "opening_host libcudnn.so.5 cudnnGetVersion": "/.cudnn-shim/cudnn5/",
        "opening_host libcudart.so.10.0 cudaGetLastError": "/.cudnn-shim/cudart10.0/",
    }.items():
        said = box.output_of(f"app/hosts/{line}")
        expect(wanted in said, f"in the renewed bundle, {line} says:\n{said}")


def renew_with_an_edit(box):
    settings = box.app / "second/cudnn-shim.toml"
    settings.write_text(settings.read_text() + EDIT)
    renew(box)
    expect(EDIT in settings.read_text(), f"the edit is lost:\n{settings.read_text()}")
    settings.unlink()


def copy_both_shims(box):
    """They differ only by the label of one."""
    folders = ("second", "fake-cudnn7")
    for folder in folders:
        shutil.copytree(box.app / folder, box.app / "copy" / folder, symlinks=True)
    box.output_of("shimcheck bundle app --undo")
    for folder in folders:
        box.output_of(f"diff -r app/{folder} app/copy/{folder}")
    shutil.rmtree(box.app / "copy")


def strip(box):
    box.output_of("strip app/hosts/opening_host")


def check(build):
    for event in (lambda box: None, renew, renew_with_an_edit, copy_both_shims, strip):
        with Sandbox(build) as box:
            prepare(box)
            original = snapshot(box.app)
            bundle_as_the_release_did(box)
            expect("release" not in manifest_in(box.app), "this is no bundle of the release")
            event(box)
            undo(box, original)
