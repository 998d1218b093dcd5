AC_INIT([pm], [0.1.0])
AC_CONFIG_SRCDIR([src/base/alloc.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_LN_S
AC_REQUIRE_AUX_FILE([tap-driver.sh])

PKG_CHECK_MODULES([UV], [libuv >= 1.40])
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.13])
PKG_CHECK_MODULES([PCRE2], [libpcre2-8])
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([GNUTLS], [gnutls >= 3.6])
PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([MHD], [libmicrohttpd])
PKG_CHECK_MODULES([CMOCKA], [cmocka])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash is required])])
AC_CHECK_LIB([http_parser], [http_parser_set_max_header_size],
    [AC_SUBST([HTTP_PARSER_LIBS], [-lhttp_parser])], [AC_MSG_ERROR([http-parser 2.9 is required])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [CFLAGS="$CFLAGS -Werror"])

dnl Needs clang: gcc has no libFuzzer, and beside ASan its UBSan ignores log_path.
AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers@<:@=thread@:>@],
    [build with ASan, UBSan and libFuzzer, or with TSan (needs CC=clang)])],
  [], [enable_sanitizers=no])
AS_CASE([$enable_sanitizers],
  [no], [],
  [yes], [CFLAGS="$CFLAGS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"],
  [thread], [CFLAGS="$CFLAGS -fsanitize=thread -include $srcdir/tests/harness/tsan.h"],
  [AC_MSG_ERROR([--enable-sanitizers takes no value, or "thread"])])
AS_IF([test "$enable_sanitizers" != no], [
  CFLAGS="$CFLAGS -O1 -fno-omit-frame-pointer"
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [],
    [AC_MSG_ERROR([--enable-sanitizers needs CC=clang and its runtime (libclang-rt-dev)])])
])
AM_CONDITIONAL([SANITIZERS], [test "$enable_sanitizers" = yes])

dnl Automake cannot read a wildcard in TESTS, but leaves a substitution alone.
AC_SUBST([HIDDEN_E2E_TESTS], ['$(E2E_TESTS)'])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
