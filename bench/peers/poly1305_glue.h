/* Both peers by their innermost entries, without OpenSSL's EVP layer or ipsec-mb's job manager. */
#include <cpuid.h>
#include <intel-ipsec-mb.h>

extern unsigned OPENSSL_ia32cap_P[4];
void Poly1305_Init(void *context, const uint8_t *key);
void Poly1305_Update(void *context, const uint8_t *msg, size_t len);
void Poly1305_Final(void *context, uint8_t *tag);
void poly1305_mac_scalar(IMB_JOB *job);
void poly1305_mac_fma_avx512(IMB_JOB *job);

/* OpenSSL chooses its code by these words of CPUID. */
static inline void openssl_allow(int avx512)
{
    unsigned a, b, c, d;
    __cpuid(1, a, b, OPENSSL_ia32cap_P[1], OPENSSL_ia32cap_P[0]);
    __cpuid_count(7, 0, a, b, c, d);
    OPENSSL_ia32cap_P[2] = avx512 ? b : b & ~(bit_AVX512F | bit_AVX512IFMA | bit_AVX512VL);
    OPENSSL_ia32cap_P[3] = c;
}

static inline void openssl_mac(uint8_t *tag, const uint8_t *msg, size_t len, const uint8_t *key)
{
    static _Alignas(64) uint8_t context[512];
    Poly1305_Init(context, key);
    Poly1305_Update(context, msg, len);
    Poly1305_Final(context, tag);
}

static inline IMB_JOB *ipsec_job(uint8_t *tag, const uint8_t *msg, size_t len, const uint8_t *key)
{
    static IMB_JOB job;
    job.src = msg;
    job.msg_len_to_hash_in_bytes = len;
    job.u.POLY1305._key = key;
    job.auth_tag_output = tag;
    return &job;
}

#define ipsec_scalar(...) poly1305_mac_scalar(ipsec_job(__VA_ARGS__))
#define ipsec_ifma(...) poly1305_mac_fma_avx512(ipsec_job(__VA_ARGS__))
