/*
 * libraries SCENE: calls into a library's hand-written assembly. With STEPPED set, it does so once
 * to get set up, stops for its tracer, and does so once more.
 */
#include <gcrypt.h>
#include <gmp.h>
#include <nettle/chacha-poly1305.h>
#include <nettle/gcm.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <nettle/sha3.h>
#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/obj_mac.h>
#include <signal.h>
#include <stdbool.h>
#include <turbojpeg.h>
#include <wchar.h>
#include <zstd.h>

#include "scene.h"

#define EACH(item, ...)                                                                  \
	for (size_t i = 0, item; i < sizeof((size_t[]){ __VA_ARGS__ }) / sizeof(item) && \
				 (item = (size_t[]){ __VA_ARGS__ }[i], 1);               \
	     i++)

static unsigned char input[16384], output[2 * sizeof(input)];
static size_t size = sizeof(input);

FUNCTION void openssl_ciphers(void)
{
	static const char *const names[] = { "aes-128-gcm", "aes-256-ctr", "aes-128-cbc",
					     "aes-128-xts", "aes-128-ocb", "chacha20-poly1305" };
	static EVP_CIPHER_CTX *contexts[sizeof(names) / sizeof(*names)];
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		int n;
		if (!contexts[i])
			MUST(EVP_EncryptInit(contexts[i] = EVP_CIPHER_CTX_new(),
					     EVP_get_cipherbyname(names[i]), input, input));
		MUST(EVP_EncryptUpdate(contexts[i], output, &n, input, size));
	}
}

FUNCTION void openssl_hashes(void)
{
	static const char *const names[] = { "md5", "sha1", "sha256", "sha512", "sha3-256" };
	static EVP_MD_CTX *contexts[sizeof(names) / sizeof(*names)];
	for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
		if (!contexts[i])
			MUST(EVP_DigestInit(contexts[i] = EVP_MD_CTX_new(),
					    EVP_get_digestbyname(names[i])));
		MUST(EVP_DigestUpdate(contexts[i], input, size / 4));
	}
}

FUNCTION void openssl_numbers(void)
{
	static BN_CTX *pool;
	static BIGNUM *number, *modulus, *result;
	static BN_MONT_CTX *montgomery;
	static EC_GROUP *curve;
	static EC_POINT *point;
	if (!pool) {
		pool = BN_CTX_new(), result = BN_new(), montgomery = BN_MONT_CTX_new();
		number = BN_bin2bn(input, 127, NULL), modulus = BN_bin2bn(input + 1, 128, NULL);
		MUST(BN_set_bit(modulus, 0) && BN_MONT_CTX_set(montgomery, modulus, pool));
		curve = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
		point = EC_POINT_dup(EC_GROUP_get0_generator(curve), curve);
	}
	MUST(BN_mod_mul_montgomery(result, number, number, montgomery, pool));
	MUST(BN_mod_mul_montgomery(result, result, number, montgomery, pool));
	MUST(BN_mul(result, number, modulus, pool));
	MUST(EC_POINT_dbl(curve, point, point, pool));
	if (size == sizeof(input))
		MUST(BN_mod_exp_mont_consttime(result, number, number, modulus, pool, montgomery));
}

FUNCTION void gmp(void)
{
	static mpz_t one, other, result;
	if (!mpz_size(one)) {
		mpz_inits(one, other, result, NULL);
		mpz_import(one, size / 4, 1, 1, 0, 0, input);
		mpz_import(other, size / 8, 1, 1, 0, 0, input + 1);
	}
	mpz_mul(result, one, other);
	mpz_mul(result, other, other);
	mpz_tdiv_q(result, one, other);
	mpz_tdiv_q_ui(result, one, 1000003);
	mpz_mul_2exp(result, one, 7);
	mpz_gcd_ui(result, one, 600851475143);
}

