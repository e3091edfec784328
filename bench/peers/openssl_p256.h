/* OpenSSL's P-256, without its EVP layer. The keys and signatures are parsed beforehand. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/ec.h>
#include <openssl/obj_mac.h>

static inline BIGNUM *openssl_number(const uint8_t *bytes) { return BN_bin2bn(bytes, 32, NULL); }

static inline void *openssl_public(const uint8_t *q)
{
    EC_KEY *key = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
    EC_KEY_set_public_key_affine_coordinates(key, openssl_number(q), openssl_number(q + 32));
    return key;
}

static inline void *openssl_secret(const uint8_t *k)
{
    EC_KEY *key = EC_KEY_new_by_curve_name(NID_X9_62_prime256v1);
    EC_KEY_set_private_key(key, openssl_number(k));
    return key;
}

static inline void *openssl_signature(const uint8_t *sig)
{
    ECDSA_SIG *signature = ECDSA_SIG_new();
    ECDSA_SIG_set0(signature, openssl_number(sig), openssl_number(sig + 32));
    return signature;
}

#define openssl_verify(sig, digest, key) ECDSA_do_verify(digest, 32, sig, key)
#define openssl_ecdh(x, secret, key) ECDH_compute_key(x, 32, EC_KEY_get0_public_key(key), secret, NULL)
