/* For a board with no counter: answers are checked, but cycles and stack are not reported. */
#include "id3gen_port.h"

uint32_t id3gen_port_measure(void (*work)(void))
{
    work();
    return 0u;
}

uint32_t id3gen_port_stack_used(void)
{
    return 0u;
}
