// Deflates the sample at fast, default and best levels in both wrappers, and inflates it in pieces.
#include "workload.h"
#include "zlib.h"

enum { ZLIB = 15, GZIP = 31, PIECE = 16384 };

static char sample[CAPACITY], packed[CAPACITY], unpacked[CAPACITY];

static void inflate_pieces(size_t packed_size, size_t size, int wrapper) {
    z_stream stream = {.next_in = (Bytef *)packed, .avail_in = packed_size, .next_out = (Bytef *)unpacked};
    REQUIRE(inflateInit2(&stream, wrapper) == Z_OK);
    int status;
    do {
        stream.avail_out = PIECE;
        status = inflate(&stream, Z_NO_FLUSH);
    } while (status == Z_OK);
    REQUIRE(status == Z_STREAM_END && stream.total_out == size && !memcmp(sample, unpacked, size));
    inflateEnd(&stream);
}

static void round_trip(size_t size, int level, int wrapper, int strategy) {
    z_stream stream = {
        .next_in = (Bytef *)sample, .avail_in = size, .next_out = (Bytef *)packed, .avail_out = CAPACITY};
    REQUIRE(deflateInit2(&stream, level, Z_DEFLATED, wrapper, 8, strategy) == Z_OK);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    print_digest("level", level, packed, stream.total_out);
    // Data is read more often than it is written.
    for (int reading = 0; reading < 3; reading++)
        inflate_pieces(stream.total_out, size, wrapper);
    deflateEnd(&stream);
}

static void gzip_file(size_t size) {
    gzFile file = gzopen("scratch.gz", "wb4");
    REQUIRE(file && gzprintf(file, "%d %s %g\n", 7, "lines", 0.5) > 0);
    REQUIRE(gzwrite(file, sample, size) == (int)size && gzclose(file) == Z_OK);
    file = gzopen("scratch.gz", "rb");
    REQUIRE(file && gzgets(file, unpacked, 100));
    fputs(unpacked, stdout);
    REQUIRE(gzread(file, unpacked, CAPACITY) == (int)size && !memcmp(sample, unpacked, size));
    REQUIRE(gzclose(file) == Z_OK && remove("scratch.gz") == 0);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    size_t size = read_sample(argv[1], sample);
    round_trip(size, 1, GZIP, Z_DEFAULT_STRATEGY);
    round_trip(size, 6, ZLIB, Z_DEFAULT_STRATEGY);
    round_trip(size / 4, 9, GZIP, Z_DEFAULT_STRATEGY);
    round_trip(size / 8, 6, ZLIB, Z_RLE);
    round_trip(size / 8, 6, ZLIB, Z_HUFFMAN_ONLY);
    gzip_file(size / 8);
}
