dnl Finds Open MPI through its mpicc, and its internal headers beside it or in its source tree.
dnl
dnl   MPI_CPPFLAGS, MPI_LIBS     for programs on public MPI
dnl   OMPI_CPPFLAGS, OMPI_LIBS   for the plugins
dnl   OMPI_VERSION, MPIRUN

AC_DEFUN([EVCOLL_OPENMPI], [
  AC_ARG_VAR([MPICC], [mpicc of the Open MPI to build for])
  AC_ARG_WITH([openmpi-source],
    [AS_HELP_STRING([--with-openmpi-source=DIR],
      [take Open MPI's internal headers from the folder where it was configured])])
  _EVCOLL_OPENMPI_PUBLIC
  _EVCOLL_OPENMPI_VERSION
  _EVCOLL_OPENMPI_INTERNAL_HEADERS
  _EVCOLL_OPENMPI_INTERNAL_LIBRARIES
  _EVCOLL_OPENMPI_LAYOUT
])

dnl _EVCOLL_SYSTEM_INCLUDES(VARIABLE, FOLDERS): warnings in Open MPI's headers are not ours.
dnl Naming /usr/include would move it ahead of the compiler's own headers.
AC_DEFUN([_EVCOLL_SYSTEM_INCLUDES], [
  for evcoll_folder in $2; do
    AS_IF([test -d "$evcoll_folder" && test "$evcoll_folder" != /usr/include],
      [$1="$$1 -isystem $evcoll_folder"])
  done
])

AC_DEFUN([_EVCOLL_OPENMPI_PUBLIC], [
  dnl On Debian the plain name may belong to another MPI.
  AS_CASE([$MPICC:`mpicc --showme:version 2>&1`],
    [:*"Open MPI"*], [MPICC=mpicc],
    [:*], [MPICC=`command -v mpicc.openmpi || echo mpicc`])
  AC_MSG_CHECKING([for Open MPI's mpicc])
  evcoll_mpicc=`command -v "$MPICC"` ||
    AC_MSG_ERROR([mpicc was not found. Install Open MPI (Debian: libopenmpi-dev), load its module, or set MPICC.])
  MPICC=$evcoll_mpicc
  AS_CASE([`"$MPICC" --showme:version 2>&1`], [*"Open MPI"*], [],
    [AC_MSG_ERROR([$MPICC is not Open MPI's. Set MPICC to one that is (Debian: mpicc.openmpi).])])
  AC_MSG_RESULT([$MPICC])

  _EVCOLL_SYSTEM_INCLUDES([MPI_CPPFLAGS], [`"$MPICC" --showme:incdirs`])
  AC_SUBST([MPI_CPPFLAGS])
  AC_SUBST([MPI_LIBS], [`"$MPICC" --showme:link`])
  AC_SUBST([MPIRUN], [`AS_ECHO(["$MPICC"]) | sed 's|mpicc\([[^/]]*\)$|mpirun\1|'`])
  AC_DEFINE_UNQUOTED([EVCOLL_MPIRUN], ["$MPIRUN"], [The launcher of the Open MPI built for.])
  evcoll_ompi_info=`AS_DIRNAME(["$MPICC"])`/ompi_info
  AC_DEFINE_UNQUOTED([EVCOLL_OMPI_SYSCONFDIR],
    ["`$evcoll_ompi_info --path sysconfdir --parsable 2>/dev/null | sed -n 's/^path:sysconfdir://p'`"],
    [Where that Open MPI keeps the site's parameter file.])
])

dnl _EVCOLL_OPENMPI_RELEASE(VARIABLE, HEADER, PREFIX): the version that HEADER's macros state.
AC_DEFUN([_EVCOLL_OPENMPI_RELEASE], [
  $1=`printf '@%:@include <$2>\nevcoll_is $3_MAJOR_VERSION $3_MINOR_VERSION $3_RELEASE_VERSION\n' |
    $CC $CPPFLAGS $OMPI_CPPFLAGS $MPI_CPPFLAGS -E -P - 2>&AS_MESSAGE_LOG_FD |
    sed -n 's/^evcoll_is //p' | tr ' ' .`
])

AC_DEFUN([_EVCOLL_OPENMPI_VERSION], [
  AC_MSG_CHECKING([the version of Open MPI])
  _EVCOLL_OPENMPI_RELEASE([OMPI_VERSION], [mpi.h], [OMPI])
  AC_MSG_RESULT([$OMPI_VERSION])
  AS_CASE([$OMPI_VERSION],
    [4.1.* | 5.0.*], [],
    [""], [AC_MSG_ERROR([$MPICC has no mpi.h. Install Open MPI's headers (Debian: libopenmpi-dev).])],
    [AC_MSG_ERROR([evcoll supports Open MPI 4.1 and 5.0, and $MPICC belongs to $OMPI_VERSION. Set MPICC to that of a supported version.])])
  AC_SUBST([OMPI_VERSION])
  AC_DEFINE_UNQUOTED([EVCOLL_OMPI_VERSION], ["$OMPI_VERSION"], [The Open MPI built for.])
])

dnl The tree's own Makefile knows where its sources are, which differs if it was configured from
dnl another folder, and where the hwloc, libevent and PMIx that it uses keep their headers.
AC_DEFUN([_EVCOLL_OPENMPI_SOURCE], [
  evcoll_tree=`cd "$with_openmpi_source" 2>/dev/null && pwd`
  AS_IF([test ! -f "$evcoll_tree/opal/include/opal_config.h" || test ! -f "$evcoll_tree/Makefile"],
    [AC_MSG_ERROR([$with_openmpi_source is not a configured Open MPI tree. Run Open MPI's configure there, with the options that ompi_info shows as "Configure command line"; it need not be built.])])
  evcoll_sources=`sed -n 's/^srcdir = //p' "$evcoll_tree/Makefile"`
  evcoll_sources=`cd "$evcoll_tree" && cd "$evcoll_sources" && pwd`
  for evcoll_top in "$evcoll_tree" "$evcoll_sources"; do
    _EVCOLL_SYSTEM_INCLUDES([OMPI_CPPFLAGS],
      ["$evcoll_top" "$evcoll_top/opal/include" "$evcoll_top/orte/include" "$evcoll_top/ompi/include"])
  done
  _EVCOLL_SYSTEM_INCLUDES([OMPI_CPPFLAGS],
    [`sed -n 's/^CPPFLAGS = //p' "$evcoll_tree/Makefile" | tr ' ' '\n' | sed -n 's|^-I/|/|p'`])
])

AC_DEFUN([_EVCOLL_OPENMPI_INTERNAL_HEADERS], [
  AS_CASE([$with_openmpi_source], ["" | no], [], [_EVCOLL_OPENMPI_SOURCE])
  OMPI_CPPFLAGS="$OMPI_CPPFLAGS $MPI_CPPFLAGS"
  AS_CASE([$OMPI_VERSION], [5.*], [_EVCOLL_SYSTEM_INCLUDES([OMPI_CPPFLAGS],
    [`$PKG_CONFIG --cflags-only-I pmix 2>/dev/null | sed 's/^-I//; s/ -I/ /g'`])])

  AC_MSG_CHECKING([for Open MPI's internal headers])
  _EVCOLL_OPENMPI_RELEASE([evcoll_internal_version], [opal_config.h], [OPAL])
  AC_MSG_RESULT([${evcoll_internal_version:-no}])
  AS_CASE([$evcoll_internal_version],
    ["$OMPI_VERSION"], [],
    [""], [AC_MSG_ERROR([the Open MPI of $MPICC was installed without its internal headers, which plugins need.
Either name the folder where that Open MPI was configured, with --with-openmpi-source=DIR,
or install it again with --with-devel-headers. docs/install.md shows both.])],
    [AC_MSG_ERROR([the internal headers are those of Open MPI $evcoll_internal_version, but $MPICC belongs to $OMPI_VERSION. Give --with-openmpi-source the tree of $OMPI_VERSION.])])
  dnl Searched last, so a stand-in is used only where the real header is missing.
  OMPI_CPPFLAGS="$OMPI_CPPFLAGS -idirafter $srcdir/core/openmpi/standin"
  AC_SUBST([OMPI_CPPFLAGS])
])

dnl The internal headers' inline functions reach into the libraries below libmpi.
AC_DEFUN([_EVCOLL_OPENMPI_INTERNAL_LIBRARIES], [
  AS_CASE([$OMPI_VERSION],
    [4.*], [OMPI_LIBS="$MPI_LIBS -lopen-rte -lopen-pal"],
    [OMPI_LIBS="$MPI_LIBS -lopen-pal `$PKG_CONFIG --libs pmix 2>/dev/null || echo -lpmix`"])
  AC_SUBST([OMPI_LIBS])
])

dnl Options such as --enable-debug and --with-cuda change Open MPI's structures. Its library records
dnl their sizes, so headers from a tree that was configured differently can be caught here.
AC_DEFUN([_EVCOLL_OPENMPI_LAYOUT], [
  AC_MSG_CHECKING([whether those headers fit the installed library])
  evcoll_saved_CPPFLAGS=$CPPFLAGS
  evcoll_saved_LIBS=$LIBS
  CPPFLAGS="$CPPFLAGS -D_GNU_SOURCE $OMPI_CPPFLAGS"
  LIBS="$LIBS $OMPI_LIBS"
  AC_LANG_CONFTEST([AC_LANG_PROGRAM([[
#include "ompi_config.h"
#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/coll/base/coll_base_util.h"
#include "ompi/op/op.h"
#include "opal/datatype/opal_convertor.h"
#define DIFFERS(type) (OBJ_CLASS(type)->cls_sizeof != sizeof(type))
]], [[
    return DIFFERS(ompi_communicator_t) || DIFFERS(ompi_datatype_t) || DIFFERS(ompi_op_t) ||
           DIFFERS(ompi_request_t) || DIFFERS(mca_coll_base_module_t) || DIFFERS(opal_convertor_t);
]])])
  AC_LINK_IFELSE([], [],
    [AC_MSG_ERROR([Open MPI's internal headers do not compile or link; config.log says why. If some are missing, name the folder where Open MPI was configured, with --with-openmpi-source=DIR.])])
  AC_RUN_IFELSE([], [AC_MSG_RESULT([yes])],
    [AC_MSG_ERROR([Open MPI's internal headers do not fit the library of $MPICC, or that library is not on LD_LIBRARY_PATH; config.log says which. The headers must come from a tree that was configured with the options that ompi_info shows.])],
    [AC_MSG_RESULT([cannot tell when cross-compiling])])
  CPPFLAGS=$evcoll_saved_CPPFLAGS
  LIBS=$evcoll_saved_LIBS
])
