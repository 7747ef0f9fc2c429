/* Numbers as binary files store them: in either byte order, and of any common type. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Reverses the byte order of `count` values of `size` bytes. */
void cv_swap_bytes(char *bytes, int64_t count, int64_t size);

/* Converts values in this machine's byte order to float64. */
typedef void cv_widener(const void *from, int64_t count, double *to);

/* `kind` is 'i' (signed), 'u' (unsigned) or 'f' (IEEE 754). NULL if there is no such type. */
cv_widener *cv_find_widener(char kind, size_t size);
