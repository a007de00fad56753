dnl --enable-sanitizer=LIST: sets SANITIZER_CFLAGS, and SANITIZER to the list or to nothing.
AC_DEFUN([EVCOLL_SANITIZER], [
  AC_ARG_ENABLE([sanitizer],
    [AS_HELP_STRING([--enable-sanitizer@<:@=LIST@:>@],
      [build with -fsanitize=LIST: address,undefined (if no list is given) or thread])],
    [], [enable_sanitizer=no])
  AS_IF([test "$enable_sanitizer" = yes], [enable_sanitizer=address,undefined])
  AS_IF([test "$enable_sanitizer" != no], [
    SANITIZER_CFLAGS="-fsanitize=$enable_sanitizer -fno-sanitize-recover=all -fno-omit-frame-pointer"
    evcoll_saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS $SANITIZER_CFLAGS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM], [],
      [AC_MSG_ERROR([$CC cannot link with -fsanitize=$enable_sanitizer; config.log says why.])])
    CFLAGS=$evcoll_saved_CFLAGS
  ])
  AC_SUBST([SANITIZER_CFLAGS])
  AC_SUBST([SANITIZER], [${enable_sanitizer@%:@no}])
  AM_CONDITIONAL([SANITIZED], [test "$enable_sanitizer" != no])
])
