// Texts that mozjpeg keeps among its messages.
#define JVERSION "corpus"
#define JCOPYRIGHT ""
#define JCOPYRIGHT_SHORT ""
