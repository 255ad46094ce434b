// Encodes a synthetic picture, quickly and then with trellis quantisation and progressive scans, and decodes each.
#include "workload.h"

#include "jpeglib.h"

enum { WIDTH = 448, HEIGHT = 336, ROW = 3 * WIDTH };
static JSAMPLE picture[HEIGHT][ROW], decoded[HEIGHT][ROW];
static struct jpeg_error_mgr errors;

// Gradients, rings with hard edges, and grain.
static void paint(void) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            int ring = ((x - 150) * (x - 150) + (y - 120) * (y - 120)) >> 10 & 1, grain = next_random() >> 28;
            picture[y][3 * x] = x / 3 + 60 * ring + grain;
            picture[y][3 * x + 1] = y / 2 + 40 * ((x / 37 ^ y / 23) & 1) + grain;
            picture[y][3 * x + 2] = 220 - (x + y) / 5 - 50 * ring + grain;
        }
}

static unsigned long encode(int profile, int quality, unsigned char **file) {
    struct jpeg_compress_struct encoder = {.err = jpeg_std_error(&errors)};
    unsigned long size = 0;
    jpeg_create_compress(&encoder);
    jpeg_mem_dest(&encoder, file, &size);
    encoder.image_width = WIDTH, encoder.image_height = HEIGHT;
    encoder.input_components = 3, encoder.in_color_space = JCS_RGB;
    jpeg_c_set_int_param(&encoder, JINT_COMPRESS_PROFILE, profile);
    jpeg_set_defaults(&encoder);
    jpeg_set_quality(&encoder, quality, TRUE);
    jpeg_start_compress(&encoder, TRUE);
    while (encoder.next_scanline < HEIGHT)
        jpeg_write_scanlines(&encoder, (JSAMPROW[]){picture[encoder.next_scanline]}, 1);
    jpeg_finish_compress(&encoder);
    jpeg_destroy_compress(&encoder);
    return size;
}

static void round_trip(int profile, int quality, J_DCT_METHOD method) {
    unsigned char *file = NULL;
    unsigned long size = encode(profile, quality, &file);
    struct jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors)};
    jpeg_create_decompress(&decoder);
    jpeg_mem_src(&decoder, file, size);
    REQUIRE(jpeg_read_header(&decoder, TRUE) == JPEG_HEADER_OK);
    decoder.dct_method = method;
    jpeg_start_decompress(&decoder);
    while (decoder.output_scanline < HEIGHT)
        jpeg_read_scanlines(&decoder, (JSAMPROW[]){decoded[decoder.output_scanline]}, 1);
    jpeg_finish_decompress(&decoder);
    jpeg_destroy_decompress(&decoder);
    print_digest("encoded at quality", quality, file, size);
    print_digest("decoded at quality", quality, decoded, sizeof decoded);
    free(file);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    seed_from(argv[1]);
    paint();
    round_trip(JCP_FASTEST, 60, JDCT_IFAST);
    round_trip(JCP_FASTEST, 92, JDCT_ISLOW);
    round_trip(JCP_MAX_COMPRESSION, 80, JDCT_ISLOW);
}
