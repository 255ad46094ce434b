"""The programs of the reference corpus: where their sources are, and how each is compiled and run."""

from dataclasses import dataclass
from pathlib import Path

from common import ROOT

WORKLOADS = ROOT / "scripts" / "workloads"
SAMPLE = "sample.bin"


@dataclass(frozen=True)
class Program:
    """A C or C++ library. Its driver is `workloads/NAME.c`, and its configuration headers `workloads/include/NAME`."""

    # Under the fetched sources, unless it is absolute.
    folder: str | Path
    # Patterns of the files that the workload needs, without their ending.
    files: str
    flags: tuple[str, ...] = ()
    includes: str = ""
    # What the driver reads: the generated sample, a script in `workloads`, or nothing. All but the first get a seed.
    input: str | None = SAMPLE
    cxx: bool = False
    # Whether it is the kind of code that runs on a Cortex-M.
    embedded: bool = False

    def source_files(self, folder: Path) -> list[str]:
        ending = "cpp" if self.cxx else "c"
        paths = (path for stem in self.files.split() for path in folder.glob(f"{stem}.{ending}"))
        return sorted(str(path.relative_to(folder)) for path in paths)

    def compile_flags(self, name: str, source: Path) -> list[str]:
        folders = [WORKLOADS / "include" / name, *(source / include for include in self.includes.split())]
        return [*self.flags, *(f"-I{folder}" for folder in folders if folder.is_dir())]

    def libraries(self) -> list[str]:
        return ["-static", *["-lstdc++"] * self.cxx, "-lm"]


TUNING = {
    # Lua would otherwise seed its hashes and its sort from the clock.
    "lua": Program(
        "lua-src/lua-5.4.9",
        "*",
        ("-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0"),
        input="workload.lua",
    ),
    "bzip2": Program("bzip2-sys/bzip2-1.0.8", "blocksort bzlib compress crctable decompress huffman randtable"),
    "zlib": Program("libz-sys/src/zlib", "*", ("-DHAVE_UNISTD_H",), embedded=True),
    "lz4": Program("lz4-sys/liblz4/lib", "lz4 lz4frame lz4hc xxhash"),
    "sqlite": Program("libsqlite3-sys/sqlite3", "sqlite3", input="workload.sql"),
    "kernels": Program(WORKLOADS / "kernels", "*", input=None, embedded=True),
    "libsodium": Program(
        "libsodium-sys-stable/libsodium-stable/src/libsodium",
        "sodium/utils crypto_verify/verify crypto_hash/sha*/cp/* crypto_shorthash/siphash24/ref/shorthash_siphash24_ref"
        " crypto_generichash/blake2b/ref/*ref crypto_generichash/blake2b/ref/generichash_blake2b"
        " crypto_stream/chacha20/stream_chacha20 crypto_stream/chacha20/ref/* crypto_core/salsa/ref/*"
        " crypto_stream/salsa20/stream_salsa20 crypto_stream/salsa20/ref/* crypto_aead/chacha20poly1305/*"
        " crypto_onetimeauth/poly1305/onetimeauth_poly1305 crypto_onetimeauth/poly1305/donna/*"
        " crypto_core/ed25519/ref10/* crypto_sign/ed25519/ref10/keypair crypto_sign/ed25519/ref10/sign"
        " crypto_sign/ed25519/ref10/open crypto_scalarmult/curve25519/scalarmult_curve25519"
        " crypto_scalarmult/curve25519/ref10/*",
        ("-include", "portable.h"),
        includes="include/sodium",
        input=None,
        embedded=True,
    ),
    "opus": Program(
        "opusic-sys/opus",
        "celt/[a-l]* celt/mathops celt/mdct celt/modes celt/[p-z]* silk/* silk/float/* src/analysis src/extensions"
        " src/mlp* src/opus src/opus_decoder src/opus_encoder src/repacketizer",
        ("-DOPUS_BUILD", "-DVAR_ARRAYS", "-DHAVE_LRINT", "-DHAVE_LRINTF"),
        includes="include celt silk silk/float",
        input=None,
    ),
    "luau": Program(
        "luau0-src/luau",
        "Ast/src/[A-L]* Ast/src/Parser Bytecode/src/BytecodeBuilder Bytecode/src/BytecodeDump Common/src/* Compiler/src/*"
        " VM/src/*",
        ("-std=c++17", '-DLUA_API=extern "C"', '-DLUACODE_API=extern "C"'),
        includes="Ast/include Bytecode/include Common/include Compiler/include VM/include",
        input="workload.luau",
        cxx=True,
    ),
}
# No preset was tuned on these.
HELD_OUT = {
    "libdeflate": Program("libdeflate-sys/libdeflate", "lib/deflate_*compress lib/utils lib/*/cpu_features"),
    "pcre2": Program(
        "pcre2-sys/upstream/src",
        "pcre2_[a-i]* pcre2_[m-t]* pcre2_ucd pcre2_[vx]*",
        ("-DHAVE_CONFIG_H", "-DPCRE2_CODE_UNIT_WIDTH=8", "-DHAVE_MEMMOVE", "-DSUPPORT_UNICODE"),
        includes="../include",
    ),
    "xz": Program(
        "lzma-sys/xz-5.2/src/liblzma",
        "common/common common/alone_* lz/* lzma/lzma_* lzma/fastpos_table rangecoder/price_table check/crc32_table",
        ("-DHAVE_CONFIG_H",),
        includes="../../.. ../common api common check lz lzma rangecoder",
    ),
    "oniguruma": Program(
        "onig_sys/oniguruma/src",
        "ascii onig_init regcomp regenc regerror regexec regparse st unicode unicode_*_key utf8",
    ),
    "mozjpeg": Program(
        "mozjpeg-sys/vendor",
        "j[cd]api* j[cd]coefct j[cd]color jcdctmgr jcext j[cd]huff jcinit j[cd]mainct j[cd]marker j[cd]master jcomapi"
        " jcparam j[cd]phuff jcprepct j[cd]sample jdatadst jdatasrc jddctmgr jdinput jdmerge jdpostct jerror j[fi]dct*"
        " jmemmgr jmemnobs jquant? jsimd_none jutils",
        input=None,
    ),
    "mbedtls": Program(
        "mbedtls-sys-auto/vendor",
        "library/bignum library/constant_time library/ecp library/ecp_curves library/platform_util",
        ('-DMBEDTLS_CONFIG_FILE="curves.h"',),
        includes="include",
        input=None,
        embedded=True,
    ),
    "littlefs": Program(
        "littlefs2-sys/littlefs",
        "lfs lfs_util",
        ("-DLFS_NO_DEBUG", "-DLFS_NO_WARN", "-DLFS_NO_ERROR", "-DLFS_NO_ASSERT"),
        input=None,
        embedded=True,
    ),
}
