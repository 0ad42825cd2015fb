# Library code that kestraced-static never runs. Distributions build their archives without a section for each
# function, so --gc-sections keeps every member that a table or a dead branch refers to. --defsym points those
# references at abort(), and the member is never linked. A name that a library's version lacks does no harm.

# zstd's searches for levels from 2 up. The agent compresses at level 1.
set(omitted ZSTD_compressBlock_btultra2 ZSTD_dedicatedDictSearch_lazy_loadDictionary ZSTD_insertAndFindFirstIndex
            ZSTD_row_update ZSTD_updateTree ZSTD_fillDoubleHashTable)
foreach(search doubleFast greedy lazy lazy2 btlazy2 btopt btultra)
  foreach(mode "" _dictMatchState _extDict _dedicatedDictSearch)
    list(APPEND omitted ZSTD_compressBlock_${search}${mode} ZSTD_compressBlock_${search}${mode}_row)
  endforeach()
endforeach()

# Certificates, and mbedTLS's self-test of them. The one cipher suite that transport/tls.c allows has none, so
# the two profiles are pointed to but never read, and the only certificate ever freed is a null one.
foreach(name init info parse parse_der verify_restartable check_key_usage check_extended_key_usage profile_default
             profile_suiteb)
  list(APPEND omitted mbedtls_x509_crt_${name})
endforeach()
target_link_options(kestraced-static PRIVATE LINKER:--defsym=mbedtls_x509_crt_free=free)

# The agent is never a TLS client, and that suite uses none of these ciphers and hashes.
list(APPEND omitted mbedtls_ssl_handshake_client_step)
foreach(cipher arc4 aria blowfish camellia des des3)
  foreach(name init free setup setkey setkey_enc setkey_dec set2key_enc set2key_dec set3key_enc set3key_dec crypt
               crypt_ecb crypt_cbc crypt_cfb64 crypt_cfb128 crypt_ctr)
    list(APPEND omitted mbedtls_${cipher}_${name})
  endforeach()
endforeach()
foreach(hash md2 md4 ripemd160)
  foreach(name init free clone ret starts_ret update_ret finish_ret)
    list(APPEND omitted mbedtls_${hash}_${name})
  endforeach()
  list(APPEND omitted mbedtls_internal_${hash}_process)
endforeach()

foreach(mode gcm ccm)
  foreach(name init free setkey starts update finish crypt_and_tag encrypt_and_tag auth_decrypt)
    list(APPEND omitted mbedtls_${mode}_${name})
  endforeach()
endforeach()

# That suite signs nothing, so no public key is ever set up, and the tables of their kinds are never read.
foreach(kind rsa rsa_alt eckey eckeydh ecdsa)
  list(APPEND omitted mbedtls_${kind}_info)
endforeach()
list(APPEND omitted mbedtls_rsa_rsassa_pss_verify_ext mbedtls_pem_init mbedtls_pem_read_buffer mbedtls_pem_free
            mbedtls_asn1_get_tag mbedtls_asn1_get_mpi)

# mbedTLS 3.6 also has TLS 1.3, which the agent does not speak, and the PSA interface that serves it. In a library
# that is built to use PSA for TLS 1.2 as well, all of this stays.
if(KESTRACE_TLS)
  include(CheckCSourceCompiles)
  set(CMAKE_REQUIRED_INCLUDES ${KES_mbedtls_INCLUDE})
  check_c_source_compiles("#include <mbedtls/build_info.h>
    #if MBEDTLS_VERSION_NUMBER >> 16 != 0x0306 || defined(MBEDTLS_USE_PSA_CRYPTO) || defined(MBEDTLS_PSA_CRYPTO_CONFIG)
    #error
    #endif
    int main(void) { return 0; }" KES_MBEDTLS_HAS_UNUSED_PSA)
endif()
if(KESTRACE_TLS AND KES_MBEDTLS_HAS_UNUSED_PSA)
  foreach(name ssl_tls13_handshake_client_step ssl_tls13_handshake_server_step ssl_tls13_exporter ssl_write_client_hello
               pk_can_do pk_get_type pk_get_bitlen pk_decrypt pk_sign pk_verify
               ccm_set_lengths gcm_update_ad
               nist_kw_init nist_kw_free nist_kw_setkey nist_kw_wrap nist_kw_unwrap)
    list(APPEND omitted mbedtls_${name})
  endforeach()
  foreach(name init free setkey_enc setkey_dec crypt_ecb crypt_cbc crypt_cfb128 crypt_ofb crypt_ctr crypt_xts
               xts_init xts_free xts_setkey_enc xts_setkey_dec)
    list(APPEND omitted mbedtls_aes_${name})
  endforeach()
  foreach(hash md5 sha1 sha3 ripemd160)
    foreach(name "" _init _free _clone _starts _update _finish)
      list(APPEND omitted mbedtls_${hash}${name})
    endforeach()
  endforeach()
  foreach(name set_group make_params read_public calc_secret get_len get_value)
    list(APPEND omitted mbedtls_dhm_${name})
  endforeach()
  list(APPEND omitted psa_status_to_mbedtls psa_generic_status_to_mbedtls psa_to_md_errors)
  # These are called with nothing to do: for a key that was never made, or a log that nobody has asked for.
  foreach(name psa_destroy_key mbedtls_dhm_init mbedtls_dhm_free mbedtls_debug_print_msg mbedtls_debug_print_ret
               mbedtls_debug_print_buf mbedtls_debug_print_mpi mbedtls_debug_print_crt mbedtls_debug_printf_ecdh)
    target_link_options(kestraced-static PRIVATE LINKER:--defsym=${name}=kes_stub_null)
  endforeach()
endif()

# Only certificates have dates. With glibc, this function brings in time zones and scanf(), so the agent must not call it.
list(APPEND omitted gmtime_r)

# glibc prints a failed assertion with this if standard error has been used for wide characters.
list(APPEND omitted __vfwprintf_internal)

# glibc's stack unwinder, which only cancels threads, and its resolver, which each new thread has a place for.
list(APPEND omitted _Unwind_Resume _Unwind_ForcedUnwind _Unwind_GetCFA __gcc_personality_v0 __res_vinit
            __resolv_conf_detach)

# The agent sets no locale, so glibc has no message to translate. iconv() needs only the conversions that are built in.
target_sources(kestraced-static PRIVATE static_stubs.c)
target_link_options(kestraced-static PRIVATE LINKER:--defsym=__dcgettext=kes_stub_translate
                    LINKER:--defsym=__libc_dlopen_mode=kes_stub_null LINKER:--defsym=__resolv_context_freeres=kes_stub_null
                    LINKER:--defsym=_nl_finddomain_subfreeres=kes_stub_null LINKER:--defsym=_nl_locale_subfreeres=kes_stub_null)
list(APPEND omitted __libc_dlsym __libc_dlvsym __libc_dlclose)

# iconv() only reads a config in UTF-16, and in musl it brings 150 KB of tables.
if(KESTRACE_EVENTS_ONLY)
  target_link_options(kestraced-static PRIVATE LINKER:--defsym=iconv_open=kes_stub_unsupported)
  list(APPEND omitted iconv iconv_close)
endif()

# libunwind uses liblzma only to name functions from MiniDebugInfo. The host does the naming.
foreach(name index_buffer_decode index_end index_size index_uncompressed_size stream_buffer_decode stream_footer_decode)
  list(APPEND omitted lzma_${name})
endforeach()

list(TRANSFORM omitted REPLACE ".+" "LINKER:--defsym=\\0=abort")
target_link_options(kestraced-static PRIVATE LINKER:--undefined=abort ${omitted})
