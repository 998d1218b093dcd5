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
PKG_CHECK_MODULES([INIH], [inih])
PKG_CHECK_MODULES([YAML], [yaml-0.1])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([MHD], [libmicrohttpd])
PKG_CHECK_MODULES([CMOCKA], [cmocka])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash is required])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
