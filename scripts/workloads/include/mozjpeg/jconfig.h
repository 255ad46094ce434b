// mozjpeg's public configuration: 8-bit samples, Huffman coding only, and no assembly.
#define JPEG_LIB_VERSION 62
#define LIBJPEG_TURBO_VERSION 0
#define BITS_IN_JSAMPLE 8
#define MEM_SRCDST_SUPPORTED 1
#define NO_GETENV 1
#define NO_PUTENV 1