FUNCTION void gcrypt(void)
{
	static const int ciphers[][2] = { { GCRY_CIPHER_AES128, GCRY_CIPHER_MODE_GCM },
					  { GCRY_CIPHER_CHACHA20, GCRY_CIPHER_MODE_POLY1305 },
					  { GCRY_CIPHER_CAMELLIA128, GCRY_CIPHER_MODE_CTR },
					  { GCRY_CIPHER_SERPENT128, GCRY_CIPHER_MODE_CTR } };
	static gcry_cipher_hd_t handles[sizeof(ciphers) / sizeof(*ciphers)];
	for (size_t i = 0; i < sizeof(ciphers) / sizeof(*ciphers); i++) {
		if (!handles[i])
			MUST(gcry_check_version(NULL) &&
			     !gcry_cipher_open(&handles[i], ciphers[i][0], ciphers[i][1], 0) &&
			     !gcry_cipher_setkey(handles[i], input,
						 gcry_cipher_get_algo_keylen(ciphers[i][0])));
		MUST(!gcry_cipher_encrypt(handles[i], output, size / 2, input, size / 2));
	}
	EACH(hash, GCRY_MD_SHA1, GCRY_MD_SHA256, GCRY_MD_SHA512, GCRY_MD_BLAKE2B_512)
	gcry_md_hash_buffer(hash, output, input, size / 8);
}

FUNCTION void nettle(void)
{
	static struct gcm_aes128_ctx gcm;
	static struct chacha_poly1305_ctx chacha;
	static struct sha1_ctx sha1;
	static struct sha256_ctx sha256;
	static struct sha512_ctx sha512;
	static struct sha3_256_ctx sha3;
	gcm_aes128_set_key(&gcm, input);
	gcm_aes128_encrypt(&gcm, size / 4, output, input);
	chacha_poly1305_encrypt(&chacha, size / 4, output, input);
	sha1_update(&sha1, size / 8, input);
	sha256_update(&sha256, size / 8, input);
	sha512_update(&sha512, size / 8, input);
	sha3_256_update(&sha3, size / 4, input);
}

FUNCTION void jpeg(void)
{
	static tjhandle packer, unpacker;
	static unsigned char *packed;
	unsigned long n = 0;
	const int height = 256;
	packer = packer ?: tjInitCompress(), unpacker = unpacker ?: tjInitDecompress();
	MUST(!tjCompress2(packer, input, 16, 0, height, TJPF_RGB, &packed, &n, TJSAMP_420, 50, 0));
	MUST(!tjDecompress2(unpacker, packed, n, output, 16, 0, height, TJPF_RGB, 0));
}

FUNCTION void zstd(void)
{
	static unsigned char packed[sizeof(output)];
	static ZSTD_DCtx *context;
	static size_t n;
	if (!context) {
		for (size_t i = 0; i < size; i++)
			output[i] = input[i] % 64;
		context = ZSTD_createDCtx();
		n = ZSTD_compress(packed, sizeof(packed), output, size, 1);
	}
	MUST(ZSTD_decompressDCtx(context, output, sizeof(output), packed, n) == size);
}

FUNCTION void strings(void)
{
	char *text = (char *)output, *copy = text + sizeof(input);
	EACH(n, 5, 40, 300, size - 1)
	{
		memset(text, 'a', n);
		text[n] = '\0';
		memmove(copy, text, n + 1);
		MUST(strlen(text) == n && !strcmp(stpcpy(copy, text) - n, text) &&
		     !memcmp(text, copy, n));
		MUST(!strchr(text, 'b') && !strrchr(text, 'b') && !memchr(text, 'b', n));
		MUST(!strncasecmp(text, copy, n) && strcspn(text, "bc") == n);
		MUST(!wmemchr((wchar_t *)text, 'b', n / sizeof(wchar_t)));
	}
}

FUNCTION void run(void (*scene)(void))
{
	bool is_stepped = getenv("STEPPED");
	for (size_t i = 0; i < sizeof(input); i++)
		input[i] = random();
	size = is_stepped ? 1024 : size;
	scene();
	if (is_stepped) {
		raise(SIGTRAP);
		scene();
		_exit(0);
	}
	REPEAT(2 * BURN_MS, 5, scene());
}

#define LIBRARY(function)                                \
	if (argc > 1 && strcmp(argv[1], #function) == 0) \
	return run(function), 0

int main(int argc, char **argv)
{
	LIBRARY(openssl_ciphers);
	LIBRARY(openssl_hashes);
	LIBRARY(openssl_numbers);
	LIBRARY(gmp);
	LIBRARY(gcrypt);
	LIBRARY(nettle);
	LIBRARY(jpeg);
	LIBRARY(zstd);
	LIBRARY(strings);
	return 2;
}
