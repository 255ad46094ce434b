// Hashes, encrypts, signs and agrees on keys. Without sodium_init, the library keeps to its portable code.
#include "crypto_aead_chacha20poly1305.h"
#include "crypto_generichash_blake2b.h"
#include "crypto_hash_sha256.h"
#include "crypto_hash_sha512.h"
#include "crypto_scalarmult_curve25519.h"
#include "crypto_shorthash_siphash24.h"
#include "crypto_sign_ed25519.h"
#include "crypto_stream_salsa20.h"
#include "workload.h"

enum { MESSAGE = 16384, MESSAGES = 64, SIGNATURES = 60 };
static unsigned char message[MESSAGE], sealed[MESSAGE + 16], key[32], nonce[12];

// These stand in for the parts of the library that talk to the system.
void randombytes_buf(void *bytes, size_t size) { fill_random(bytes, size); }
void sodium_misuse(void) { abort(); }

static void hash(void) {
    crypto_hash_sha256(message, message, MESSAGE);
    crypto_hash_sha512(message + 32, message, MESSAGE);
    REQUIRE(!crypto_generichash_blake2b(message + 96, 64, message, MESSAGE, key, sizeof key));
    crypto_shorthash_siphash24(message + 160, message, MESSAGE, key);
}

static void encrypt(void) {
    crypto_aead_chacha20poly1305_ietf_encrypt(sealed, NULL, message, MESSAGE, NULL, 0, NULL, nonce, key);
    REQUIRE(!crypto_aead_chacha20poly1305_ietf_decrypt(message, NULL, NULL, sealed, sizeof sealed, NULL, 0, nonce, key));
    crypto_stream_salsa20_xor(message, sealed, MESSAGE, nonce, key);
}

static void sign_and_agree(void) {
    unsigned char public_key[32], secret_key[64], signature[64], point[32];
    crypto_sign_ed25519_seed_keypair(public_key, secret_key, key);
    crypto_sign_ed25519_detached(signature, NULL, message, 200, secret_key);
    REQUIRE(!crypto_sign_ed25519_verify_detached(signature, message, 200, public_key));
    REQUIRE(!crypto_scalarmult_curve25519_base(point, signature));
    REQUIRE(!crypto_scalarmult_curve25519(key, secret_key, point));
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    seed_from(argv[1]);
    fill_random(message, sizeof message);
    fill_random(key, sizeof key);
    for (int round = 0; round < MESSAGES; round++) {
        hash();
        encrypt();
    }
    print_digest("messages", MESSAGES, message, sizeof message);
    for (int round = 0; round < SIGNATURES; round++)
        sign_and_agree();
    print_digest("signatures", SIGNATURES, key, sizeof key);
}
