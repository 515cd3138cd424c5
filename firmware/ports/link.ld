/* Every 32-bit board. The build defines flash_start, ram_start and stack_top above this text.
 * No region has a length: the build checks the fit itself, so as to report both numbers. */
SECTIONS
{
    . = flash_start;
    .text : { KEEP(*(.vectors)) *(.text .text.*) }
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .init_array : {
        constructors_start = .;
        KEEP(*(.init_array .init_array.*))
        constructors_end = .;
    }
    data_image = ALIGN(8);

    . = ram_start;
    .data : AT(data_image) {
        data_start = .;
        *(.data .data.* .sdata .sdata.*)
        . = ALIGN(4);
        data_end = .;
    }
    .bss (NOLOAD) : {
        bss_start = .;
        *(.bss .bss.* .sbss .sbss.* COMMON)
        . = ALIGN(4);
        bss_end = .;
    }
    PROVIDE(end = bss_end);

    /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame* .note*) }
}
