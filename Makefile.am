# One non-recursive build. Each folder lists its own files in a local.am.

helper_path = $(shell realpath -m -s --relative-to='$(bindir)' '$(pkglibexecdir)')

AM_CPPFLAGS = -include config.h -I$(top_srcdir) $(UV_CFLAGS) $(JANSSON_CFLAGS) \
	$(PCRE2_CFLAGS) -DSYSCONFDIR='"$(sysconfdir)"' -DHELPERS_FROM_BINDIR='"$(helper_path)"'
AM_CFLAGS = -std=gnu11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-ffunction-sections -fdata-sections
AM_LDFLAGS = -Wl,--as-needed,--gc-sections -pthread
ARFLAGS = cr

bin_PROGRAMS =
pkglibexec_PROGRAMS =
helperdir = $(pkglibexecdir)
dist_helper_DATA =
noinst_LIBRARIES =
check_PROGRAMS =
dist_man_MANS =
TESTS =
EXTRA_DIST = README.md CHANGELOG.md LICENSE docs .ci .clang-format .clang-tidy
CLEANFILES =

include src/local.am
include cli/local.am
include daemon/local.am
include etc/local.am
include man/local.am
include tests/local.am
