// libsodium's configuration: portable C only, with 128-bit products where the compiler has them.
#define CONFIGURED 1
#define SODIUM_STATIC 1
#define NATIVE_LITTLE_ENDIAN 1
#define HAVE_C_VARARRAYS 1
#define HAVE_EXPLICIT_BZERO 1
#ifdef __SIZEOF_INT128__
#define HAVE_TI_MODE 1
#endif
