/* Like assert, in every kind of build. */
#pragma once

#include <stdio.h>  /* NOLINT(*-deprecated-headers): C includes this too. */
#include <stdlib.h> /* NOLINT(*-deprecated-headers) */

#define REQUIRE(condition) \
  ((condition) ? (void)0   \
               : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))
