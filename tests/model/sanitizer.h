/* Whether this build has AddressSanitizer, which GCC and Clang announce differently. */
#ifndef EVCOLL_MODEL_SANITIZER_H
#define EVCOLL_MODEL_SANITIZER_H

#if defined(__SANITIZE_ADDRESS__)
#define MODEL_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#define MODEL_ADDRESS_SANITIZER __has_feature(address_sanitizer)
#else
#define MODEL_ADDRESS_SANITIZER 0
#endif

#if MODEL_ADDRESS_SANITIZER
#include <sanitizer/common_interface_defs.h>
#endif

#endif
