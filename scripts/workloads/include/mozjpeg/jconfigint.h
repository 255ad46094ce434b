// What mozjpeg asks about the compiler.
#define INLINE inline __attribute__((always_inline))
#define HIDDEN
#define THREAD_LOCAL
#define FALLTHROUGH
#define HAVE_BUILTIN_CTZL 1
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define PACKAGE_NAME "mozjpeg"
#define VERSION "corpus"
#define BUILD "0"
