// Modular powers and inverses of the size that RSA uses, and key agreement on three curves.
#include "mbedtls/ecp.h"
#include "workload.h"

enum { POWERS = 2, AGREEMENTS = 2 };

static int random_bytes(void *unused, unsigned char *bytes, size_t size) {
    fill_random(bytes, size);
    return 0;
}

static void print_number(const char *label, int setting, const mbedtls_mpi *number) {
    unsigned char bytes[256];
    REQUIRE(!mbedtls_mpi_write_binary(number, bytes, sizeof bytes));
    print_digest(label, setting, bytes, sizeof bytes);
}

static void powers(int bytes) {
    mbedtls_mpi modulus = {1}, base = {1}, power = {1}, inverse = {1};
    REQUIRE(!mbedtls_mpi_fill_random(&modulus, bytes, random_bytes, NULL) && !mbedtls_mpi_set_bit(&modulus, 0, 1));
    REQUIRE(!mbedtls_mpi_fill_random(&base, bytes - 1, random_bytes, NULL));
    for (int round = 0; round < POWERS; round++) {
        REQUIRE(!mbedtls_mpi_exp_mod(&power, &base, &base, &modulus, NULL));
        int has_inverse = !mbedtls_mpi_inv_mod(&inverse, &power, &modulus);
        REQUIRE(!mbedtls_mpi_copy(&base, has_inverse ? &inverse : &power));
    }
    print_number("power of size", bytes, &base);
}

static void agree(mbedtls_ecp_group_id curve) {
    mbedtls_ecp_group group;
    mbedtls_ecp_point public_key, shared;
    mbedtls_mpi secret = {1};
    mbedtls_ecp_group_init(&group);
    mbedtls_ecp_point_init(&public_key);
    mbedtls_ecp_point_init(&shared);
    REQUIRE(!mbedtls_ecp_group_load(&group, curve));
    for (int round = 0; round < AGREEMENTS; round++) {
        REQUIRE(!mbedtls_ecp_gen_keypair(&group, &secret, &public_key, random_bytes, NULL));
        REQUIRE(!mbedtls_ecp_check_pubkey(&group, &public_key));
        REQUIRE(!mbedtls_ecp_mul(&group, &shared, &secret, &public_key, random_bytes, NULL));
    }
    print_number("curve", curve, &shared.X);
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    seed_from(argv[1]);
    powers(128);
    powers(256);
    agree(MBEDTLS_ECP_DP_SECP256R1);
    agree(MBEDTLS_ECP_DP_SECP384R1);
    agree(MBEDTLS_ECP_DP_CURVE25519);
}
