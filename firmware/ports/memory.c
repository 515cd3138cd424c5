/* gcc may call these even in freestanding code, and the C library is an optional package. */
#include <stddef.h>

void *memset(void *target, int value, size_t size)
{
    volatile unsigned char *to = target; /* volatile, or the loop becomes a call to memset */
    while (size--) {
        *to++ = (unsigned char)value;
    }
    return target;
}

void *memcpy(void *target, const void *source, size_t size)
{
    volatile unsigned char *to = target;
    const unsigned char *from = source;
    while (size--) {
        *to++ = *from++;
    }
    return target;
}
