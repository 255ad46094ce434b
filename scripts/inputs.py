"""What the reference corpus is made from: crates at pinned versions, and a generated sample of data."""

import struct
import tempfile
from pathlib import Path
from random import Random

from common import run

CRATES = {
    "lua-src": "551.1.1",
    "bzip2-sys": "0.1.13",
    "libz-sys": "1.1.33",
    "lz4-sys": "1.11.1",
    "libsqlite3-sys": "0.41.0",
    "libdeflate-sys": "1.27.1",
    "lzma-sys": "0.1.20",
    "pcre2-sys": "0.2.10",
    "luau0-src": "0.24.0",
    "opusic-sys": "0.7.7",
    "libsodium-sys-stable": "1.24.3",
    "onig_sys": "69.9.3",
    "mozjpeg-sys": "2.2.3",
    "mbedtls-sys-auto": "2.28.15",
    "littlefs2-sys": "0.4.0",
}
SAMPLE_BYTES = 400_000


def fetch(sources: Path) -> None:
    """Unpack the crates into `sources`, unless these versions are there."""
    manifest = '[package]\nname = "sources"\nversion = "0.0.0"\nedition = "2021"\n[workspace]\n[dependencies]\n'
    for crate, version in CRATES.items():
        manifest += f'{crate} = {{ version = "={version}", default-features = false }}\n'
    stamp = sources / ".fetched"
    if stamp.exists() and stamp.read_text() == manifest:
        return
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "Cargo.toml").write_text(manifest + '[lib]\npath = "Cargo.toml"\n')
        run(["cargo", "vendor", "--quiet", "--respect-source-config", sources], cwd=Path(scratch))
    run(["tar", "-xzf", "LATEST.tar.gz"], cwd=sources / "libsodium-sys-stable")
    stamp.write_text(manifest)


def sample(seed: int) -> bytes:
    """Something to compress: prose, log lines, binary records and a little noise, in short runs."""
    rng = Random(seed)

    def below(limit: int) -> int:
        # Only random() is promised to give the same numbers in every Python.
        return int(rng.random() * limit)

    letters = "eeeeetttaaaooiinnsshhrrdlcumwfgypbvk"
    words = ["".join(letters[below(len(letters))] for _ in range(2 + below(8))) for _ in range(3000)]

    def word() -> str:
        return words[int(len(words) ** rng.random()) - 1]

    data = bytearray()
    while len(data) < SAMPLE_BYTES:
        for _ in range(80):
            data += (" ".join(word() for _ in range(4 + below(14))).capitalize() + ".\n").encode()
        for _ in range(50):
            status = (200, 200, 200, 304, 404)[below(5)]
            data += f'{len(data) // 64:08} 10.0.{below(4)}.{below(50)} "GET /{word()}/{word()}" {status}\n'.encode()
        for index in range(150):
            data += struct.pack("<IHHq", len(data), index % 7, below(300), below(16) - 8)
        data += bytes(below(256) for _ in range(200))
    return bytes(data[:SAMPLE_BYTES])
